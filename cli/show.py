"""`ptxwatch show`."""

from typing import Annotated, Literal

import typer

from ..common.errors import unknown
from ..db.metrics import BUILD_TITLES, TITLES
from .options import Archs, Cases, Config, Db, RunnerOption, Toolkits
from .output import notice, opened, print_blocks, print_json, print_json_rows


def show(
    name: Annotated[
        str, typer.Argument(metavar="KERNEL", help="A kernel's name, a glob, a symbol, CASE/KERNEL, or a case.")
    ],
    cases: Cases = None,
    toolkits: Toolkits = None,
    archs: Archs = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help=f"One of {', '.join(TITLES | BUILD_TITLES)}. May be repeated. "
            "Default: registers, and any stack or spills.",
        ),
    ] = None,
    revision: Annotated[str | None, typer.Option(metavar="HASH", help="An earlier revision of the sources.")] = None,
    commits: Annotated[bool, typer.Option("--commits", help="Show the kernel by git commit instead.")] = False,
    lines: Annotated[bool, typer.Option(help="Find the source lines, which takes one compile the first time.")] = True,
    everything: Annotated[bool, typer.Option("--all", help="List every line, chain of calls or commit.")] = False,
    sms: Annotated[int | None, typer.Option(min=1, help="Your GPU's SMs, for the memory the stack reserves.")] = None,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json has every figure and line.")
    ] = "table",
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Show a kernel by toolkit and arch, with the source lines behind its stack and registers; or a case by variant.

    The lines are those of the newest toolkit shown, on the arch where the kernel fares worst.

    \b
    Example:
      ptxwatch show particle_boundary/apply_walls --arch sm_80
    """
    from ..analysis.kernels import listings
    from ..analysis.kernels.commits import over_commits
    from ..analysis.kernels.commits_text import NO_COMMITS, commits_blocks
    from ..analysis.kernels.lookup import look_up
    from ..jobs.show import SourceLines, gather, source_lines
    from .progress import TerminalProgress

    metrics = metrics or []
    known = TITLES if commits else TITLES | BUILD_TITLES
    for metric in metrics:
        if metric not in known:
            raise unknown("metric", metric, known)
    with opened(db) as database:
        with database.read() as connection:
            selection = listings.select(connection, cases or (), toolkits or (), archs or ())
            named = look_up(connection, name, selection.case_ids)
            if commits:
                rows = over_commits(connection, named, selection)
                if output_format == "json":
                    print_json_rows(rows)
                elif rows:
                    print_blocks(commits_blocks(rows, metrics, every_toolkit=bool(toolkits), every_commit=everything))
                else:
                    notice(NO_COMMITS)
                return
            shown = gather(connection, named, selection, revision, sms)
        if output_format == "table":
            print_blocks(shown.blocks(metrics))
        found = SourceLines()
        if lines and shown.focus:
            with TerminalProgress() as progress:
                found = source_lines(database, shown.focus, progress, runner, config)
    if output_format == "json":
        print_json(shown.as_json(found))
    else:
        print_blocks(found.blocks(everything))
