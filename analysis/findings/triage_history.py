"""A finding's history: what people decided, and what the figures showed."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection

from ...db.changes import News, load_changes
from ...db.findings import load_finding
from ...db.schema import changes
from ...db.triage import load_entries


class HistoryEvent(NamedTuple):
    time: str
    by: Literal["person", "data"]
    author: str | None
    state: str | None
    bug: str | None
    note: str | None


def triage_history(connection: Connection, finding: str) -> list[HistoryEvent]:
    """Oldest first. The whole id also finds the history of a finding that is no more."""
    if finding not in load_entries(connection, finding):
        finding = load_finding(connection, finding).id
    events = []
    for entry in load_entries(connection, finding).get(finding, []):
        events.append(HistoryEvent(entry.time, "person", entry.author, entry.state, entry.bug, entry.note))
    for news in load_changes(connection, changes.c.subject == finding):
        events.append(HistoryEvent(news.time, "data", author=None, state=news.state, bug=None, note=_note(news)))
    return sorted(events, key=lambda event: event.time)


def _note(news: News) -> str:
    if news.change in ("fixed", "past"):
        return f"fixed in {news.fixed_in}"
    word = "found" if news.change == "new" else news.change
    return f"{word}: {news.why or news.summary}"
