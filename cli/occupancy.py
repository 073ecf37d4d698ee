"""`ptxwatch occupancy`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from ..analysis.rules.arch_limits import LIMITS, MAX_BARRIERS, MAX_BLOCK_SIZE, MAX_REGISTERS
from ..common.arch import parse_arch
from ..common.errors import unknown
from ..common.text import percent
from .options import TableFormat
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..analysis.rules.occupancy import NextStep, Occupancy


def occupancy(
    arch: Annotated[str, typer.Option(help="As in sm_80, 80 or 8.0.")],
    registers: Annotated[int, typer.Option(min=0, max=MAX_REGISTERS, help="Registers per thread.")],
    block_size: Annotated[
        int | None, typer.Option(min=1, max=MAX_BLOCK_SIZE, help="Threads per block. Default: the best size.")
    ] = None,
    smem: Annotated[int, typer.Option(min=0, help="Static shared memory in bytes, as ptxas prints it.")] = 0,
    dynamic_smem: Annotated[int, typer.Option(min=0, help="Dynamic shared memory in bytes per block.")] = 0,
    barriers: Annotated[int, typer.Option(min=0, max=MAX_BARRIERS, help="Barriers, as ptxas prints them.")] = 0,
    max_threads: Annotated[
        int | None, typer.Option(min=1, max=MAX_BLOCK_SIZE, help="The first argument of __launch_bounds__.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Also list the occupancy at every register count.")] = False,
    output_format: TableFormat = "table",
) -> None:
    """Work out a kernel's occupancy, what limits it, and what to shed for more.

    \b
    Example:
      ptxwatch occupancy --arch sm_80 --registers 44
    """
    from ..analysis.rules import occupancy as model

    arch = parse_arch(arch)
    demand = model.Demand(registers, smem, dynamic_smem, barriers, max_threads)
    result = model.occupancy(arch, demand, block_size)
    if result is None:
        raise unknown("arch", arch, model.known_archs())
    step = model.next_step(arch, demand, block_size)
    ranges = model.register_steps(arch, demand, block_size) if steps else []

    if output_format == "json":
        data = {"arch": arch, "registers": registers, "smem": smem, "dynamic_smem": dynamic_smem, **asdict(result)}
        data["shed_registers"] = step and step.shed_registers
        data["shed_smem"] = step and step.shed_smem
        data["next_occupancy"] = step and step.gives.occupancy
        data["next_block_size"] = step and step.gives.block_size
        print_json(data | ({"steps": [asdict(each) for each in ranges]} if steps else {}))
        return

    lines = {
        "occupancy": f"{percent(result.occupancy)} ({result.warps} of {LIMITS[arch].warps} warps)",
        "blocks per SM": _blocks(result)
        if result.blocks_per_sm
        else f"none: {result.block_size} threads cannot launch",
        "limiter": result.limiter,
        "best block size": result.best_block_size or "none",
        "largest block": result.max_block_size or "none",
        "next step": _advice(step),
    }
    for label, value in lines.items():
        print(f"{label:<17}{value}")
    if steps:
        print()
        rows = [(f"{each.first} to {each.last}", each.warps, percent(each.occupancy)) for each in ranges]
        print_table(["registers", "warps", "occupancy"], rows)


def _advice(step: "NextStep | None") -> str:
    if step is None:
        return "none: fewer registers or less shared memory would gain nothing"
    amounts = [_counted(step.shed_registers, "register")] if step.shed_registers else []
    if step.shed_smem:
        amounts.append(f"{_counted(step.shed_smem, 'byte')} of shared memory")
    return f"shed {' and '.join(amounts)} for {percent(step.gives.occupancy)}, as {_blocks(step.gives)}"


def _blocks(result: "Occupancy") -> str:
    return f"{_counted(result.blocks_per_sm, 'block')} of {_counted(result.block_size, 'thread')}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
