"""A finding's history: what people decided, and what the figures showed."""

from operator import itemgetter
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from ...db.changes import News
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
    events: list[tuple[str, HistoryEvent]] = []
    for entry in load_entries(connection, finding).get(finding, []):
        event = HistoryEvent(entry.time, "person", entry.author, entry.state, entry.bug, entry.note)
        events.append((entry.position, event))
    for row in connection.execute(select(changes).filter_by(subject=finding)):
        news = News.from_row(row)
        event = HistoryEvent(news.time, "data", author=None, state=news.state, bug=None, note=_note(news))
        events.append((row.position, event))
    return [event for _, event in sorted(events, key=itemgetter(0))]


def _note(news: News) -> str:
    if news.change in ("fixed", "past"):
        return f"fixed in {news.title_of(news.fixed_in)}"
    word = "found" if news.change == "new" else news.change
    return f"{word}: {news.why or news.summary}"
