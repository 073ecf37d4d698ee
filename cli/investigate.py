"""`ptxwatch investigate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import InputError
from .options import Config, Db, Finding, FindingArch, Jobs, ReportFormat, RunnerOption
from .output import notice, opened, print_blocks, print_json


def investigate(
    finding: Finding,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- PROGRAM [ARGUMENT]...]",
            help="What to replay, for a finding about run time or output. Default: the one in ptxwatch.toml.",
            show_default=False,
        ),
    ] = None,
    arch: FindingArch = None,
    diff: Annotated[bool, typer.Option("--diff", help="Also print the normalised PTX and SASS diffs.")] = False,
    patch: Annotated[
        str | None, typer.Option(metavar="WHICH", help="Print only a workaround's patch: best, its rank, or its name.")
    ] = None,
    reduce: Annotated[bool, typer.Option("--reduce", help="Also shrink the source, or go on shrinking it.")] = False,
    budget: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="How long --reduce may take.")] = 300,
    reduced_to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the reduced source into a new or empty folder.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Redo the steps that are stored.")] = False,
    pack: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write that replay as a pack for another machine.")
    ] = None,
    output_format: ReportFormat = "table",
    jobs: Jobs = None,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Confirm a finding, find its first bad version and its cause, and try workarounds.

    Each step is stored, so a second call compiles nothing.

    \b
    Examples:
      ptxwatch investigate 46a0
      ptxwatch investigate 46a0 --patch best | patch -p1
      ptxwatch investigate 46a0 --reduce --reduced-to small/
      ptxwatch investigate 7c1e -- ./app its arguments
      ptxwatch investigate 7c1e --pack more.zip
    """
    from ..db.findings import load_finding
    from ..evidence.investigate import products
    from ..evidence.investigate.steps import investigate as run_steps
    from ..evidence.investigate.steps import stored_investigation
    from ..evidence.replay.here import Program
    from ..evidence.timing.build_pack import Packing
    from ..jobs.replay import write_finding_pack
    from .progress import TerminalProgress

    if patch is not None and (diff or output_format != "table"):
        raise InputError("--patch prints only the patch, so leave out --diff and --format.")
    if pack and (command or patch is not None or reduce or reduced_to):
        raise InputError("--pack only writes a pack, which takes the program when it runs. Leave out the rest.")
    if reduced_to:
        products.require_empty(reduced_to)
    with opened(db) as database:
        with database.read() as connection:
            found = load_finding(connection, finding)
            if reduced_to and stored_investigation(connection, found, arch).reduction is None:
                reduce = True
        with TerminalProgress() as progress:
            if pack:
                how = Packing(jobs=jobs, config=config, runner=runner, progress=progress)
                notice(write_finding_pack(database, found, arch, pack, how))
                return
            result = run_steps(
                database,
                found.id,
                arch=arch,
                reduce=reduce,
                budget=budget,
                again=again,
                program=Program(command, prints_aside=True) if command else None,
                jobs=jobs,
                config=config,
                runner=runner,
                progress=progress,
            )
    if patch is not None:
        sys.stdout.buffer.write(products.patch_of(result, patch))
    elif output_format == "json":
        print_json(result.model_dump(mode="json"))
    else:
        print_blocks(products.report(found, result, diff), output_format)
    if reduced_to:
        notice(f"Wrote {', '.join(products.write_reduced(result, reduced_to))} into {reduced_to}")
    products.require_complete(result)
