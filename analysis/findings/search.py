"""Findings filtered, sorted, paged and counted in SQL."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Row, case, cast, func, or_, select

from ...db.finding_record import SERIOUS, Finding
from ...db.findings import findings_by_id
from ...db.schema import cases, changes, findings, kernels, triage
from ...db.toolkits import load_toolkits
from ...db.triage import STATES
from .words import holds, search_words

SEVERITIES = ("critical", "major", "minor", "improvement")
ALL_STATES = (*STATES, "fixed", "ended", "superseded")

_AT_A_TIME = 1000

_BEGAN = func.coalesce(findings.c.first_bad, func.json_extract(findings.c.detail, "$.improved_in"))


@dataclass(frozen=True)
class Filter:
    """Empty means any, except that superseded findings come only when `states` names them."""

    severities: Sequence[str] = SERIOUS
    states: Sequence[str] = ()
    kind: str | None = None
    release: str | None = None
    """The release in which it began: on `arch` if that is given, and else on the arch that it speaks of."""
    arch: str | None = None
    case: str | None = None
    """`name` or `name:variant`."""
    run: int | None = None
    """A run that had news of it."""
    text: str = ""
    """Each word is in its id, names, module, kind, summary, bug number or notes."""


def count_findings(connection: Connection, wanted: Filter) -> dict[str, int]:
    """By severity."""
    counts = (func.count().filter(findings.c.severity == severity) for severity in SEVERITIES)
    query = select(*counts).select_from(findings).where(*_conditions(connection, wanted))
    return dict(zip(SEVERITIES, connection.execute(query).one(), strict=True))


def search_findings(
    connection: Connection,
    wanted: Filter,
    sort: str | None = None,
    descending: bool = False,
    offset: int = 0,
    limit: int | None = None,
) -> Iterator[Finding]:
    """Among equals, the worst comes first."""
    first = _sort_keys(connection, sort) if sort else []
    if descending:
        first = [key.desc() for key in first]
    query = select(findings.c.id).join_from(findings, cases).where(*_conditions(connection, wanted))
    query = query.order_by(*first, findings.c.rank.desc(), cases.c.name, cases.c.variant, findings.c.id)
    ids = connection.scalars(query.offset(offset).limit(limit)).all()
    for start in range(0, len(ids), _AT_A_TIME):
        yield from findings_by_id(connection, ids[start : start + _AT_A_TIME])


def serious_counts(connection: Connection) -> Sequence[Row]:
    """How many major and critical findings have each `severity`, `state` and first bad `release`, in `findings`."""
    group = (
        findings.c.severity,
        findings.c.state,
        case(_releases(connection), value=findings.c.first_bad).label("release"),
    )
    query = select(*group, func.count().label("findings")).where(findings.c.severity.in_(SERIOUS))
    return connection.execute(query.group_by(*group)).all()


def _conditions(connection: Connection, wanted: Filter) -> Iterator[ColumnElement[bool]]:
    if wanted.severities:
        yield findings.c.severity.in_(wanted.severities)
    if wanted.states:
        yield findings.c.state.in_(wanted.states)
        if "improvement" not in wanted.severities:
            # An improvement is stored as new, but no one has to triage it.
            yield findings.c.severity != "improvement"
    else:
        yield findings.c.state != "superseded"
    if wanted.kind:
        yield findings.c.kind == wanted.kind
    if wanted.arch:
        yield func.instr(findings.c.archs, f'"{wanted.arch}"') > 0
    if wanted.release and wanted.arch:
        yield _began_on(wanted.arch, wanted.release)
    elif wanted.release:
        # The summary names it too, and is much quicker to read than the detail.
        yield func.instr(findings.c.summary, wanted.release) > 0
        yield _BEGAN.in_([name for name, release in _releases(connection).items() if release == wanted.release])
    variant = cases.c.name + ":" + cases.c.variant
    if wanted.case:
        yield _of_cases(or_(cases.c.name == wanted.case, variant == wanted.case))
    if wanted.run is not None:
        yield findings.c.id.in_(select(changes.c.subject).where(changes.c.run_id == wanted.run))
    for word in search_words(wanted.text):
        noted = select(triage.c.finding).where(holds(word, "NVIDIA bug " + triage.c.bug, triage.c.note))
        in_module = select(kernels.c.history).where(holds(word, kernels.c.module))
        own = holds(word, *findings.c["kernel", "summary", "kind", "id"])
        yield or_(_of_cases(holds(word, variant)), own, findings.c.id.in_(noted), findings.c.history.in_(in_module))


def _began_on(arch: str, release: str) -> ColumnElement[bool]:
    """A finding can begin in another release on each arch."""
    detail = func.json_each(findings.c.detail, "$.per_arch").table_valued("value")
    wanted = (("$.arch", arch), ("$.after.toolkit", release))
    return select(detail).where(*(func.json_extract(detail.c.value, path) == value for path, value in wanted)).exists()


def _of_cases(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return findings.c.case_id.in_(select(cases.c.id).where(condition).correlate(None))


def _releases(connection: Connection) -> dict[str, str]:
    """By each name that a finding can give a toolkit, oldest first."""
    toolkits = load_toolkits(connection).values()
    return {name: each.release for each in toolkits for name in (each.release, each.version, each.label)}


def _sort_keys(connection: Connection, sort: str) -> Sequence[ColumnElement[Any]]:
    def place_in(order: Iterable[str], column: ColumnElement[str]) -> ColumnElement[int]:
        return case({value: place for place, value in enumerate(order)}, value=column)

    # The cast reads the digits at the start of `80", "sm_90"]`.
    first_arch = func.substr(findings.c.archs, len('["sm_') + 1)
    return {
        "severity": [place_in(SEVERITIES, findings.c.severity)],
        "kernel": [findings.c.kernel],
        "case": [cases.c.name, cases.c.variant],
        "kind": [findings.c.kind],
        "toolkit": [place_in(_releases(connection), _BEGAN)],
        "archs": [cast(first_arch, Integer)],
        "state": [place_in(ALL_STATES, findings.c.state)],
    }[sort]
