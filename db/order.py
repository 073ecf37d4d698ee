"""Positions: stored times that only ever go up, so that what is added comes last whatever the clock says."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, text

from .database import now

_LAST_OF_SUBJECT = text(
    """SELECT max(position) FROM (SELECT position FROM triage WHERE finding = :subject
    UNION ALL SELECT position FROM changes WHERE subject = :subject)"""
)


def position_after(last: str | None) -> str:
    """The time, if that is later. So what two databases did apart from each other merges in the order of time."""
    if last is None:
        return now()
    return max(now(), (datetime.fromisoformat(last) + timedelta(microseconds=1)).isoformat(timespec="microseconds"))


def next_position(connection: Connection, subject: str) -> str:
    """After all the triage and the news of a finding, or of another subject of news."""
    return position_after(connection.scalar(_LAST_OF_SUBJECT, {"subject": subject}))
