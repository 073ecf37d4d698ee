"""`ptxwatch stacks`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..analysis.findings.wording import case_label
from .grids import Footnotes, print_grid, toolkit_heading
from .options import Archs, Cases, Db, Toolkits
from .output import notice, print_json_rows, reading

if TYPE_CHECKING:
    from ..analysis.kernels.show import Cell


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
    from ..analysis.kernels.show import stacks_grid

    with reading(db) as connection:
        grid = stacks_grid(connection, listings.select(connection, cases or (), toolkits or (), archs or ()))
    if output_format == "json":
        print_json_rows(grid.cells)
    elif not grid.cells:
        notice("No kernel is known to have a stack frame.")
    else:
        footnotes, paired = Footnotes(), {cell["history"] for cell in grid.measured if cell["paired"]}
        print_grid(
            "Stack per thread with callees, in bytes (s: with spills; +: at least, as under recursion)",
            grid.cells,
            ["case", "kernel", "arch"],
            lambda cell: (case_label(cell), footnotes.kernel(cell, cell["history"] in paired), cell["arch"]),
            toolkit_heading,
            _stack_text,
            footnotes,
        )
        footnotes.print()


def _stack_text(cell: "Cell") -> str | None:
    from ..db.results import shown_figures

    figures = shown_figures(cell)
    marks = ("+" if figures.cumulative_stack is None else "") + ("s" if figures.total_spill_stores else "")
    return None if figures.total_stack is None else f"{figures.total_stack}{marks}"
