"""`ptxwatch disk` and `ptxwatch prune`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.locations import database_path
from .options import Config, Db, TableFormat
from .output import notice, opened, print_blocks, print_json

if TYPE_CHECKING:
    from ..db.database import Database


def disk(
    output_format: TableFormat = "table",
    db: Db = None,
) -> None:
    """Show the disk that toolkits, copies of sources, scratch files and logs use.

    \b
    Example:
      ptxwatch disk
    """
    from ..jobs.disk import total_sentence, usage, usage_table

    with _database_if_any(db) as database:
        rows = usage(database)
    if output_format == "json":
        print_json(rows)
    else:
        print_blocks([usage_table(rows)])
        notice(total_sentence(rows))


def prune(
    size: Annotated[
        str | None, typer.Argument(metavar="[SIZE]", help="As in 2GB, or 0. Default: disk_limit in ptxwatch.toml.")
    ] = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Delete what was least recently used until the rest fits. Figures, stored sources and triage always stay.

    \b
    Example:
      ptxwatch prune 2GB
    """
    from ..jobs import disk as job

    limit = job.chosen_limit(size, config)
    with _database_if_any(db) as database:
        notice(job.prune(limit, database).sentence())


def _database_if_any(db: Path | None) -> "contextlib.AbstractContextManager[Database | None]":
    from ..db.database import exists

    return opened(db) if db or exists(database_path()) else contextlib.nullcontext()
