"""`ptxwatch diff`."""

from typing import Annotated

import typer

from .options import Cases, Config, Db, Kernel, ReportFormat, RunnerOption
from .output import fail_for, opened, print_blocks, print_json


def diff(
    kernel: Kernel,
    before: Annotated[str, typer.Argument(metavar="A", help="A toolkit, as in 12.9, or an arch, as in sm_90.")],
    after: Annotated[str, typer.Argument(metavar="B", help="Another toolkit, or another arch.")],
    cases: Cases = None,
    arch: Annotated[
        str | None, typer.Option("--arch", metavar="ARCH", help="For two toolkits. Default: where it changed most.")
    ] = None,
    toolkit: Annotated[
        str | None, typer.Option("--toolkit", metavar="VERSION", help="For two archs. Default: the newest.")
    ] = None,
    output_format: ReportFormat = "table",
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Show how a kernel's code differs between two builds.

    \b
    Examples:
      ptxwatch diff flock 12.9 13.0
      ptxwatch diff flock sm_90 sm_120 --toolkit 13.0
    """
    from ..analysis.kernels.kernel_builds import two_builds
    from ..evidence.diff.two_builds import diff_blocks, diff_builds
    from .progress import TerminalProgress

    with opened(db) as database, TerminalProgress() as progress:
        with database.read() as connection:
            sides = two_builds(connection, kernel, (before, after), cases or (), toolkit, arch)
        result = diff_builds(database, *sides, progress, runner=runner, config=config)
    if output_format == "json":
        print_json(result.as_json())
    else:
        print_blocks(diff_blocks(result), output_format)
    if result.problem:
        fail_for([f"the instructions were not compared: {result.problem}"])
