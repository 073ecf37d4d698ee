"""The queries behind the list of runs, a run's grid of statuses, and one build."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Row, and_, case, cast, func, select

from .metrics import METRICS
from .runs import BISECTION, Matrix
from .schema import builds, cases, kernels, measurements, revisions, runs

FAILURES = ("failed", "crashed", "timeout")

_FAILED = builds.c.status.in_(FAILURES)
_ARCH = cast(func.substr(builds.c.arch, len("sm_") + 1), Integer)
_OF_CASES = builds.join(revisions).join(cases)


def count_runs(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(runs)).scalar_one()


def run_page(connection: Connection, offset: int = 0, limit: int | None = None) -> Sequence[Row]:
    """The latest first, each with the builds that it `stored`, less those that a later run made again."""
    stored = select(func.count()).where(builds.c.run_id == runs.c.id)
    columns = runs.c["id", "kind", "runner", "started", "finished", "planned", "problems"]
    counts = stored.scalar_subquery().label("stored"), stored.where(_FAILED).scalar_subquery().label("failed")
    query = select(*columns, *counts).order_by(runs.c.position.desc()).offset(offset).limit(limit)
    return connection.execute(query).all()


def load_run(connection: Connection, run_id: int | None = None) -> Row | None:
    """With no id, the latest that covered anything."""
    if run_id is not None:
        return connection.execute(select(runs).where(runs.c.id == run_id)).first()
    covered = func.json_array_length(runs.c.matrix, "$.revision_ids") > 0
    covered |= select(builds.c.id).where(builds.c.run_id == runs.c.id).exists() & (runs.c.kind != BISECTION)
    return connection.execute(select(runs).order_by(covered.desc(), runs.c.position.desc()).limit(1)).first()


def covered_by(connection: Connection, run: Row) -> Matrix:
    """A run that had no plan, such as an import, covers what it stored."""
    if run.matrix["revision_ids"]:
        return Matrix(**run.matrix)
    columns = builds.c["revision_id", "toolkit_id", "arch"]
    return Matrix(*(connection.scalars(select(c).where(builds.c.run_id == run.id).distinct()).all() for c in columns))


def status_counts(connection: Connection, matrix: Matrix) -> dict[str, int]:
    query = select(builds.c.status, func.count()).where(_within(matrix)).group_by(builds.c.status)
    return {row[0]: row[1] for row in connection.execute(query)}


def matrix_rows(connection: Connection, matrix: Matrix) -> Sequence[Row]:
    """Its revisions with their cases, those with a failure first."""
    failing = revisions.c.id.in_(select(builds.c.revision_id).where(_within(matrix), _FAILED))
    query = select(revisions.c.id, cases.c.name.label("case"), cases.c.variant).join_from(revisions, cases)
    query = query.where(revisions.c.id.in_(matrix.revision_ids))
    return connection.execute(query.order_by(failing.desc(), cases.c.name, cases.c.id)).all()


def status_cells(connection: Connection, matrix: Matrix) -> Sequence[Row]:
    query = select(*builds.c["id", "revision_id", "toolkit_id", "arch", "status"]).where(_within(matrix))
    return connection.execute(query).all()


def build_page(
    connection: Connection, matrix: Matrix, statuses: Sequence[str] = (), offset: int = 0, limit: int | None = None
) -> Sequence[Row]:
    """Failures first."""
    wanted = [_within(matrix), *([builds.c.status.in_(statuses)] if statuses else [])]
    columns = builds.c["id", "toolkit_id", "arch", "status", "reason", "kernel_count", "compile_seconds"]
    query = select(cases.c.name.label("case"), cases.c.variant, *columns).select_from(_OF_CASES).where(*wanted)
    order = case((_FAILED, 0), else_=1), cases.c.name, cases.c.id, builds.c.toolkit_id, _ARCH
    return connection.execute(query.order_by(*order, builds.c.id).offset(offset).limit(limit)).all()


def load_build_row(connection: Connection, build_id: int) -> dict[str, Any] | None:
    named = cases.c.name.label("case"), cases.c.variant, revisions.c.case_id, revisions.c.hash.label("revision")
    row = connection.execute(select(builds, *named).select_from(_OF_CASES).where(builds.c.id == build_id)).first()
    return None if row is None else dict(row._mapping)


def build_kernels(
    connection: Connection, build_id: int, sort: str, descending: bool, offset: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    """`sort` is `kernel` or a metric."""
    query = select(kernels.c.label.label("kernel"), kernels.c.history, *measurements.c[(*METRICS,)])
    query = query.join_from(measurements, kernels).where(measurements.c.build_id == build_id)
    column = query.selected_columns[sort]
    query = query.order_by((column.desc() if descending else column.asc()).nulls_last(), kernels.c.id)
    return [dict(row) for row in connection.execute(query.offset(offset).limit(limit)).mappings()]


def _within(matrix: Matrix) -> ColumnElement[bool]:
    # The sum keeps SQLite off the index by toolkit, which holds every revision's builds.
    toolkits = (builds.c.toolkit_id + 0).in_(matrix.toolkit_ids)
    return and_(builds.c.revision_id.in_(matrix.revision_ids), toolkits, builds.c.arch.in_(matrix.archs))
