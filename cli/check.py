"""`ptxwatch check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common.errors import InputError
from .options import (
    Archs,
    BaseImage,
    Cases,
    Config,
    Db,
    Jobs,
    RunnerOption,
    SchedulerOption,
    ToolkitSpecs,
    require_writable,
)
from .output import notice, print_notices


def check(
    built: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Libraries or logs of one build, to check with no build here."),
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Make the present state the baseline.")] = False,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="With --accept: move on to the toolkits that the specs give today.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: ptxwatch-baseline.toml, beside the configuration.")
    ] = None,
    against_commit: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="Compare with it. `main...` is where HEAD left main.")
    ] = None,
    against_toolkit: Annotated[str | None, typer.Option(metavar="SPEC", help="Compare with this toolkit.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on minor changes too.")] = False,
    block_size: Annotated[
        int | None, typer.Option(min=1, max=1024, help="With FILE: the threads per block that the kernels get.")
    ] = None,
    cases: Cases = None,
    toolkits: ToolkitSpecs = None,
    archs: Archs = None,
    output_format: Annotated[
        Literal["table", "markdown", "json", "junit", "github"],
        typer.Option("--format", help="What to print. github is the table with annotations."),
    ] = "table",
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown here.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML here.")] = None,
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JSON here.")] = None,
    runner: RunnerOption = None,
    base_image: BaseImage = None,
    scheduler: SchedulerOption = None,
    jobs: Jobs = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Build the project, and fail if a kernel is worse than in the baseline or newly over its budget.

    Exit status: 0 passed, 1 a regression or a failed build, 2 bad input, 3 not all could be checked.

    \b
    Examples:
      ptxwatch check --accept
      ptxwatch check --format github --junit check.xml
      ptxwatch check build/libengine.so
      ptxwatch check --against-commit main
      ptxwatch check --against-toolkit 12.9 --toolkit latest
    """
    from ..jobs.check import run as checking
    from ..jobs.check.formats import FORMATS, accepted_blocks
    from ..jobs.check.imported import ImportedCheck, accept_imported, check_imported, names_an_import
    from ..jobs.run import RunRequest
    from .progress import TerminalProgress

    files = {name: path for name, path in (("markdown", markdown), ("junit", junit), ("json", json)) if path}
    if upgrade and not accept:
        raise InputError("--upgrade goes with --accept. To see what a toolkit would change, use --against-toolkit.")
    if accept and (files or output_format != "table"):
        raise InputError("--accept writes the baseline and no report. Leave out --format, --markdown, --junit, --json.")
    for path in files.values():
        require_writable(path)
    run = RunRequest(
        cases=cases or (),
        toolkits=toolkits or (),
        archs=archs or (),
        jobs=jobs,
        config=config,
        db=db,
        runner=runner,
        base_image=base_image,
        scheduler=scheduler,
    )
    request = checking.CheckRequest(run, baseline, against_commit, against_toolkit, strict)
    imported = ImportedCheck(request, built or (), block_size) if built or names_an_import(request) else None
    if block_size and not imported:
        raise InputError("--block-size goes with a FILE. A case that is built has `block_size` in ptxwatch.toml.")
    if accept:
        with TerminalProgress() as progress:
            accepted = accept_imported(imported) if imported else checking.accept(request, upgrade, progress)
        print_notices(accepted_blocks(accepted))
        return
    with TerminalProgress() as progress:
        report = check_imported(imported) if imported else checking.check(request, progress)
    print(FORMATS[output_format](report), end="")
    for name, path in files.items():
        path.write_text(FORMATS[name](report), encoding="utf-8")
    if output_format in ("markdown", "json", "junit"):
        notice(report.headline)
    raise typer.Exit(report.status)
