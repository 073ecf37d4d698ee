"""Runs of whole cases on a GPU, and replays of programs. Declared launches of a finding are a step of its evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from sqlalchemy import Connection, Text, func, literal_column, select, type_coerce
from sqlalchemy.dialects.sqlite import insert

from .finding_record import Finding
from .fingerprints import any_changed
from .schema import builds, cases, revisions, timings

SHORT_MILLISECONDS = 0.02
"""Below this, much of a time is the launch itself."""

_MOST_SHOWN = 30
"""A nightly adds a replay each night. The judge reads them all, and a page need not."""

StepVerdict = Literal["slower", "faster", "no difference", "unconfirmed", "other outputs"]


@dataclass(frozen=True)
class TimeStep:
    """What a replay found from one cubin of a kernel to another."""

    before: str
    after: str
    before_build: str | None
    """The key of a stored build."""
    after_build: str | None
    verdict: StepVerdict
    before_ms: float = 0
    """The mean over the program's launches. A cubin with other outputs has no time."""
    after_ms: float = 0

    @property
    def ratio(self) -> float:
        return self.after_ms / self.before_ms if self.verdict in ("slower", "faster") else 1

    @property
    def is_settled(self) -> bool:
        """Whether the two times are known to differ, or known not to."""
        return self.verdict in ("slower", "faster", "no difference")

    def reversed(self) -> "TimeStep":
        opposites: dict[StepVerdict, StepVerdict] = {"slower": "faster", "faster": "slower"}
        names = self.after, self.before, self.after_build, self.before_build
        return TimeStep(*names, opposites.get(self.verdict, self.verdict), self.after_ms, self.before_ms)


def store_timing(
    connection: Connection, revision_id: int, run: Mapping[str, Any], fingerprints: Mapping[str, str]
) -> bool:
    """Whether it is new. `fingerprints` are those of the builds that it speaks of."""
    row = {"revision_id": revision_id, "pack": run["pack"], "card": run["device"]["name"], "time": run["time"]}
    row |= {"result": run, "fingerprints": fingerprints}
    return bool(connection.execute(insert(timings).values(row).on_conflict_do_nothing()).rowcount)


def load_timings(connection: Connection, revision_id: int) -> list[dict[str, Any]]:
    """Of declared launches. Oldest first, each with `earlier_build`."""
    return [run for run in _load(connection, revision_id, '"comparisons"') if "comparisons" in run]


def load_replays(connection: Connection, revision_id: int, finding: str | None = None) -> list[dict[str, Any]]:
    """To be shown: the latest, or the latest that name `finding`. Oldest first, each with `earlier_build`."""
    return [run for run in _load(connection, revision_id, finding or '"kernels"', _MOST_SHOWN) if "kernels" in run]


def _load(connection: Connection, revision_id: int, holding: str, most: int | None = None) -> list[dict[str, Any]]:
    """`holding` is a text in the result. It saves decoding the others."""
    wanted = timings.c.revision_id == revision_id, func.instr(type_coerce(timings.c.result, Text), holding) > 0
    latest_first = timings.c.time.desc(), literal_column("rowid").desc()
    rows = connection.execute(select(timings).where(*wanted).order_by(*latest_first).limit(most)).all()
    has_changed = cache(lambda fingerprints: any_changed(connection, dict(fingerprints)))
    return [row.result | {"earlier_build": has_changed(tuple(row.fingerprints.items()))} for row in reversed(rows)]


def builds_on(connection: Connection, revision_id: int, archs: Iterable[str]) -> list[int]:
    query = select(builds.c.id).where(builds.c.revision_id == revision_id, builds.c.arch.in_(list(archs)))
    return list(connection.scalars(query))


def find_revision(connection: Connection, case: str, variant: str, content_hash: str) -> int | None:
    query = select(revisions.c.id).join_from(revisions, cases)
    return connection.scalar(
        query.where(cases.c.name == case, cases.c.variant == variant, revisions.c.hash == content_hash)
    )


def find_revision_of_build(connection: Connection, build_id: int) -> int:
    return connection.execute(select(builds.c.revision_id).filter_by(id=build_id)).scalar_one()


def builds_by_toolkit(connection: Connection, revision_id: int) -> dict[int, int]:
    """One build of the revision for each toolkit."""
    query = select(builds.c.toolkit_id, func.min(builds.c.id)).where(builds.c.revision_id == revision_id)
    return {row[0]: row[1] for row in connection.execute(query.group_by(builds.c.toolkit_id))}


def side_keys(connection: Connection, finding: Finding) -> tuple[str, ...]:
    """Of the builds that a finding compares. Unlike ids, they are the same in every database."""
    ids = [side.build for arch in finding.regressed for side in (arch.before, arch.after) if side]
    return tuple(connection.scalars(select(builds.c.key).where(builds.c.id.in_(ids)).order_by(builds.c.key)))
