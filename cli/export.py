"""`ptxwatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.locations import database_path
from ..common.text import counted, terminal_text
from .options import Config, Db, Finding, FindingArch, Jobs, RunnerOption
from .output import notice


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
    from ..db.database import Database
    from ..evidence.bundle.export import export as write_bundle
    from .progress import TerminalProgress

    with Database(database_path(db)) as database, TerminalProgress() as progress:
        where = {"jobs": jobs, "config": config, "runner": runner, "progress": progress}
        done = write_bundle(database, finding, output, arch=arch, no_source=no_source, **where)
    lines = [
        done.title,
        f"Wrote {done.path} ({done.size / 1000:,.0f} kB). Its repro.sh reproduced this from a clean folder.",
        f"It holds {counted(len(done.sources), 'source file')}:" if done.sources else "It holds no source.",
        *(f"  {name}" for name in done.sources),
    ]
    print(terminal_text("\n".join(lines)))
    for note in done.notes:
        notice(note)
