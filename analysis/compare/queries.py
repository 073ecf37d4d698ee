"""The queries that set one toolkit's builds beside another's. They leave in SQLite what did not change."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from ...db.builds import StoredBuild, load_builds
from ...db.cases import LATEST_FIRST, is_current_revision, present_cases
from ...db.database import MATERIALIZED
from ...db.metrics import METRICS, SIZES, KernelFigures
from ...db.results import Selection
from ...db.schema import builds, revisions
from ...db.toolkits import StoredToolkit
from ..rules import RULES
from ..rules.pairing import NamedKernel
from ..rules.resources import BOUNDS

SAME, ROSE, FELL, UNKNOWN = range(4)
JUDGED_METRICS = tuple(name for name, metric in METRICS.items() if metric.judged != "never")

_COSTS = [name for rule in RULES[KernelFigures] if rule.is_cost for name in rule.watched]
# A metric that is NULL is unknown. Launch bounds that are NULL are none.
_A_COST_DIFFERS = " OR ".join(f"a.{name} {'IS NOT' if name in BOUNDS else '!='} b.{name}" for name in _COSTS)
# Registers that fell count as a size, unless the judge finds that they free warps.
_A_SIZE_DIFFERS = " OR ".join([*(f"a.{name} != b.{name}" for name in SIZES), "b.registers < a.registers"])
_CODE_DIFFERS = "a.code_hash != b.code_hash"
_SAME_PRODUCER = "a.producer = b.producer"

FindingIds = Mapping[tuple[int, str | None, str, str], str]
"""By case, kernel history, kind and arch."""


class BuildPair(NamedTuple):
    before: StoredBuild
    after: StoredBuild


class KernelPair(NamedTuple):
    """One kernel in two builds. Its id on a side that lacks it is None."""

    place: int
    """The index of its builds in `Pairs.builds`."""
    before: int | None
    after: int | None

    @property
    def kernel_id(self) -> int:
        return self.after or self.before or 0


@dataclass(frozen=True)
class Pairs:
    builds: Sequence[BuildPair]
    renamed: Sequence[KernelPair] = ()
    """The kernels that have another id on each side. All others are matched by id."""


class KernelLabel(NamedTuple):
    history: str
    label: str


class Movement(NamedTuple):
    """How many kernels have moved in just this way."""

    kernels: int
    same_producer: bool
    directions: dict[str, int]
    """SAME, ROSE, FELL or UNKNOWN for each metric, and for `code_hash`."""


class Difference(NamedTuple):
    kernel: KernelPair
    resized: bool
    """Whether a size differs too."""
    recoded: bool
    """Whether the code does."""
    costs: str
    """The same text for kernels that have one producer, and the same costs before and after."""


class ValuePair(NamedTuple):
    """How many kernels have these values of one metric, and one of them."""

    before: int
    after: int
    kernels: int
    place: int
    kernel_id: int


def stamp(connection: Connection) -> Hashable:
    """Differs whenever a comparison could, and reads no measurement."""
    parts = (
        "count(*) || ' ' || total(run_id) FROM builds",
        "count(*) || ' ' || count(finished) || ' ' || max(key) FROM runs",
        "count(*) || ' ' || (SELECT group_concat(id) FROM revisions WHERE is_current = 1) FROM revisions",
        "group_concat(settings) FROM cases",
        "count(DISTINCT history) FROM kernels",
        "count(*) FROM toolkits",
        "count(*) FROM timings",
    )
    return str(connection.engine.url), *_rows(connection, "SELECT " + ", ".join(f"(SELECT {p})" for p in parts))


def selected_builds(
    connection: Connection, toolkits: Iterable[StoredToolkit], selection: Selection, *, any_revision: bool = False
) -> list[StoredBuild]:
    """Of these toolkits, and of the selection's cases and archs.

    Without `any_revision`, experiments are left out, and so are removed cases that the selection does not name.
    """
    by_id = {toolkit.id: toolkit for toolkit in toolkits}
    conditions: list[ColumnElement[bool]] = [builds.c.toolkit_id.in_(by_id)]
    if not any_revision:
        conditions.append(is_current_revision() | revisions.c.position.is_not(None))
    if selection.case_ids or not any_revision:
        conditions.append(revisions.c.case_id.in_(selection.case_ids or present_cases(connection)))
    if selection.archs:
        conditions.append(builds.c.arch.in_(selection.archs))
    return load_builds(connection, by_id, *conditions)


def revision_ages(connection: Connection) -> dict[int, int]:
    """By revision: 0 for the current one of its case, 1 for the one before, and so on."""
    age = func.row_number().over(partition_by=revisions.c.case_id, order_by=LATEST_FIRST) - 1
    return {row.id: row.age for row in connection.execute(select(revisions.c.id, age.label("age")))}


def kernel_labels(connection: Connection, ids: Iterable[int]) -> dict[int, KernelLabel]:
    query = f"SELECT id, history, label FROM kernels WHERE id IN {_list('ids')}"
    return {id_: KernelLabel(history, label) for id_, history, label in _rows(connection, query, ids=[*set(ids)])}


def kernel_histories(connection: Connection) -> dict[int, str]:
    return dict(_rows(connection, "SELECT id, history FROM kernels"))


def serious_findings(connection: Connection) -> FindingIds:
    query = """
        SELECT case_id, history, kind, arch.value, findings.id FROM findings, json_each(archs) arch
        WHERE severity IN ('critical', 'major') AND status != 'superseded'"""
    return {(case_id, history, kind, arch): id_ for case_id, history, kind, arch, id_ in _rows(connection, query)}


def kernel_names(connection: Connection, ids: Iterable[int]) -> dict[int, NamedKernel]:
    query = f"SELECT id, module, short, family FROM kernels WHERE id IN {_list('ids')}"
    return {id_: NamedKernel(*name) for id_, *name in _rows(connection, query, ids=[*set(ids)])}


def unmatched(connection: Connection, pairs: Sequence[BuildPair]) -> tuple[list[KernelPair], list[KernelPair]]:
    """The kernels whose id only the first build of a pair has, and those whose id only the second has."""
    query = f"""
        WITH p AS {MATERIALIZED} ({_table("pairs", "place", "one", "other")})
        SELECT place, kernel_id FROM p CROSS JOIN measurements a ON build_id = one
        WHERE NOT EXISTS (SELECT 1 FROM measurements WHERE build_id = other AND kernel_id = a.kernel_id)"""
    every = [(place, a.id, b.id) for place, (a, b) in enumerate(pairs)]
    first = [KernelPair(place, id_, None) for place, id_ in _rows(connection, query, pairs=every)]
    gone = Counter(kernel.place for kernel in first)
    grown = [(place, b.id, a.id) for place, (a, b) in enumerate(pairs) if b.kernel_count > a.kernel_count - gone[place]]
    return first, [KernelPair(place, None, id_) for place, id_ in _rows(connection, query, pairs=grown)]


def movements(connection: Connection, pairs: Pairs) -> list[Movement]:
    # Two bits for each metric: grouping by one integer is much quicker than summing three counts for each.
    shifts = {name: 1 + 2 * index for index, name in enumerate((*JUDGED_METRICS, "code_hash"))}
    bits = [
        f"CASE WHEN b.{name} = a.{name} THEN {SAME} WHEN b.{name} > a.{name} THEN {ROSE << shift} "
        f"WHEN b.{name} < a.{name} THEN {FELL << shift} ELSE {UNKNOWN << shift} END"
        for name, shift in shifts.items()
    ]
    columns = f"({_SAME_PRODUCER}) + {' + '.join(bits)} AS code"
    return [
        Movement(count, bool(code & 1), {name: code >> shift & 3 for name, shift in shifts.items()})
        for code, count in _paired(connection, pairs, columns, "1", "code, count(*)", "GROUP BY code")
    ]


def differing(connection: Connection, pairs: Pairs, *, every: bool = False) -> list[Difference]:
    """The kernels in which a cost differs, or else `every` kernel."""
    costs = ", ".join(f"{side}.{name}" for side in "ab" for name in _COSTS)
    changes = f"({_A_SIZE_DIFFERS}) IS TRUE, ({_CODE_DIFFERS}) IS TRUE"
    columns = f"place, a.kernel_id, b.kernel_id, {changes}, json_array(a.producer, {costs})"
    rows = _paired(connection, pairs, columns, _SAME_PRODUCER if every else f"({_A_COST_DIFFERS}) AND {_SAME_PRODUCER}")
    return [
        Difference(KernelPair(place, old, new), resized, recoded, key)
        for place, old, new, resized, recoded, key in rows
    ]


def changed_at_no_cost(
    connection: Connection,
    pairs: Pairs,
    in_size: bool,
    judged: Sequence[KernelPair],
    kernel_ids: Sequence[int] | None,
    offset: int,
    limit: int | None,
) -> tuple[int, list[KernelPair]]:
    """The count and one page of the kernels that differ in a size, or else only in code. Most grown first.

    `judged` are those with another outcome.
    """
    growth = " + ".join(f"ifnull(1.0 * (b.{name} - a.{name}) / max(a.{name}, b.{name}), 0)" for name in SIZES)
    changed = f"({_A_SIZE_DIFFERS})" if in_size else f"({_A_SIZE_DIFFERS}) IS NOT TRUE AND {_CODE_DIFFERS}"
    where = f"{changed} AND {_SAME_PRODUCER} AND (place << 32) + a.kernel_id NOT IN {_list('judged')}"
    if kernel_ids is not None:
        where += f" AND +b.kernel_id IN {_list('ids')}"
    columns = f"place, a.kernel_id AS one, b.kernel_id AS other, {growth} AS growth"
    page = f"ORDER BY growth DESC, place, one LIMIT {-1 if limit is None else limit:d} OFFSET {offset:d}"
    keys = [(kernel.place << 32) + (kernel.before or 0) for kernel in judged]
    ((count,),) = _paired(connection, pairs, "1", where, "count(*)", ids=kernel_ids, judged=keys)
    rows = _paired(connection, pairs, columns, where, "place, one, other", page, ids=kernel_ids, judged=keys)
    return count, list(map(KernelPair._make, rows))


def value_pairs(connection: Connection, pairs: Pairs, metric: str) -> list[ValuePair]:
    name = METRICS[metric].name
    columns = f"a.{name} AS was, b.{name} AS became, place, b.kernel_id AS kernel"
    where = f"a.{name} + b.{name} IS NOT NULL AND {_SAME_PRODUCER}"
    rows = _paired(connection, pairs, columns, where, "was, became, count(*), min(place), kernel", "GROUP BY 1, 2")
    return list(map(ValuePair._make, rows))


def _paired(
    connection: Connection, pairs: Pairs, columns: str, where: str, outer: str = "*", tail: str = "", **more: Any
) -> list[Any]:
    """Selects from each kernel's two measurements, `a` and `b`."""
    query = f"""
        WITH p AS {MATERIALIZED} ({_table("pairs", "place", "one", "other")}),
          r AS {MATERIALIZED} ({_table("renamed", "place", "one", "other", "old", "new")})
        SELECT {outer} FROM (
          SELECT {columns} FROM p CROSS JOIN measurements a ON a.build_id = p.one
            CROSS JOIN measurements b ON b.build_id = p.other AND b.kernel_id = a.kernel_id WHERE {where}
          UNION ALL
          SELECT {columns} FROM r CROSS JOIN measurements a ON a.build_id = r.one AND a.kernel_id = old
            CROSS JOIN measurements b ON b.build_id = r.other AND b.kernel_id = new WHERE {where}
        ) {tail}"""
    ids = [(place, a.id, b.id) for place, (a, b) in enumerate(pairs.builds)]
    renamed = [(*ids[kernel.place], kernel.before, kernel.after) for kernel in pairs.renamed]
    return _rows(connection, query, pairs=ids, renamed=renamed, **more)


def _table(parameter: str, *columns: str) -> str:
    """A parameter that is a list of rows."""
    items = ", ".join(f"json_extract(value, '$[{index}]') AS {name}" for index, name in enumerate(columns))
    return f"SELECT {items} FROM json_each(:{parameter})"


def _list(parameter: str) -> str:
    return f"(SELECT value FROM json_each(:{parameter}))"


def _rows(connection: Connection, query: str, **parameters: Any) -> list[Any]:
    """Parameters go as JSON, so that a list may have any length. Rows are the driver's own tuples, for speed."""
    with connection.exec_driver_sql(query, {name: json.dumps(value) for name, value in parameters.items()}) as result:
        return [*result.cursor.fetchall()] if result.cursor else []
