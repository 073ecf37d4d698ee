"""`ptxwatch results`."""

import sys
from itertools import chain
from typing import Annotated, Literal

import typer

from ..common.text import write_csv
from .options import Archs, Cases, Db, Toolkits
from .output import notice, print_blocks, print_json_rows, reading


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
    from ..analysis.kernels.results_text import results_blocks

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
            print_blocks(results_blocks(chain([first], rows)))
