"""`ptxwatch compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import Archs, Cases, Db, ReportFormat
from .output import notice, print_blocks, print_json_rows, reading

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..analysis.compare.comparison import Answer
    from ..analysis.compare.upgrade import UpgradeVerdict
    from ..db.results import Selection


def compare(
    sides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[A B]", help="Two toolkits, archs or revisions. No toolkit, or more, to rank them."),
    ] = None,
    revisions: Annotated[
        bool, typer.Option("--revisions", help="A and B are labels of imports, git commits or revisions.")
    ] = False,
    best: Annotated[bool, typer.Option("--best", help="Rank the toolkits even if there are two.")] = False,
    cases: Cases = None,
    toolkits: Annotated[
        list[str] | None, typer.Option("--toolkit", metavar="VERSION", help="For two archs or revisions: under this.")
    ] = None,
    archs: Archs = None,
    top: Annotated[int, typer.Option(min=0, help="Kernels in each list. JSON has them all.")] = 10,
    output_format: ReportFormat = "table",
    db: Db = None,
) -> None:
    """Say whether a move to another toolkit, arch or revision is safe, or which toolkit is best.

    The verdict is blocked, worse, incomplete or clear.

    \b
    Examples:
      ptxwatch compare 12.9 13.0
      ptxwatch compare sm_90 sm_120
      ptxwatch compare --revisions 1.0 2.0
      ptxwatch compare --case boids --arch sm_80
    """
    from ..analysis.compare.question import Question
    from ..analysis.compare.upgrade import upgrade_verdict
    from ..analysis.kernels import listings

    names = sides or []
    if not revisions and len(names) != 1 and (best or len(names) != 2):
        with reading(db) as connection:
            selection = listings.select(connection, cases or (), [*names, *(toolkits or ())], archs or ())
            _print_rankings(connection, selection, output_format)
        return
    question = Question.read(names, revisions, toolkits or (), archs or ())
    with reading(db) as connection:
        answer = question.answer(connection, listings.select(connection, cases or (), toolkits or (), archs or ()))
        _print_answer(connection, answer, upgrade_verdict(connection, answer), top, output_format)


def _print_answer(
    connection: "Connection", answer: "Answer", verdict: "UpgradeVerdict", top: int, output_format: str
) -> None:
    from ..analysis.compare.rows import records
    from ..analysis.compare.text import report
    from ..analysis.compare.upgrade_text import all_breaks, verdict_blocks

    if output_format == "json":
        print_json_rows([*records(connection, answer), verdict.record()])
    else:
        blocks = [*verdict_blocks(verdict), *all_breaks(verdict), *report(connection, answer, top)]
        print_blocks(blocks, output_format, wrap=True)


def _print_rankings(connection: "Connection", selection: "Selection", output_format: str) -> None:
    from ..analysis.compare.best_toolkit import best_toolkits
    from ..analysis.compare.text import ranking_sections

    rankings = best_toolkits(connection, selection)
    if output_format == "json":
        print_json_rows(record for ranking in rankings for record in ranking.records())
    elif rankings:
        print_blocks([part for each in rankings for part in ranking_sections(each)], output_format)
    else:
        notice("No builds of the current sources to rank.")
