"""`ptxwatch compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import (
    Archs,
    BaseImage,
    Cases,
    Config,
    Db,
    Jobs,
    ReportFormat,
    RunnerOption,
    SchedulerOption,
    split_flags,
    split_needs,
)
from .output import fail_for, notice, print_blocks, print_json_rows, reading

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..analysis.compare.comparison import Answer
    from ..analysis.compare.question import Question
    from ..analysis.compare.upgrade import UpgradeVerdict
    from ..db.results import Selection
    from ..jobs.run import RunRequest


def compare(
    sides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[A B [FILE]...]",
            help="Two toolkits, archs or revisions. No toolkit, or more, to rank them. With --build, any files.",
        ),
    ] = None,
    build: Annotated[bool, typer.Option("--build", help="First build what is missing, and check host code.")] = False,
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
    flags: Annotated[str, typer.Option(help="With --build: more nvcc flags for every case.")] = "",
    needs: Annotated[
        list[str] | None, typer.Option(metavar="LIBRARY", help="With --build: fetch a library's headers.")
    ] = None,
    runner: RunnerOption = None,
    base_image: BaseImage = None,
    scheduler: SchedulerOption = None,
    jobs: Jobs = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Say whether a move to another toolkit, arch or revision is safe, or which toolkit is best.

    The verdict is blocked, worse, incomplete or clear.

    \b
    Examples:
      ptxwatch compare 12.6 13.0 --build
      ptxwatch compare 12.6 13.0 --build build/compile_commands.json
      ptxwatch compare sm_90 sm_120
      ptxwatch compare --revisions 1.0 2.0
      ptxwatch compare --case boids --arch sm_80
    """
    from ..analysis.compare.question import Question
    from ..analysis.compare.upgrade import upgrade_verdict
    from ..analysis.kernels import listings
    from ..common.errors import InputError

    names = sides or []
    if build:
        from ..jobs.run import RunRequest

        if best:
            raise InputError("--build goes with two sides to compare. To rank toolkits, use `ptxwatch run` first.")
        request = RunRequest(
            files=[Path(name) for name in names[2:]],
            cases=cases or (),
            toolkits=toolkits or (),
            archs=archs or (),
            flags=split_flags(flags),
            needs=split_needs(needs),
            jobs=jobs,
            config=config,
            db=db,
            runner=runner,
            base_image=base_image,
            scheduler=scheduler,
        )
        _build(Question.read(names[:2], revisions, toolkits or (), archs or ()), request, top, output_format)
        return
    if flags or needs:
        raise InputError("--flags and --needs go with --build")
    if not revisions and len(names) != 1 and (best or len(names) != 2):
        with reading(db) as connection:
            selection = listings.select(connection, cases or (), [*names, *(toolkits or ())], archs or ())
            _print_rankings(connection, selection, output_format)
        return
    question = Question.read(names, revisions, toolkits or (), archs or ())
    with reading(db) as connection:
        answer = question.answer(connection, listings.select(connection, cases or (), toolkits or (), archs or ()))
        _print_answer(connection, answer, upgrade_verdict(connection, answer), top, output_format)


def _build(question: "Question", request: "RunRequest", top: int, output_format: str) -> None:
    from ..db.database import Database
    from ..jobs.upgrade.build import build_move, prepare_move
    from .progress import TerminalProgress

    move = prepare_move(question, request)
    with Database(move.run.db, create=True) as database:
        with TerminalProgress() as progress:
            built = build_move(move, database, progress)
        with database.read() as connection:
            _print_answer(connection, built.answer, built.verdict, top, output_format)
    fail_for(built.problems)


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
