"""Decides what is news, from how things stand and what was last recorded of them."""

from collections.abc import Sequence
from typing import NamedTuple

from ...db.builds import StoredBuild
from ...db.changes import ChangeKind, Recorded
from .snapshots import Contexts, same_episode, worse_than
from .triage_state import Standing
from .wording import FindingRow

OPENING = ("new", "reopened", "worse")


class News(NamedTuple):
    change: ChangeKind
    why: str | None = None


def news_of(finding: FindingRow, last: Recorded | None, standing: Standing, contexts: Contexts) -> News | None:
    """For a major or critical finding."""
    was_open = last is not None and last.change in OPENING
    if finding["status"] == "fixed":
        if was_open:
            return News("fixed")
        return None if last and same_episode(last.mark, finding) else News("past")
    if finding["status"] != "open":
        return News("gone", "nvcc does not show it") if was_open else None
    if last is None:
        return News("new")
    if not was_open or not same_episode(last.mark, finding):
        return News("reopened")
    if standing.state == "accepted":
        return None
    decision = standing.decision
    mark = decision.mark if decision and decision.state == "accepted" and decision.time > last.time else last.mark
    how = worse_than(mark, finding, contexts)
    return News("worse", how) if how else None


def place_of(build: StoredBuild) -> str:
    return f"{build.toolkit.version} {build.toolkit.compiler} {build.arch}"


def unexplained_failures(builds: Sequence[StoredBuild]) -> list[StoredBuild]:
    """Failures that are no finding, because no earlier toolkit built that source: a broken edit, or a new case."""
    built, failures = set(), []
    for build in sorted(builds, key=lambda build: (build.toolkit.order, build.arch)):
        lane = build.toolkit.compiler, build.arch
        if build.status == "ok":
            built.add(lane)
        elif lane not in built:
            failures.append(build)
    return failures
