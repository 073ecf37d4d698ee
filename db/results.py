"""One flat row per kernel and build."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Select, case, cast, func, literal, select

from .cases import is_current_revision
from .metrics import METRICS, KernelFigures
from .records import DEFAULT_VARIANT, LINKED
from .schema import builds, cases, kernels, measurements, modules, revisions, symbols, toolkits
from .toolkits import StoredToolkit

SHORT_HASH = 12


@dataclass(frozen=True)
class Selection:
    """Empty means all."""

    case_ids: Sequence[int] = ()
    toolkit_ids: Sequence[int] = ()
    archs: Sequence[str] = ()
    histories: Sequence[str] = ()
    build_ids: Sequence[int] = ()
    current_only: bool = False
    revision_ids: Sequence[int] = ()

    def cases_toolkits_and_archs(self) -> list[ColumnElement[bool]]:
        """As conditions on the tables `builds` and `revisions`."""
        wanted = (
            (revisions.c.case_id, self.case_ids),
            (builds.c.toolkit_id, self.toolkit_ids),
            (builds.c.arch, self.archs),
        )
        return [column.in_(values) for column, values in wanted if values]


def has_builds(connection: Connection) -> bool:
    return connection.scalar(select(builds.c.id).limit(1)) is not None


def stored_archs(connection: Connection) -> list[str]:
    return list(connection.scalars(select(builds.c.arch).distinct()))


@cache
def _all_results() -> Select[Any]:
    """Made once, since that takes longer than to read one kernel's rows."""
    own, linked = modules.alias(), modules.alias()
    sibling = kernels.alias()

    def of_module(column: str) -> Any:
        return func.coalesce(linked.c[column], own.c[column]).label(f"module_{column}")

    return select(
        cases.c.name.label("case"),
        cases.c.variant,
        kernels.c.label.label("kernel"),
        symbols.c.text.label("symbol"),
        toolkits.c.release.label("toolkit"),
        *toolkits.c["version", "compiler"],
        *builds.c["arch", "status"],
        *measurements.c[(*METRICS, "cmem")],
        of_module("cmem"),
        of_module("gmem"),
        of_module("constant_bytes"),
        *measurements.c["max_threads", "required_threads", "min_blocks", "code_hash", "advisories", "functions"],
        measurements.c.producer,
        kernels.c.module,
        kernels.c.history,
        select(sibling.c.id)
        .where(sibling.c.history == kernels.c.history, sibling.c.id != kernels.c.id)
        .exists()
        .label("paired"),
        func.substr(revisions.c.hash, 1, SHORT_HASH).label("revision"),
        is_current_revision().label("current"),
        func.coalesce(builds.c.host_compiler, toolkits.c.host_compiler).label("host_compiler"),
        *builds.c["std", "origin", "reason", "compile_seconds", "cpu_seconds", "peak_memory", "command"],
        builds.c.reused.is_(True).label("reused"),
        builds.c.id.label("build"),
        builds.c.toolkit_id,
        builds.c.revision_id,
    ).select_from(
        builds.join(revisions)
        .join(cases)
        .join(toolkits)
        .outerjoin(measurements, measurements.c.build_id == builds.c.id)
        .outerjoin(kernels, kernels.c.id == measurements.c.kernel_id)
        .outerjoin(symbols, symbols.c.id == measurements.c.symbol_id)
        .outerjoin(linked, (linked.c.build_id == builds.c.id) & (linked.c.name == LINKED))
        .outerjoin(own, (own.c.build_id == builds.c.id) & (own.c.name == kernels.c.module))
    )


def result_rows(
    connection: Connection, selection: Selection, stored_toolkits: Mapping[int, StoredToolkit]
) -> Iterator[dict[str, Any]]:
    """A build with no kernels gives one row, whose kernel is None."""
    query = _all_results().where(*selection.cases_toolkits_and_archs())
    for column, wanted in (
        (kernels.c.history, selection.histories),
        (builds.c.id, selection.build_ids),
        (builds.c.revision_id, selection.revision_ids),
    ):
        if wanted:
            query = query.where(column.in_(wanted))
    if selection.current_only:
        query = query.where(is_current_revision())
    places = {toolkit.id: toolkit.order for toolkit in stored_toolkits.values()}
    query = query.order_by(
        cases.c.name,
        cases.c.variant != DEFAULT_VARIANT,
        cases.c.variant,
        *revisions.c["is_current", "position", "id"],
        kernels.c.label,
        cast(func.substr(builds.c.arch, len("sm_") + 1), Integer),
        builds.c.arch,
        case(places, value=builds.c.toolkit_id) if places else literal(0),
    )
    for row in connection.execute(query).mappings():
        yield dict(row)


def shown_figures(row: Mapping[str, Any]) -> KernelFigures:
    """A row's metrics and launch bounds, for its totals and occupancy. Figures to judge come from `measurements.py`."""
    metrics = {name: row[name] for name in METRICS}
    return KernelFigures(**metrics, max_threads=row["max_threads"], required_threads=row["required_threads"])
