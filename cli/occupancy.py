"""`ptxwatch occupancy`."""

from typing import Annotated

import typer

from ..common.arch import MAX_BARRIERS, MAX_BLOCK_SIZE, MAX_REGISTERS
from .options import TableFormat
from .output import print_blocks, print_json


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
    from ..analysis.kernels.calculator import calculate
    from ..analysis.rules.occupancy import Demand

    calculation = calculate(arch, Demand(registers, smem, dynamic_smem, barriers, max_threads), block_size)
    if output_format == "json":
        print_json(calculation.as_json(steps))
    else:
        print_blocks(calculation.blocks(steps))
