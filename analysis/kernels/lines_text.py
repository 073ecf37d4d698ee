"""How a kernel's source lines, its stack's reserve and its next step in occupancy read."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...common.text import counted, percent
from ..rules.stack_reserve import DRIVER_DEFAULT_STACK, StackReserve

if TYPE_CHECKING:
    from ...db.lines import Chain, LineReport, LocalLine

CAUSES = {
    "array": "Arrays and structs in local memory",
    "spill": "Spills",
    "unknown": "Local memory of unknown cause",
}


def reserve_sentences(reserve: StackReserve) -> list[str]:
    bound = "at least " if reserve.at_least else ""
    per_sm = f"{reserve.bytes_per_thread:,} bytes x {reserve.threads_per_sm:,} threads"
    if reserve.total_bytes is None:
        size = reserve.bytes_per_thread * reserve.threads_per_sm
        said = [f"The stack reserves {bound}{size / 2**20:,.2f} MiB for each SM ({per_sm})."]
    else:
        card = f"a full {reserve.card}" if reserve.card else "the whole GPU"
        size = f"{bound or 'about '}{reserve.total_bytes / 2**20:,.1f} MiB"
        said = [f"The stack reserves {size} on {card}: {per_sm} x {reserve.sms} SMs."]
    if reserve.bytes_per_thread <= DRIVER_DEFAULT_STACK and not reserve.at_least:
        said.append(
            f"That fits in the {DRIVER_DEFAULT_STACK:,} bytes per thread that the driver sets aside by default."
        )
    return said


def provenance(report: "LineReport") -> list[str]:
    if report.differences:
        first = f"Warning: the build with -lineinfo is not the recorded one: {'; '.join(report.differences)}."
    else:
        first = f"The build with -lineinfo has the recorded figures. Read from {report.read_from}."
    return [first, *report.notes]


def traffic(lines: Sequence["LocalLine"]) -> str:
    stores = sum(line.stores for line in lines), "store", sum(line.store_bytes for line in lines)
    loads = sum(line.loads for line in lines), "load", sum(line.load_bytes for line in lines)
    return ", ".join(f"{counted(count, noun)} ({size:,} B)" for count, noun, size in (stores, loads) if count)


def own_line(chain: "Chain") -> str:
    return place(chain, 0) + (f":  {chain[0].text}" if chain[0].text else "")


def callers(chain: "Chain") -> str:
    steps = (f"{'inlined' if chain[i - 1].inlined else 'called'} at {place(chain, i)}" for i in range(1, len(chain)))
    return ", ".join(steps)


def place(chain: "Chain", index: int) -> str:
    frame = chain[index]
    where = f"{frame.file}:{frame.line}" if frame.file else "(no line)"
    return f"{where} in {frame.function}" if frame.function else where


def blocks_text(result: Mapping[str, Any]) -> str | None:
    return None if result["blocks_per_sm"] is None else f"{result['blocks_per_sm']} of {result['block_size']} threads"


def next_step_text(result: Mapping[str, Any]) -> str | None:
    if result["next_occupancy"] is None:
        return None if result["occupancy"] is None else "none"
    amounts = [counted(result["shed_registers"], "register")] if result["shed_registers"] else []
    amounts += [f"{counted(result['shed_smem'], 'byte')} of shared memory"] if result["shed_smem"] else []
    return f"shed {' and '.join(amounts)} for {percent(result['next_occupancy'])}"
