"""The record of what changed, and of which changes have been reported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Row, func, select
from sqlalchemy.dialects.sqlite import insert

from .builds import StoredBuild, load_builds
from .cases import is_current_revision
from .damage import decoding
from .database import now
from .finding_record import Finding, Json
from .finding_snapshot import FindingSnapshot
from .labels import label_subject
from .recipe import digest
from .schema import builds, changes, revisions, runs
from .toolkits import StoredToolkit

FindingChange = Literal["new", "reopened", "worse", "earlier", "fixed", "past", "gone"]
BuildChange = Literal["failing", "building"]
ChangeKind = FindingChange | BuildChange | Literal["investigated", "dropped", "uncompared", "problem"]
"""docs/nightly.md explains them."""

MATRIX_RUNS = ("run", "nightly")
"""The kinds of run that mean to fill every place of their matrix."""


@dataclass(frozen=True, kw_only=True)
class News:
    """One change: to a finding, to a case's builds, or work that could not be done."""

    change: ChangeKind
    key: str | None = None
    """None until it is stored, as is `run`."""
    time: str = field(default_factory=now)
    run: int | None = None
    id: str | None = None
    """The finding's."""
    case: str | None = None
    variant: str | None = None
    kernel: str | None = None
    kind: str | None = None
    severity: str | None = None
    summary: str
    archs: Sequence[str] | None = None
    last_good: str | None = None
    first_bad: str | None = None
    fixed_in: str | None = None
    state: str | None = None
    bug: str | None = None
    why: str | None = None
    investigation: Sequence[str] | None = None
    """A sentence each for the first bad version, the cause and the best workaround."""

    @classmethod
    def about(cls, finding: Finding, change: ChangeKind, why: str | None = None) -> "News":
        return cls(
            change=change,
            id=finding.id,
            case=finding.case,
            variant=finding.variant,
            kernel=finding.kernel,
            kind=finding.kind,
            severity=finding.severity,
            summary=finding.summary,
            archs=finding.archs,
            last_good=finding.last_good,
            first_bad=finding.first_bad,
            fixed_in=finding.fixed_in,
            state=finding.state,
            bug=finding.bug,
            why=why,
        )

    @classmethod
    def from_row(cls, row: Row) -> "News":
        with decoding("a piece of news"):
            return cls(change=row.change, key=row.key, time=row.time, run=row.run_id, **row.detail)

    @property
    def subject_label(self) -> str:
        """Empty for news of the whole night."""
        return label_subject(self.case, self.variant, self.kernel) if self.case and self.variant else ""

    def as_json(self) -> Json:
        return asdict(self)


class LastFindingNews(NamedTuple):
    news: News
    snapshot: FindingSnapshot


class LastBuildNews(NamedTuple):
    news: News
    failing: Sequence[str]
    """The places at which the case was then known not to build."""


def add_news(
    connection: Connection,
    run_id: int,
    subject: str,
    news: News,
    mark: FindingSnapshot | list[str] | str,
    after: News | None = None,
) -> None:
    """Two databases that saw the same `mark` after the same news give it one key, so a merge does not tell it twice."""
    stored_mark = mark.as_json() if isinstance(mark, FindingSnapshot) else mark
    key = digest(subject, news.change, stored_mark, after and after.key)[:32]
    detail = {name: value for name, value in news.as_json().items() if name not in ("change", "key", "time", "run")}
    row = {"key": key, "run_id": run_id, "time": now(), "subject": subject, "change": news.change}
    connection.execute(insert(changes).values(**row, mark=stored_mark, detail=detail).on_conflict_do_nothing())


def last_finding_news(connection: Connection) -> dict[str, LastFindingNews]:
    """By the finding's id."""
    rows = _last_rows(connection, changes.c.change.in_(get_args(FindingChange)))
    return {row.subject: LastFindingNews(News.from_row(row), FindingSnapshot.from_json(row.mark)) for row in rows}


def last_build_news(connection: Connection) -> dict[str, LastBuildNews]:
    """By subject."""
    rows = _last_rows(connection, changes.c.change.in_(get_args(BuildChange)))
    return {row.subject: LastBuildNews(News.from_row(row), row.mark) for row in rows}


def load_changes(connection: Connection, condition: ColumnElement[bool]) -> list[News]:
    """Oldest first."""
    return [News.from_row(row) for row in _rows(connection, condition)]


def _last_rows(connection: Connection, condition: ColumnElement[bool]) -> Iterable[Row]:
    return {row.subject: row for row in _rows(connection, condition)}.values()


def _rows(connection: Connection, condition: ColumnElement[bool]) -> Iterable[Row]:
    return connection.execute(select(changes).where(condition).order_by(changes.c.time, changes.c.id))


def stamp(connection: Connection, column: Literal["reported", "delivered"], told: Sequence[News]) -> None:
    for news in told:
        connection.execute(changes.update().where(changes.c.key == news.key).values({column: now()}))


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
