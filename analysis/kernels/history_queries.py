"""The queries behind one kernel's page: its names, its case's revisions, and a search over all kernels."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from ...db.cases import is_current_revision
from ...db.finding_record import SERIOUS
from ...db.schema import builds, cases, checkouts, findings, kernels, measurements, revisions
from ..findings.words import holds, search_words


def names_of(connection: Connection, history: str) -> Sequence[Row]:
    """More than one if a library renamed it. The latest comes last."""
    query = select(*kernels.c["case_name", "label", "module", "full"]).where(kernels.c.history == history)
    return connection.execute(query.order_by(kernels.c.id)).all()


def count_kernels(connection: Connection, search: str = "", case: str = "") -> int:
    query = select(func.count(kernels.c.history.distinct())).where(*_matching(search, case))
    return connection.execute(query).scalar_one()


def kernel_index(
    connection: Connection, search: str = "", case: str = "", offset: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    """Those with every word of `search` in their case, variant, module or name.

    Each has its count of `open` serious findings, and whether the present source still has it (`current`).
    """
    names = kernels.c.case_name.label("case"), kernels.c.label.label("kernel"), *kernels.c["module", "history"]
    query = select(*names, func.max(kernels.c.id)).where(*_matching(search, case)).group_by(kernels.c.history)
    page = (
        query.order_by(kernels.c.case_name, kernels.c.label, kernels.c.history).offset(offset).limit(limit).subquery()
    )
    serious = (findings.c.severity + "").in_(SERIOUS), findings.c.status == "open"
    count = select(func.count()).where(findings.c.history == page.c.history, *serious).scalar_subquery()
    named = select(kernels.c.id).where(kernels.c.history == page.c.history).correlate(page)
    of_case = select(revisions.c.id).join(cases).where(cases.c.name == page.c.case, is_current_revision())
    built = select(builds.c.id).where(builds.c.revision_id.in_(of_case.correlate(page)))
    current = select(measurements.c.build_id).where(
        measurements.c.build_id.in_(built), measurements.c.kernel_id.in_(named)
    )
    query = select(page, count.label("open"), current.exists().label("current")).order_by(
        *page.c["case", "kernel", "history"]
    )
    return [dict(row) for row in connection.execute(query).mappings()]


def kernels_by_variant(connection: Connection, case_ids: Sequence[int]) -> list[dict[str, Any]]:
    """Each kernel once for every variant in whose present source some build holds it."""
    holds = select(builds.c.id).where(builds.c.revision_id == revisions.c.id).correlate(revisions)
    measured = select(measurements).where(measurements.c.build_id.in_(holds), measurements.c.kernel_id == kernels.c.id)
    names = cases.c.name.label("case"), cases.c.variant, kernels.c.label.label("kernel"), kernels.c.history
    query = select(*names, func.max(kernels.c.id)).join_from(cases, revisions)
    query = query.join(kernels, kernels.c.case_name == cases.c.name).group_by(cases.c.id, kernels.c.history)
    query = query.where(cases.c.id.in_(case_ids), is_current_revision(), measured.exists())
    return [dict(row) for row in connection.execute(query.order_by(cases.c.name, cases.c.id, "kernel")).mappings()]


def _matching(search: str, case: str) -> list[ColumnElement[bool]]:
    def has(word: str) -> ColumnElement[bool]:
        of_variant = select(cases.c.name).where(holds(word, cases.c.name + ":" + cases.c.variant))
        return holds(word, kernels.c.label, kernels.c.module) | kernels.c.case_name.in_(of_variant)

    wanted = [has(word) for word in search_words(search)]
    return [*wanted, kernels.c.case_name == case] if case else wanted


def case_revisions(connection: Connection, case_id: int) -> Sequence[Row]:
    """In the order in which they were first seen, less the experiments that are of no commit."""
    columns = [column for column in revisions.c if column.name != "recipe"]
    at_commit = select(checkouts.c.revision_id).where(checkouts.c.revision_id == revisions.c.id).exists()
    wanted = revisions.c.case_id == case_id, is_current_revision() | revisions.c.position.is_not(None) | at_commit
    return connection.execute(select(*columns).where(*wanted).order_by(revisions.c.id)).all()
