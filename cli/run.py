"""`ptxwatch run`."""

import shlex
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import InputError, WorkError
from ..common.text import counted
from .findings import print_findings
from .options import (
    DEFAULT_PORT,
    Archs,
    BaseImage,
    Cases,
    Config,
    Db,
    Jobs,
    Port,
    RunnerOption,
    SchedulerOption,
    ShardOption,
    ToolkitSpecs,
)
from .output import notice

if TYPE_CHECKING:
    from ..jobs.run import RunReport


def run(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="CUDA or PTX files, case folders, or a compile_commands.json."),
    ] = None,
    cases: Cases = None,
    toolkits: ToolkitSpecs = None,
    archs: Archs = None,
    flags: Annotated[str, typer.Option(help='More nvcc flags for every case, as in "-DN=4 --use_fast_math".')] = "",
    needs: Annotated[
        list[str] | None, typer.Option(metavar="LIBRARY", help="Fetch a library's headers, as in cublas,cufft.")
    ] = None,
    block_size: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Judge every kernel at this block size.")
    ] = None,
    runner: RunnerOption = None,
    base_image: BaseImage = None,
    scheduler: SchedulerOption = None,
    shard: ShardOption = None,
    jobs: Jobs = None,
    timeout: Annotated[float | None, typer.Option(min=0.001, help="Seconds for one compiler command.")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Compile what is already stored, too.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Serve the dashboard during the run and after it.")] = False,
    port: Port = DEFAULT_PORT,
    config: Config = None,
    db: Db = None,
) -> None:
    """Build cases under toolkits and archs, store the figures, and print the findings.

    With no files and no --case it builds the project's cases, or else the corpus.

    \b
    Examples:
      ptxwatch run --case boids --toolkit 11.2 --toolkit 11.3 --arch sm_80
      ptxwatch run kernel.cu --toolkit 12.4..13.1 --flags "-DTILE=32"
      ptxwatch run build/compile_commands.json --needs cublas
      ptxwatch run --toolkit all --scheduler tcp://head:8786
    """
    from ..db.database import Database
    from ..db.findings import load_findings
    from ..jobs.run import RunRequest, prepare, run_matrix
    from .progress import TerminalProgress

    chosen = files or (), cases or (), toolkits or (), archs or ()
    how = split_flags(flags), block_size, jobs, timeout, rebuild, config, db
    libraries = [name for given in needs or () for name in given.split(",")]
    prepared = prepare(RunRequest(*chosen, *how, runner, base_image, shard, needs=libraries, scheduler=scheduler))
    with ExitStack() as opened:
        server = None
        if serve:
            from ..dashboard.server import Server

            server = opened.enter_context(closing(Server(prepared.db, port, runner=runner, config=config)))
            notice(f"Dashboard: {server.start()}")
        with Database(prepared.db, create=True) as database:
            with TerminalProgress() as progress:
                report = run_matrix(prepared, database, progress)
            notice(summary(report))
            if shard:
                notice("This is one shard. Its findings come with `ptxwatch merge`.")
            else:
                with database.read() as connection:
                    print_findings(load_findings(connection, case_ids=report.case_ids))
        problems = "\n".join(f"  {problem}" for problem in report.problems)
        if server:
            notice(f"{problems}\nThe dashboard stays at {server.url} until Ctrl-C.")
            server.wait()
    if problems:
        raise WorkError(f"not all the work could be done:\n{problems}")


def split_flags(flags: str) -> list[str]:
    try:
        return shlex.split(flags)
    except ValueError as error:
        raise InputError(f"cannot read --flags {flags!r}: {str(error).lower()}") from None


def summary(report: "RunReport") -> str:
    stored = [f"{count:,} {status}" for status, count in report.stored.most_common()]
    total = counted(report.stored.total() + report.unchanged, "build")
    hint = " See why with `ptxwatch results`." if set(report.stored) - {"ok", "unsupported"} else ""
    return f"{total}: {', '.join([*stored, f'{report.unchanged:,} unchanged'])}.{hint}"
