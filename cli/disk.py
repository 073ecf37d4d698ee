"""`ptxwatch disk` and `ptxwatch prune`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import InputError
from ..common.locations import cache_folder, database_path
from .options import Config, Db, TableFormat
from .output import notice, print_json, print_table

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
    from ..common.sizes import size_text
    from ..jobs.disk import usage

    with _database(db) as database:
        rows = usage(database)
    if output_format == "json":
        print_json(rows)
        return
    lines = (
        [row["kind"], row["name"], size_text(row["size"]), row["last_used"], "yes" if row["in_use"] else ""]
        for row in rows
    )
    print_table(["kind", "name", "size", "last used", "in use"], lines)
    notice(f"{size_text(sum(row['size'] for row in rows))} in all. The cache is {cache_folder()}.")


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
    from ..common.sizes import parse_size
    from ..config.project import load_project
    from ..jobs import disk as api

    try:
        limit = load_project(config)[0].disk_limit if size is None else parse_size(size)
    except ValueError as error:
        raise InputError(str(error)) from None
    if limit is None:
        raise InputError("give a size, as in `ptxwatch prune 2GB`, or set disk_limit in ptxwatch.toml.")
    with _database(db) as database:
        notice(api.prune(limit, database).sentence())


def _database(db: Path | None) -> "contextlib.AbstractContextManager[Database | None]":
    from ..db.database import Database, exists

    return Database(database_path(db)) if db or exists(database_path()) else contextlib.nullcontext()
