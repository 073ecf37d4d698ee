"""The git commits at which each revision was seen. Figures belong to the revision, which many commits may share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Executable, select
from sqlalchemy.dialects.sqlite import insert

from .database import now
from .schema import checkouts, commits, revisions

SHORT_COMMIT = 7


class Commit(NamedTuple):
    hash: str
    time: str
    """When it was committed, in UTC."""
    authored: str
    subject: str


class Checkout(NamedTuple):
    commit: Commit
    dirty: bool
    """Whether the case's own files differed from the commit."""

    @property
    def label(self) -> str:
        return commit_label(self.commit.hash, self.dirty)


def commit_label(commit: str, dirty: bool) -> str:
    return commit[:SHORT_COMMIT] + ("+edits" if dirty else "")


def store_checkouts(connection: Connection, seen: Iterable[tuple[int, Checkout | None]]) -> None:
    """Each revision's id with where it was seen. Seeing it there again adds no row."""
    ids: dict[Commit, int] = {}
    rows, moment = [], now()
    for revision_id, checkout in seen:
        if checkout is None:
            continue
        commit = checkout.commit
        if commit not in ids:
            connection.execute(insert(commits).values(commit._asdict()).on_conflict_do_nothing())
            ids[commit] = connection.execute(select(commits.c.id).where(commits.c.hash == commit.hash)).scalar_one()
        rows.append({"revision_id": revision_id, "commit_id": ids[commit], "dirty": checkout.dirty})
    if rows:
        statement = insert(checkouts).values(first_seen=moment, last_seen=moment)
        connection.execute(statement.on_conflict_do_update(list(rows[0]), set_={"last_seen": moment}), rows)


def checkouts_of_case(connection: Connection, case_id: int) -> list[tuple[int, Checkout]]:
    """With each one's revision, oldest commit first. A rebase gives many commits one time, so there are tie-breaks."""
    query = select(*checkouts.c["revision_id", "dirty"], *commits.c[Commit._fields]).join_from(checkouts, commits)
    query = query.join(revisions).where(revisions.c.case_id == case_id)
    return _load(connection, query.order_by(commits.c.time, commits.c.authored, checkouts.c.first_seen))


def latest_checkouts(connection: Connection, case_ids: Sequence[int] = ()) -> dict[int, Checkout]:
    """By revision: the commit at which it was last run, and one with edits only if it was never committed."""
    other = checkouts.alias()
    of_revision = select(other.c.commit_id, other.c.dirty).where(other.c.revision_id == revisions.c.id)
    latest = of_revision.order_by(other.c.dirty, other.c.last_seen.desc()).limit(1)
    commit_id, dirty = (latest.with_only_columns(column).scalar_subquery() for column in other.c["commit_id", "dirty"])
    query = select(revisions.c.id, dirty, *commits.c[Commit._fields]).join_from(
        revisions, commits, commits.c.id == commit_id
    )
    return dict(_load(connection, query.where(revisions.c.case_id.in_(case_ids)) if case_ids else query))


def _load(connection: Connection, query: Executable) -> list[tuple[int, Checkout]]:
    return [(id_, Checkout(Commit(*commit), bool(dirty))) for id_, dirty, *commit in connection.execute(query)]
