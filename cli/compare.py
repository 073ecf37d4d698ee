"""`ptxwatch compare`."""

from typing import Annotated

import typer

from .options import Archs, Cases, Db, ReportFormat
from .output import notice, print_blocks, print_json_rows, reading


def compare(
    toolkits: Annotated[
        list[str] | None, typer.Argument(metavar="[TOOLKIT]...", help="Two to compare. None, or more, to rank.")
    ] = None,
    best: Annotated[bool, typer.Option("--best", help="Rank them even if there are two.")] = False,
    cases: Cases = None,
    archs: Archs = None,
    top: Annotated[int, typer.Option(min=0, help="Kernels in each list. JSON has them all.")] = 10,
    output_format: ReportFormat = "table",
    db: Db = None,
) -> None:
    """Show what a move from one toolkit to another does, or which toolkit is best.

    \b
    Example:
      ptxwatch compare 12.9 13.0
      ptxwatch compare --case boids --arch sm_80
    """
    from ..analysis.compare import best_toolkit
    from ..analysis.compare import comparison as comparing
    from ..analysis.compare import rows as compare_rows
    from ..analysis.compare.text import ranking_sections, report
    from ..analysis.compare.upgrade import upgrade_verdict
    from ..analysis.compare.upgrade_text import all_breaks, verdict_blocks
    from ..analysis.kernels import listings
    from ..common.errors import InputError

    names = toolkits or []
    if len(names) == 1:
        raise InputError("name two toolkits to compare them, or none or more than two to rank them.")
    with reading(db) as connection:
        selection = listings.select(connection, cases or (), names, archs or ())
        if len(names) == 2 and not best:
            answer = comparing.compare(connection, names[0], names[1], selection)
            verdict = upgrade_verdict(connection, answer)
            if output_format == "json":
                print_json_rows([*compare_rows.records(connection, answer), verdict.record()])
            else:
                details = [*all_breaks(verdict), *report(connection, answer, top)]
                print_blocks([*verdict_blocks(verdict), *details], output_format)
            return
        rankings = best_toolkit.best_toolkits(connection, selection)
    if output_format == "json":
        print_json_rows(record for ranking in rankings for record in ranking.records())
    elif rankings:
        print_blocks([part for each in rankings for part in ranking_sections(each)], output_format)
    else:
        notice("No builds of the current sources to rank.")
