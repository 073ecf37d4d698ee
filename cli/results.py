"""`ptxwatch results`."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import typer

from ..analysis.findings.wording import case_label
from ..common.compilers import toolkit_title
from ..common.text import percent, write_csv
from .options import Archs, Cases, Db, Toolkits
from .output import notice, print_json_rows, print_table, reading

_FIGURES = {
    "regs": "registers",
    "stack": "stack",
    "spill st": "spill_stores",
    "spill ld": "spill_loads",
    "smem": "smem",
}


def results(
    cases: Cases = None,
    toolkits: Toolkits = None,
    archs: Archs = None,
    current: Annotated[bool, typer.Option("--current", help="Leave out earlier revisions of the sources.")] = False,
    output_format: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", help="csv and json have every figure.")
    ] = "table",
    db: Db = None,
) -> None:
    """List the stored figures, a row for each kernel and build.

    \b
    Example:
      ptxwatch results --case boids:default --arch sm_80
    """
    from ..analysis.kernels import listings

    with reading(db) as connection:
        selection = listings.select(connection, cases or (), toolkits or (), archs or (), current)
        rows = listings.results(connection, selection)
        if output_format == "json":
            print_json_rows(rows)
        elif (first := next(rows, None)) is None:
            notice("No results.")
        elif output_format == "csv":
            write_csv(chain([first], rows), list(first), sys.stdout)
        else:
            _print_table([first, *rows])


def _print_table(rows: Sequence[dict[str, Any]]) -> None:
    several_revisions = not all(row["current"] for row in rows)
    print_table(
        ["case", *["revision"] * several_revisions, "kernel", "toolkit", "arch", *_FIGURES, "occupancy", "status"],
        (
            [
                case_label(row),
                *[row["revision"][:8] + " (current)" * row["current"]] * several_revisions,
                row["kernel"],
                toolkit_title(row["toolkit_label"], row["compiler"], brief=True),
                row["arch"],
                *(row[name] for name in _FIGURES.values()),
                None if row["occupancy"] is None else percent(row["occupancy"]),
                row["status"] + (f": {row['reason']}" if row["reason"] else ""),
            ]
            for row in rows
        ),
    )
