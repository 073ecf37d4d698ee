"""The queries behind a table of figures by toolkit, and behind finding a kernel by name."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, Row, or_, select

from ...db.builds import StoredBuild, load_builds
from ...db.cases import LATEST_FIRST, is_current_revision
from ...db.results import Selection
from ...db.schema import builds, kernels, measurements, revisions, symbols
from ...db.toolkits import load_toolkits

_MEASURED = measurements.join(kernels).join(builds, builds.c.id == measurements.c.build_id)


def kernel_names(connection: Connection) -> Sequence[Row]:
    return connection.execute(select(*kernels.c["id", "case_name", "history", "label", "brief", "short", "full"])).all()


def kernels_with_symbol(connection: Connection, symbol: str) -> set[int]:
    query = select(measurements.c.kernel_id).join_from(measurements, symbols).where(symbols.c.text == symbol)
    return set(connection.scalars(query.distinct()))


def revisions_of(connection: Connection, case_ids: Sequence[int], history: str | None = None) -> Sequence[Row]:
    """The present ones first, then the latest. With `history`, only those in which a build holds that kernel."""
    current = is_current_revision().label("current")
    query = select(*revisions.c["id", "case_id", "hash"], current).where(revisions.c.case_id.in_(case_ids))
    if history:
        holding = select(builds.c.revision_id).select_from(_MEASURED).where(kernels.c.history == history)
        query = query.where(revisions.c.id.in_(holding))
    return connection.execute(query.order_by(*LATEST_FIRST)).all()


def kernels_with_frames(connection: Connection, selection: Selection) -> Sequence[Row]:
    """The history and revision of each, in the present sources."""
    has_frame = or_(*(measurements.c[name] > 0 for name in ("stack", "cumulative_stack", "callee_stack")))
    query = select(kernels.c.history, builds.c.revision_id).select_from(_MEASURED.join(revisions)).distinct()
    return connection.execute(
        query.where(has_frame, is_current_revision(), *selection.cases_toolkits_and_archs())
    ).all()


def builds_of(connection: Connection, revision_ids: Iterable[int], selection: Selection) -> list[StoredBuild]:
    """Oldest toolkit first."""
    of_revisions = builds.c.revision_id.in_(revision_ids)
    return load_builds(connection, load_toolkits(connection), of_revisions, *selection.cases_toolkits_and_archs())
