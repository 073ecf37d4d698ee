"""What people decided about findings. Entries are only ever added, and outlive the findings, which are derived."""

import uuid
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from .finding_snapshot import FindingSnapshot
from .schema import findings, triage

STATES = ("new", "confirmed", "reported", "accepted")
"""Those that a person can set. `fixed` is set by the data."""


class TriageEntry(NamedTuple):
    finding: str
    time: str
    state: str | None
    """None for a note that leaves the state alone."""
    bug: str | None
    note: str | None
    author: str | None
    snapshot: FindingSnapshot
    position: str
    """Orders it among the finding's entries and news."""


def add_entry(connection: Connection, entry: TriageEntry) -> None:
    columns = entry._asdict()
    mark = columns.pop("snapshot").as_json()
    connection.execute(triage.insert().values(**columns, mark=mark, key=uuid.uuid4().hex))


def copy_entries(connection: Connection, old: str, new: str) -> None:
    """A copy's key begins with the original's, so an entry that comes back to its finding is not there twice."""
    present = {_original(key) for key in connection.scalars(select(triage.c.key).filter_by(finding=new))}
    for row in connection.execute(select(triage).filter_by(finding=old)).mappings().all():
        if (original := _original(row["key"])) not in present:
            connection.execute(triage.insert(), {**row, "id": None, "finding": new, "key": f"{original} {new}"})


def _original(key: str) -> str:
    return key.partition(" ")[0]


def load_entries(connection: Connection, finding: str | None = None) -> dict[str, list[TriageEntry]]:
    """By finding, oldest first."""
    query = select(triage).order_by(triage.c.position, triage.c.key)
    if finding is not None:
        query = query.where(triage.c.finding == finding)
    entries: dict[str, list[TriageEntry]] = defaultdict(list)
    for row in connection.execute(query):
        snapshot = FindingSnapshot.from_json(row.mark)
        entry = TriageEntry(row.finding, row.time, row.state, row.bug, row.note, row.author, snapshot, row.position)
        entries[row.finding].append(entry)
    return dict(entries)


def set_triage_state(connection: Connection, finding: str, state: str, bug: str | None, came_back: str | None) -> None:
    detail = func.json_set(findings.c.detail, "$.bug", bug, "$.came_back", came_back)
    connection.execute(findings.update().where(findings.c.id == finding).values(state=state, detail=detail))
