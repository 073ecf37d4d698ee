"""Decides what is news, from how things stand and what was last recorded of them."""

from collections.abc import Sequence

from ...db.builds import StoredBuild
from ...db.changes import LastFindingNews, News
from ...db.finding_record import Finding
from .contexts import Contexts
from .snapshots import same_episode, worse_than
from .triage_state import TriageState

OPENING = ("new", "reopened", "worse")


def news_of(finding: Finding, last: LastFindingNews | None, triage: TriageState, contexts: Contexts) -> News | None:
    """For a major or critical finding."""
    was_open = last is not None and last.news.change in OPENING
    if finding.status == "fixed":
        if was_open:
            return News.about(finding, "fixed")
        return None if last and same_episode(last.snapshot, finding) else News.about(finding, "past")
    if finding.status != "open":
        return News.about(finding, "gone", why="nvcc does not show it") if was_open else None
    if last is None:
        return News.about(finding, "new")
    if not was_open or not same_episode(last.snapshot, finding):
        return News.about(finding, "reopened")
    if triage.state == "accepted":
        return None
    known, decision = last.snapshot, triage.decision
    if decision and decision.state == "accepted" and decision.time > last.news.time:
        known = decision.snapshot
    how = worse_than(known, finding, contexts)
    return News.about(finding, "worse", why=how) if how else None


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
