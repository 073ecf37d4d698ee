"""`ptxwatch run`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from .findings import print_overview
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
    split_flags,
    split_needs,
)
from .output import fail_for, notice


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
    from ..jobs.run import RunRequest, prepare, run_matrix
    from .progress import TerminalProgress

    request = RunRequest(
        files=files or (),
        cases=cases or (),
        toolkits=toolkits or (),
        archs=archs or (),
        flags=split_flags(flags),
        needs=split_needs(needs),
        block_size=block_size,
        jobs=jobs,
        timeout=timeout,
        rebuild=rebuild,
        config=config,
        db=db,
        runner=runner,
        base_image=base_image,
        shard=shard,
        scheduler=scheduler,
    )
    prepared = prepare(request)
    with ExitStack() as opened:
        server = None
        if serve:
            from ..dashboard.server import Server

            server = opened.enter_context(closing(Server(prepared.db, port, runner=runner, config=config)))
            notice(f"Dashboard: {server.start()}")
        with Database(prepared.db, create=True) as database:
            with TerminalProgress() as progress:
                report = run_matrix(prepared, database, progress)
            notice(report.summary())
            if shard:
                notice("This is one shard. Its findings come with `ptxwatch merge`.")
            else:
                with database.read() as connection:
                    for overview in report.overviews(connection):
                        print_overview(connection, overview)
        if server:
            for problem in report.problems:
                notice(f"  {problem}")
            notice(f"The dashboard stays at {server.url} until Ctrl-C.")
            server.wait()
    fail_for(report.problems)
