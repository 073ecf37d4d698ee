"""`ptxwatch merge`."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.locations import database_path
from .options import Db
from .output import notice


def merge(
    files: Annotated[list[Path], typer.Argument(metavar="FILE.db...", help="The databases to read.")], db: Db = None
) -> None:
    """Add other databases' builds, sources, logs and triage to this one, and judge the whole.

    The other databases are not changed, and merging one twice changes nothing.

    \b
    Example:
      ptxwatch merge shard-1.db shard-2.db --db ptxwatch.db
    """
    from ..jobs import merge as job

    target = database_path(db)
    notice(job.merged_sentence(target, job.merge(target, files)))
