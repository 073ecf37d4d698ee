"""Shows and caps the disk that ptxwatch uses for what can be made again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ..collector.disk import Kept, discard, kept_folders
from ..common.sizes import size_text
from ..common.text import counted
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
        toolkits = [kept.folder.name for kept in self.folders if kept.kind == "toolkits"]
        others = len(self.folders) - len(toolkits)
        gone = [*toolkits, *[counted(n, noun) for n, noun in ((others, "other folder"), (self.logs, "log")) if n]]
        text = f"Freed {size_text(self.freed)}: {', '.join(gone)}. " if gone else ""
        text += f"{size_text(self.left)} used, of at most {size_text(self.limit)}."
        return text + (" The rest is in use, or explains a finding or a failure." if self.left > self.limit else "")


def usage(database: Database | None) -> list[dict[str, Any]]:
    """A row for each toolkit, and one each for source copies, scratch and logs."""
    folders = kept_folders()
    rows = [_row("toolkits", kept.folder.name, [kept]) for kept in folders if kept.kind == "toolkits"]
    for kind in ("sources", "scratch"):
        group = [kept for kept in folders if kept.kind == kind]
        rows.append(_row(kind, counted(len(group), "folder"), group))
    count, size = _logs(database)
    return [*rows, _row("logs", counted(count, "log"), []) | {"size": size}]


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
