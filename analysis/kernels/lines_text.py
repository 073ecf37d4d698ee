"""How a kernel's source lines, its stack's reserve and its next step in occupancy read."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...common.blocks import Block, Listing, Paragraph
from ...common.text import counted, percent
from ...db.lines import Chain, LineReport, LocalLine
from ..rules.stack_reserve import DRIVER_DEFAULT_STACK, StackReserve

_MOST_PRESSURE_LINES = 5
_MOST_LOCAL_LINES = 10
_MOST_CHAINS_OF_A_LINE = 3
_COMPUTED_ADDRESS = "* At an address computed at run time: a variable index keeps the whole object out of registers."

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


def lines_blocks(report: LineReport, everything: bool) -> list[Block]:
    blocks: list[Block] = [Paragraph(sentence) for sentence in provenance(report)]
    for cause, heading in CAUSES.items():
        if uses := [use for use in report.local if use.cause == cause]:
            blocks.append(Listing(f"{heading}: {traffic(uses)}", "\n".join(_local_lines(uses, everything))))
    if not report.local and not report.notes:
        blocks.append(Paragraph("No line touches local memory."))
    if report.pressure:
        lines = []
        for line in report.pressure if everything else report.pressure[:_MOST_PRESSURE_LINES]:
            lines += [f"{line.live_registers:>3} live  {own_line(line.chain)}"]
            if len(line.chain) > 1:
                lines += [f"            {callers(line.chain)}"]
        blocks.append(Listing("Highest register pressure", "\n".join(lines)))
    return blocks


def _local_lines(all_uses: Sequence[LocalLine], everything: bool) -> list[str]:
    """Lines with a computed address come first, since they cause the rest. Then those that move the most bytes."""
    by_line: dict[str, list[LocalLine]] = {}
    for use in all_uses:
        by_line.setdefault(own_line(use.chain), []).append(use)
    ordered = sorted(by_line.values(), key=lambda uses: (_computed(uses), _bytes_moved(uses)), reverse=True)
    shown = ordered if everything else ordered[:_MOST_LOCAL_LINES]
    lines = []
    for uses in shown:
        lines.append(f"{'*' if _computed(uses) else ' '} {own_line(uses[0].chain)}")
        listed = uses if everything else uses[:_MOST_CHAINS_OF_A_LINE]
        lines += [f"    {traffic([use])}  {callers(use.chain)}" for use in listed]
        if rest := uses[len(listed) :]:
            lines.append(f"    {traffic(rest)}  through {counted(len(rest), 'more chain')} (--all lists them)")
    if len(shown) < len(ordered):
        lines.append(f"  and {counted(len(ordered) - len(shown), 'more line')} (--all lists them)")
    if _computed(all_uses):
        lines.append(_COMPUTED_ADDRESS)
    return lines


def _computed(uses: Sequence[LocalLine]) -> bool:
    return any(use.computed for use in uses)


def _bytes_moved(uses: Sequence[LocalLine]) -> int:
    return sum(use.store_bytes + use.load_bytes for use in uses)


def provenance(report: LineReport) -> list[str]:
    if report.differences:
        first = f"Warning: the build with -lineinfo is not the recorded one: {'; '.join(report.differences)}."
    else:
        first = f"The build with -lineinfo has the recorded figures. Read from {report.read_from}."
    return [first, *report.notes]


def traffic(lines: Sequence[LocalLine]) -> str:
    stores = sum(line.stores for line in lines), "store", sum(line.store_bytes for line in lines)
    loads = sum(line.loads for line in lines), "load", sum(line.load_bytes for line in lines)
    return ", ".join(f"{counted(count, noun)} ({size:,} B)" for count, noun, size in (stores, loads) if count)


def own_line(chain: Chain) -> str:
    return place(chain, 0) + (f":  {chain[0].text}" if chain[0].text else "")


def callers(chain: Chain) -> str:
    steps = (f"{'inlined' if chain[i - 1].inlined else 'called'} at {place(chain, i)}" for i in range(1, len(chain)))
    return ", ".join(steps)


def place(chain: Chain, index: int) -> str:
    frame = chain[index]
    where = f"{frame.file}:{frame.line}" if frame.file else "(no line)"
    return f"{where} in {frame.function}" if frame.function else where


def blocks_text(result: Mapping[str, Any]) -> str | None:
    return None if result["blocks_per_sm"] is None else f"{result['blocks_per_sm']} of {result['block_size']} threads"


def next_step_text(result: Mapping[str, Any]) -> str | None:
    if result["next_occupancy"] is None:
        return None if result["occupancy"] is None else "none"
    return shed_text(result["shed_registers"], result["shed_smem"], result["next_occupancy"])


def shed_text(registers: int, smem: int, gives: float) -> str:
    amounts = []
    if registers:
        amounts.append(counted(registers, "register"))
    if smem:
        amounts.append(f"{counted(smem, 'byte')} of shared memory")
    return f"shed {' and '.join(amounts)} for {percent(gives)}"
