"""Shows and caps the disk that ptxwatch uses for what can be made again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..collector.disk import Kept, discard, kept_folders
from ..common.blocks import Table
from ..common.errors import InputError
from ..common.locations import cache_folder
from ..common.sizes import parse_size, size_text
from ..common.text import counted
from ..config.project import load_project
from ..db.database import Database
from ..db.logs import log_bytes, prune_logs


@dataclass(frozen=True)
class Pruned:
    limit: int
    folders: list[Kept]
    logs: int
    freed: int
    left: int

    def sentence(self) -> str:
        gone = [kept.folder.name for kept in self.folders if kept.kind == "toolkits"]
        if others := len(self.folders) - len(gone):
            gone.append(counted(others, "other folder"))
        if self.logs:
            gone.append(counted(self.logs, "log"))
        text = f"{size_text(self.left)} used, of at most {size_text(self.limit)}."
        if gone:
            text = f"Freed {size_text(self.freed)}: {', '.join(gone)}. {text}"
        if self.left > self.limit:
            text += " The rest is in use, or explains a finding or a failure."
        return text


def usage(database: Database | None) -> list[dict[str, Any]]:
    """A row for each toolkit, and one each for source copies, scratch and logs."""
    folders = kept_folders()
    rows = [_row("toolkits", kept.folder.name, [kept]) for kept in folders if kept.kind == "toolkits"]
    for kind in ("sources", "scratch"):
        group = [kept for kept in folders if kept.kind == kind]
        rows.append(_row(kind, counted(len(group), "folder"), group))
    count, size = _logs(database)
    return [*rows, _row("logs", counted(count, "log"), []) | {"size": size}]


def usage_table(rows: list[dict[str, Any]]) -> Table:
    lines = [
        [row["kind"], row["name"], size_text(row["size"]), row["last_used"], "yes" if row["in_use"] else ""]
        for row in rows
    ]
    return Table("", ["kind", "name", "size", "last used", "in use"], lines)


def total_sentence(rows: list[dict[str, Any]]) -> str:
    return f"{size_text(sum(row['size'] for row in rows))} in all. The cache is {cache_folder()}."


def chosen_limit(size: str | None, config: Path | None) -> int:
    """The size that the user typed, or else the project's."""
    try:
        limit = load_project(config)[0].disk_limit if size is None else parse_size(size)
    except ValueError as error:
        raise InputError(str(error)) from None
    if limit is None:
        raise InputError("give a size, as in `ptxwatch prune 2GB`, or set disk_limit in ptxwatch.toml.")
    return limit


def prune(limit: int, database: Database | None) -> Pruned:
    folders, (_, in_logs) = kept_folders(), _logs(database)
    before = left = sum(kept.size for kept in folders) + in_logs
    removed: list[Kept] = []
    # Twice, because a host compiler is free only once its last toolkit has gone.
    for kept in folders * 2:
        if left > limit and not kept.in_use and kept not in removed and discard(kept):
            removed.append(kept)
            left -= kept.size
    logs = 0
    # Logs are small and cost a compile each, so they go last, and only if that can meet the limit.
    if database and 0 < left - limit <= in_logs:
        with database.write() as connection:
            logs, freed = prune_logs(connection, left - limit)
        left -= freed
    return Pruned(limit, removed, logs, before - left, left)


def _logs(database: Database | None) -> tuple[int, int]:
    if database is None:
        return 0, 0
    with database.read() as connection:
        return log_bytes(connection)


def _row(kind: str, name: str, folders: list[Kept]) -> dict[str, Any]:
    last_used = max((kept.last_used for kept in folders), default=None)
    return {
        "kind": kind,
        "name": name,
        "size": sum(kept.size for kept in folders),
        "last_used": last_used and datetime.fromtimestamp(last_used, UTC).isoformat(timespec="seconds"),
        "in_use": any(kept.in_use for kept in folders),
    }
