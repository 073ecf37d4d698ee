"""`ptxwatch stacks`."""

from typing import Annotated, Literal

import typer

from .options import Archs, Cases, Db, Toolkits
from .output import notice, print_blocks, print_json_rows, reading


def stacks(
    cases: Cases = None,
    toolkits: Toolkits = None,
    archs: Archs = None,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json has every figure.")
    ] = "table",
    db: Db = None,
) -> None:
    """List every kernel that has a stack frame, by toolkit.

    \b
    Example:
      ptxwatch stacks --arch sm_80
    """
    from ..analysis.kernels import listings
    from ..analysis.kernels.grid_text import stacks_blocks
    from ..analysis.kernels.show import stacks_grid

    with reading(db) as connection:
        grid = stacks_grid(connection, listings.select(connection, cases or (), toolkits or (), archs or ()))
    if output_format == "json":
        print_json_rows(grid.cells)
    elif not grid.cells:
        notice("No kernel is known to have a stack frame.")
    else:
        print_blocks(stacks_blocks(grid))
