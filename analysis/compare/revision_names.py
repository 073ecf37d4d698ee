"""What revisions are called: by an import's label, by the commit that they were run at, or by their hash."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from ...db.cases import is_current_revision
from ...db.commits import commit_label
from ...db.results import SHORT_HASH
from ...db.schema import checkouts, commits, revisions


def revision_names(connection: Connection, case_ids: Sequence[int] = ()) -> list[str]:
    """Oldest first. Those that `compare_revisions` takes."""
    built, commit = revisions.c.recipe.is_not(None).label("built"), commits.c.hash.label("commit")
    query = select(revisions.c.hash, built, commit, checkouts.c.dirty).order_by(revisions.c.id)
    query = query.select_from(revisions.outerjoin(checkouts).outerjoin(commits))
    rows = connection.execute(query.where(revisions.c.case_id.in_(case_ids)) if case_ids else query)
    names = (
        commit_label(row.commit, row.dirty) if row.commit else row.hash[: SHORT_HASH if row.built else None]
        for row in rows
    )
    return list(dict.fromkeys(names))


def earlier_revisions(connection: Connection, ids: Iterable[int]) -> dict[int, str]:
    """The hashes of those that are not their case's present source."""
    query = select(revisions.c.id, revisions.c.hash).where(revisions.c.id.in_(set(ids)), ~is_current_revision())
    return {row.id: row.hash for row in connection.execute(query)}
