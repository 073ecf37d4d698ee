"""The record of what changed, and of which changes have been reported."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects.sqlite import insert

from .builds import StoredBuild, load_builds
from .cases import is_current_revision
from .database import now
from .recipe import digest
from .schema import builds, changes, revisions, runs
from .toolkits import StoredToolkit

ChangeKind = Literal["new", "reopened", "worse", "fixed", "past", "gone", "failing", "building", "problem"]
"""docs/nightly.md explains them."""

MATRIX_RUNS = ("run", "nightly")
"""The kinds of run that mean to fill every place of their matrix."""


class Recorded(NamedTuple):
    key: str
    time: str
    change: ChangeKind
    mark: Any
    detail: Mapping[str, Any]


def add_change(
    connection: Connection,
    run_id: int,
    subject: str,
    change: ChangeKind,
    detail: Mapping[str, Any],
    mark: Any = None,
    after: Recorded | None = None,
) -> None:
    """Two databases that saw the same thing give it the same key, so a merge does not tell it twice."""
    key = digest(subject, change, mark, after and after.key)[:32]
    row = {"key": key, "run_id": run_id, "time": now(), "subject": subject, "change": change}
    connection.execute(insert(changes).values(**row, mark=mark, detail=detail).on_conflict_do_nothing())


def last_recorded(connection: Connection) -> dict[str, Recorded]:
    """By subject."""
    query = select(changes.c.subject, *changes.c[Recorded._fields]).where(changes.c.change != "problem")
    rows = connection.execute(query.order_by(changes.c.time, changes.c.id))
    return {row[0]: Recorded._make(row[1:]) for row in rows}


def load_changes(connection: Connection, condition: ColumnElement[bool]) -> list[dict[str, Any]]:
    """Flat rows, oldest first."""
    query = select(changes).where(condition).order_by(changes.c.time, changes.c.id)
    return [
        {"change": row.change, "key": row.key, "time": row.time, "run": row.run_id, **row.detail}
        for row in connection.execute(query)
    ]


def stamp(connection: Connection, column: Literal["reported", "delivered"], keys: Sequence[str]) -> None:
    for key in keys:
        connection.execute(changes.update().where(changes.c.key == key).values({column: now()}))


def half_built_cases(connection: Connection) -> set[int]:
    """Those whose last run has not filled its matrix: it is under way, was stopped, or is one shard of several."""
    current = select(revisions.c.id, revisions.c.case_id).where(is_current_revision())
    unseen = {row.id: row.case_id for row in connection.execute(current)}
    matrices = select(runs.c.matrix).where(runs.c.kind.in_(MATRIX_RUNS)).order_by(runs.c.started.desc())
    half_built = set()
    for matrix in connection.scalars(matrices).all():
        toolkit_ids, archs = set(matrix["toolkit_ids"]), set(matrix["archs"])
        inside = builds.c.toolkit_id.in_(toolkit_ids) & builds.c.arch.in_(archs)
        for revision_id in unseen.keys() & set(matrix["revision_ids"]):
            case_id = unseen.pop(revision_id)
            stored = connection.execute(select(func.count()).where(builds.c.revision_id == revision_id, inside))
            if stored.scalar_one() < len(toolkit_ids) * len(archs):
                half_built.add(case_id)
    return half_built


def settled_builds(connection: Connection, toolkits: Mapping[int, StoredToolkit], case_id: int) -> list[StoredBuild]:
    """The builds of the case's current revision that were tried, and will not be repeated."""
    current = connection.scalar(select(revisions.c.id).where(revisions.c.case_id == case_id, is_current_revision()))
    settled = (builds.c.status != "unsupported") & ~builds.c.provisional
    return load_builds(connection, toolkits, builds.c.revision_id == current, settled)
