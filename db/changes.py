"""The record of what changed, and of which changes have been reported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Row, func, select
from sqlalchemy.dialects.sqlite import insert

from ..common.compilers import title_among
from .builds import StoredBuild, load_builds
from .cases import is_current_revision
from .damage import decoding
from .database import now
from .finding_record import Finding, Json
from .finding_snapshot import FindingSnapshot
from .labels import label_subject
from .order import next_position
from .recipe import digest
from .schema import builds, cases, changes, revisions, runs
from .toolkits import StoredToolkit

FindingChange = Literal["new", "reopened", "worse", "earlier", "fixed", "past", "gone"]
BuildChange = Literal["failing", "building"]
ChangeKind = FindingChange | BuildChange | Literal["investigated", "dropped", "untimed", "uncompared", "problem"]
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
    other_compilers: Mapping[str, str] | None = None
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
            other_compilers=finding.other_compilers or None,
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

    def title_of(self, toolkit: str | None) -> str | None:
        return title_among(toolkit, self.other_compilers or {})

    def as_json(self) -> Json:
        return asdict(self)


class LastFindingNews(NamedTuple):
    news: News
    snapshot: FindingSnapshot
    position: str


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
) -> News:
    """Two databases that saw the same `mark` after the same news give it one key, so a merge does not tell it twice."""
    stored_mark = mark.as_json() if isinstance(mark, FindingSnapshot) else mark
    key = digest(subject, news.change, stored_mark, after and after.key)[:32]
    detail = {name: value for name, value in news.as_json().items() if name not in ("change", "key", "time", "run")}
    row = {"key": key, "run_id": run_id, "time": now(), "subject": subject, "change": news.change}
    row["position"] = next_position(connection, subject)
    connection.execute(insert(changes).values(**row, mark=stored_mark, detail=detail).on_conflict_do_nothing())
    return replace(news, key=key)


def last_finding_news(connection: Connection) -> dict[str, LastFindingNews]:
    """By the finding's id."""
    rows = _last_rows(connection, changes.c.change.in_(get_args(FindingChange)))
    return {
        row.subject: LastFindingNews(News.from_row(row), FindingSnapshot.from_json(row.mark), row.position)
        for row in rows
    }


def last_build_news(connection: Connection) -> dict[str, LastBuildNews]:
    """By subject."""
    rows = _last_rows(connection, changes.c.change.in_(get_args(BuildChange)))
    return {row.subject: LastBuildNews(News.from_row(row), row.mark) for row in rows}


def load_changes(connection: Connection, condition: ColumnElement[bool]) -> list[News]:
    """In the order in which this database learnt of them."""
    return [News.from_row(row) for row in connection.execute(select(changes).where(condition).order_by(changes.c.id))]


def _last_rows(connection: Connection, condition: ColumnElement[bool]) -> Iterable[Row]:
    """SQLite takes a group's other columns from the row that has the maximum."""
    query = select(changes, func.max(changes.c.position)).where(condition).group_by(changes.c.subject)
    return connection.execute(query).all()


def stamp(connection: Connection, column: Literal["reported", "delivered"], told: Sequence[News]) -> None:
    for news in told:
        connection.execute(changes.update().where(changes.c.key == news.key).values({column: now()}))


def half_built_cases(connection: Connection) -> set[int]:
    """Those whose last run has not filled its matrix: it is under way, was stopped, or is one shard of several."""
    half_built = set()
    for run in connection.execute(select(runs.c.key, runs.c.matrix).where(runs.c.key.in_(select(cases.c.run_key)))):
        toolkit_ids, archs = set(run.matrix["toolkit_ids"]), set(run.matrix["archs"])
        inside = builds.c.revision_id == revisions.c.id, builds.c.toolkit_id.in_(toolkit_ids), builds.c.arch.in_(archs)
        lacking = select(func.count()).where(*inside).scalar_subquery() < len(toolkit_ids) * len(archs)
        of_run = revisions.c.case_id.in_(select(cases.c.id).where(cases.c.run_key == run.key))
        half_built.update(connection.scalars(select(revisions.c.case_id).where(of_run, is_current_revision(), lacking)))
    return half_built


def cases_with_failures(connection: Connection) -> set[int]:
    """Those whose current revision has a build that was tried and did not succeed."""
    query = select(revisions.c.case_id).join(builds).where(is_current_revision())
    return set(connection.scalars(query.where(builds.c.status.not_in(["ok", "unsupported"]))))


def settled_builds(connection: Connection, toolkits: Mapping[int, StoredToolkit], case_id: int) -> list[StoredBuild]:
    """The builds of the project's current revision of the case that were tried, and will not be repeated."""
    query = select(revisions.c.id, revisions.c.position).where(revisions.c.case_id == case_id, is_current_revision())
    if (current := connection.execute(query).first()) is None or current.position is None:
        return []
    settled = (builds.c.status != "unsupported") & ~builds.c.provisional
    return load_builds(connection, toolkits, builds.c.revision_id == current.id, settled)
