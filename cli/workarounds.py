"""`ptxwatch workarounds`."""

import sys
from typing import Annotated, Literal

import typer

from ..common.errors import InputError
from .options import Cases, Config, Db, Jobs, Kernel, ReportFormat, RunnerOption
from .output import opened, print_blocks, print_json


def workarounds(
    kernel: Kernel,
    goal: Annotated[
        Literal["occupancy", "no-spills", "no-stack"] | None,
        typer.Option(help="What to reach. Default: no-spills if it spills, else the next step of occupancy."),
    ] = None,
    cases: Cases = None,
    toolkit: Annotated[str | None, typer.Option("--toolkit", metavar="VERSION", help="Default: the newest.")] = None,
    arch: Annotated[str | None, typer.Option("--arch", metavar="ARCH", help="Default: the newest.")] = None,
    patch: Annotated[
        str | None, typer.Option(metavar="WHICH", help="Print only a workaround's patch: best, its rank, or its name.")
    ] = None,
    output_format: ReportFormat = "table",
    jobs: Jobs = None,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Try changes that bring any kernel to a goal.

    \b
    Examples:
      ptxwatch workarounds flock --goal occupancy --arch sm_80
      ptxwatch workarounds flock --patch best | patch -p1
    """
    from ..analysis.kernels.kernel_builds import newest_build
    from ..evidence.workarounds.goals import search_for_goal
    from .progress import TerminalProgress

    if patch is not None and output_format != "table":
        raise InputError("--patch prints only the patch, so leave out --format.")
    with opened(db) as database, TerminalProgress() as progress:
        with database.read() as connection:
            build = newest_build(connection, kernel, cases or (), toolkit, arch)
        search = search_for_goal(database, build, goal, progress, jobs=jobs, runner=runner, config=config)
    if patch is not None:
        sys.stdout.buffer.write(search.workarounds.patch(patch))
    elif output_format == "json":
        print_json(search.as_json())
    else:
        print_blocks(search.blocks(), output_format)
