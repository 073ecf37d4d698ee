"""`ptxwatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Config, Db, Finding, FindingArch, Jobs, RunnerOption
from .output import notice, opened, print_blocks


def export(
    finding: Finding,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The zip to write.")] = Path("bug.zip"),
    no_source: Annotated[bool, typer.Option("--no-source", help="For closed code: PTX and SASS, no source.")] = False,
    arch: FindingArch = None,
    jobs: Jobs = None,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Write a bug report for NVIDIA: a zip with the report, the source, and a script that reproduces it.

    It runs what is missing of `investigate`, and tries the script from a clean folder. Nothing is sent anywhere.

    \b
    Examples:
      ptxwatch export 46a0 -o bug.zip
      ptxwatch export 46a0 -o bug.zip --no-source
    """
    from ..evidence.bundle.export import contents_of, destination_of, make_bundle, write_bundle
    from .progress import TerminalProgress

    destination = destination_of(output)
    with opened(db) as database, TerminalProgress() as progress:
        bundle = make_bundle(
            database,
            finding,
            arch=arch,
            no_source=no_source,
            jobs=jobs,
            config=config,
            runner=runner,
            progress=progress,
        )
    print_blocks(contents_of(bundle))
    for note in bundle.notes:
        notice(note)
    print_blocks([write_bundle(bundle, destination).confirmation()])
