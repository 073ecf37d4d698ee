"""The queries that set one toolkit's builds beside another's. They leave in SQLite what did not change."""

import json
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ...db.database import MATERIALIZED
from ...db.metrics import METRICS
from ...db.records import IMPORTED, LINKED, LOG_PRODUCERS

Row = tuple[Any, ...]

FIGURES = (*METRICS, "max_threads", "required_threads", "advisory_codes")
SAME, ROSE, FELL, UNKNOWN = range(4)
_SHIFTS = {name: 2 + 2 * index for index, name in enumerate(METRICS)}


class Build(NamedTuple):
    id: int
    case_id: int
    revision_id: int
    last_seen: str
    toolkit_id: int
    arch: str
    status: str
    reason: str | None
    provisional: bool
    kernel_count: int
    std: str | None
    constant_bytes: int | None
    """Of the linked whole, or with no link, of the fullest module."""


class Kernel(NamedTuple):
    id: int
    history: str
    label: str
    brief: str


class KernelPair(NamedTuple):
    builds: int
    """The place of its two builds in `Pairs.builds`."""
    before: int | None
    after: int | None


@dataclass(frozen=True)
class Pairs:
    builds: Sequence[tuple[Build, Build]]
    renamed: Sequence[KernelPair] = ()
    """The kernels that have another id on each side. All others are matched by id."""


class Movement(NamedTuple):
    """How many kernels have moved in just this way."""

    count_: int
    same_producer: bool
    directions: dict[str, int]
    """SAME, ROSE, FELL or UNKNOWN for each metric."""
    judged_differ: bool


def stamp(connection: Connection) -> Hashable:
    """Differs whenever a comparison could, and reads no measurement."""
    parts = (
        "count(*) || ' ' || total(run_id) FROM builds",
        "count(*) || ' ' || count(finished) || ' ' || max(key) FROM runs",
        "group_concat(last_seen) FROM revisions",
        "group_concat(settings) FROM cases",
        "count(DISTINCT history) FROM kernels",
        "count(*) FROM toolkits",
    )
    return str(connection.engine.url), *_rows(connection, "SELECT " + ", ".join(f"(SELECT {p})" for p in parts))


def load_builds(
    connection: Connection, toolkit_ids: Iterable[int], case_ids: Collection[int], archs: Collection[str]
) -> list[Build]:
    query = f"""
        SELECT b.id, case_id, revision_id, last_seen, toolkit_id, arch, status, reason, provisional, kernel_count, std,
          (SELECT constant_bytes FROM modules WHERE build_id = b.id
           ORDER BY name = '{LINKED}' DESC, constant_bytes DESC LIMIT 1)
        FROM builds b JOIN revisions r ON r.id = revision_id WHERE toolkit_id IN {_list("toolkits")}
        {f"AND +case_id IN {_list('cases')}" if case_ids else ""} {f"AND arch IN {_list('archs')}" if archs else ""}"""
    return list(map(Build._make, _rows(connection, query, toolkits=[*toolkit_ids], cases=[*case_ids], archs=[*archs])))


def current_revisions(connection: Connection) -> dict[int, int]:
    """By case."""
    rows = _rows(connection, "SELECT case_id, id, max(last_seen) FROM revisions GROUP BY case_id")
    return {case_id: revision_id for case_id, revision_id, _ in rows}


def kernels_by_id(connection: Connection, ids: Iterable[int | None]) -> dict[int, Kernel]:
    query = f"SELECT id, history, label, brief FROM kernels WHERE id IN {_list('ids')}"
    return {row[0]: Kernel._make(row) for row in _rows(connection, query, ids=[*set(ids)])}


def library_briefs(connection: Connection) -> dict[int, str]:
    """The brief name of each kernel of CUB and Thrust, by id."""
    return dict(_rows(connection, "SELECT id, brief FROM kernels WHERE family IS NOT NULL"))


def known_from_logs(connection: Connection) -> set[Row]:
    """Each kernel's id with each arch for which an imported log has it."""
    query = f"""
        SELECT DISTINCT kernel_id, arch FROM toolkits t CROSS JOIN builds b ON b.toolkit_id = t.id
        CROSS JOIN measurements ON build_id = b.id WHERE source = '{IMPORTED}' AND producer IN {_list("producers")}"""
    return set(_rows(connection, query, producers=LOG_PRODUCERS))


def renamed_kernels(connection: Connection) -> dict[int, int]:
    """For each kernel that shares its history with an earlier one, the id of the first."""
    query = "SELECT id, min(id) OVER (PARTITION BY history) FROM kernels WHERE history != key"
    return {id_: first for id_, first in _rows(connection, query) if id_ != first}


def kernels_named(connection: Connection, text: str) -> list[int]:
    query = "SELECT id FROM kernels WHERE instr(lower(case_name || ' ' || label), lower(json_extract(:text, '$')))"
    return [id_ for (id_,) in _rows(connection, query, text=text)]


def figures_of_build(connection: Connection, build_id: int, columns: Sequence[str]) -> list[Row]:
    """Each kernel's id, producer and `columns`."""
    query = f"SELECT kernel_id, producer, {', '.join(columns)} FROM measurements WHERE build_id = :build"
    return _rows(connection, query, build=build_id)


def figures_of(connection: Connection, wanted: Sequence[tuple[int, int]]) -> dict[Row, dict[str, Any]]:
    """By build and kernel."""
    query = f"""
        SELECT build_id, kernel_id, {", ".join(FIGURES)} FROM json_each(:wanted) CROSS JOIN measurements
        ON build_id = {_item(0)} AND kernel_id = {_item(1)}"""
    return {row[:2]: dict(zip(FIGURES, row[2:], strict=True)) for row in _rows(connection, query, wanted=wanted)}


def unmatched(connection: Connection, builds: Sequence[tuple[Build, Build]]) -> tuple[list[Row], list[Row]]:
    """The place and id of the kernels that only the first builds have, and of those that only the second have."""
    query = f"""
        WITH p AS {MATERIALIZED} ({_triples("pairs")})
        SELECT place, kernel_id FROM p CROSS JOIN measurements a ON build_id = one
        WHERE NOT EXISTS (SELECT 1 FROM measurements WHERE build_id = other AND kernel_id = a.kernel_id)"""
    first = _rows(connection, query, pairs=[(place, a.id, b.id) for place, (a, b) in enumerate(builds)])
    gone = Counter(place for place, _ in first)
    grown = [
        (place, b.id, a.id) for place, (a, b) in enumerate(builds) if b.kernel_count > a.kernel_count - gone[place]
    ]
    return first, _rows(connection, query, pairs=grown)


def movements(connection: Connection, pairs: Pairs, judged: Sequence[str]) -> list[Movement]:
    # Two bits for each metric: grouping by one integer is much quicker than summing three counts for each.
    bits = [
        f"CASE WHEN b.{name} = a.{name} THEN {SAME} WHEN b.{name} > a.{name} THEN {ROSE << shift} "
        f"WHEN b.{name} < a.{name} THEN {FELL << shift} ELSE {UNKNOWN << shift} END"
        for name, shift in _SHIFTS.items()
    ]
    others = _differ([name for name in judged if name not in METRICS])
    code = " + ".join(["(a.producer = b.producer)", f"2 * ifnull({others}, 0)", *bits])
    found = []
    for code_, count in _paired(connection, pairs, f"{code} AS code", "1", "code, count(*)", "GROUP BY code"):
        directions = {name: code_ >> shift & 3 for name, shift in _SHIFTS.items()}
        differ = bool(code_ & 2) or any(directions.get(name) in (ROSE, FELL) for name in judged)
        found.append(Movement(count, bool(code_ & 1), directions, differ))
    return found


def differing(connection: Connection, pairs: Pairs, judged: Sequence[str], columns: Sequence[str]) -> list[Row]:
    """The fields of KernelPair, then each side's `columns`, wherever one of `judged` is known to differ."""
    figures = ", ".join(f"{side}.{name}" for side in "ab" for name in columns)
    where = f"({_differ(judged)}) AND a.producer = b.producer"
    return _paired(connection, pairs, f"place, a.kernel_id, b.kernel_id, {figures}", where)


def resized(
    connection: Connection,
    pairs: Pairs,
    judged: Sequence[str],
    kernel_ids: Sequence[int] | None,
    offset: int,
    limit: int | None,
) -> tuple[int, list[KernelPair]]:
    """The count and one page of the kernels that differ only in metrics outside `judged`, most grown first."""
    plain = [name for name in METRICS if name not in judged]
    growth = " + ".join(f"ifnull(1.0 * (b.{n} - a.{n}) / max(a.{n}, b.{n}), 0)" for n in plain)
    where = f"({_differ(plain)}) AND ({_differ(judged)}) IS NOT TRUE AND a.producer = b.producer"
    where += "" if kernel_ids is None else f" AND +b.kernel_id IN {_list('ids')}"
    columns = f"place, a.kernel_id AS one, b.kernel_id AS other, {growth} AS growth"
    page = f"ORDER BY growth DESC, place, one LIMIT {-1 if limit is None else limit:d} OFFSET {offset:d}"
    ((count,),) = _paired(connection, pairs, "1", where, "count(*)", ids=kernel_ids)
    rows = _paired(connection, pairs, columns, where, "place, one, other", page, ids=kernel_ids)
    return count, list(map(KernelPair._make, rows))


def value_pairs(connection: Connection, pairs: Pairs, metric: str) -> list[Row]:
    """Each distinct figure before and after, how many kernels have it, and the place and id of one of them."""
    name = METRICS[metric].name
    columns = f"a.{name} AS was, b.{name} AS became, place, b.kernel_id AS kernel"
    where = f"a.{name} + b.{name} IS NOT NULL AND a.producer = b.producer"
    return _paired(connection, pairs, columns, where, "was, became, count(*), min(place), kernel", "GROUP BY 1, 2")


def _paired(
    connection: Connection, pairs: Pairs, columns: str, where: str, outer: str = "*", tail: str = "", **more: Any
) -> list[Row]:
    """Selects from each kernel's two measurements, `a` and `b`."""
    query = f"""
        WITH p AS {MATERIALIZED} ({_triples("pairs")}),
          r AS {MATERIALIZED} (SELECT {_item(0)} AS place, {_item(1)} AS one, {_item(2)} AS other,
            {_item(3)} AS old, {_item(4)} AS new FROM json_each(:renamed))
        SELECT {outer} FROM (
          SELECT {columns} FROM p CROSS JOIN measurements a ON a.build_id = p.one
            CROSS JOIN measurements b ON b.build_id = p.other AND b.kernel_id = a.kernel_id WHERE {where}
          UNION ALL
          SELECT {columns} FROM r CROSS JOIN measurements a ON a.build_id = r.one AND a.kernel_id = old
            CROSS JOIN measurements b ON b.build_id = r.other AND b.kernel_id = new WHERE {where}
        ) {tail}"""
    ids = [(place, a.id, b.id) for place, (a, b) in enumerate(pairs.builds)]
    renamed = [(*ids[pair.builds], pair.before, pair.after) for pair in pairs.renamed]
    return _rows(connection, query, pairs=ids, renamed=renamed, **more)


def _differ(names: Iterable[str]) -> str:
    return " OR ".join(f"a.{name} != b.{name}" for name in names)


def _triples(parameter: str) -> str:
    return f"SELECT {_item(0)} AS place, {_item(1)} AS one, {_item(2)} AS other FROM json_each(:{parameter})"


def _item(index: int) -> str:
    return f"json_extract(value, '$[{index}]')"


def _list(parameter: str) -> str:
    return f"(SELECT value FROM json_each(:{parameter}))"


def _rows(connection: Connection, query: str, **parameters: Any) -> list[Row]:
    """Parameters go as JSON, so that a list may have any length. Rows are the driver's own tuples, for speed."""
    encoded = {name: value if isinstance(value, int) else json.dumps(value) for name, value in parameters.items()}
    with connection.exec_driver_sql(query, encoded) as result:
        return [*result.cursor.fetchall()] if result.cursor else []
