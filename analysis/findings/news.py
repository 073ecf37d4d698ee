"""Decides what is news, from how things stand and what was last recorded of them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...db.builds import StoredBuild
from ...db.changes import ChangeKind, LastFindingNews, News
from ...db.finding_record import Finding
from .contexts import Contexts
from .snapshots import same_episode, worse_than
from .triage_state import TriageState

OPENING = ("new", "reopened", "worse", "earlier")
"""After any of these, the reader takes the finding for open."""


def news_of(finding: Finding, last: LastFindingNews | None, triage: TriageState, contexts: Contexts) -> News | None:
    """For a major or critical finding."""
    was_open = last is not None and last.news.change in OPENING
    if finding.status == "fixed":
        if was_open:
            return News.about(finding, "fixed")
        is_known = last and last.news.change != "gone" and same_episode(last.snapshot, finding)
        return None if is_known else News.about(finding, "past")
    if finding.status != "open":
        return News.about(finding, "gone", why="nvcc does not show it") if was_open else None
    if last is None:
        return News.about(finding, "new")
    if not was_open or not same_episode(last.snapshot, finding):
        return News.about(finding, "reopened")
    if triage.state == "accepted":
        return None
    known, decision = last.snapshot, triage.decision
    if decision and decision.state == "accepted" and decision.position > last.position:
        known = decision.snapshot
    if how := worse_than(known, finding, contexts):
        return News.about(finding, "worse", why=how)
    if triage.state == "new" and _release(finding.first_bad) < _release(last.news.first_bad):
        reported = last.news.title_of(last.news.first_bad)
        return News.about(finding, "earlier", why=f"it was reported as beginning in {reported}")
    return None


def _release(first_bad: str | None) -> list[int]:
    """`first_bad` may go on with a patch, a compiler or a host compiler."""
    return [int(number) for number in re.findall(r"\d+", first_bad or "")[:2]]


def folded(news: Sequence[News]) -> list[News]:
    """What was learnt of a finding before it was told becomes part of its first news."""
    told: list[News] = []
    places: dict[str | None, int] = {}
    for each in _without_undone(news):
        if each.change in ("earlier", "investigated") and each.id in places:
            first = told[places[each.id]]
            told[places[each.id]] = replace(
                first,
                summary=each.summary,
                last_good=each.last_good,
                first_bad=each.first_bad,
                investigation=each.investigation or first.investigation,
            )
            continue
        if each.change in OPENING:
            places[each.id] = len(told)
        told.append(each)
    return told


def _without_undone(news: Sequence[News]) -> list[News]:
    """A finding that went and came back before it was told is told once, as it stands now."""
    kept: list[News] = []
    last_change: dict[str | None, ChangeKind] = {}
    for each in news:
        if each.change == "reopened" and last_change.get(each.id) == "gone":
            is_untold = any(other.id == each.id and other.change == "new" for other in kept)
            kept = [other for other in kept if other.id != each.id]
            kept.append(replace(each, change="new", why=None) if is_untold else each)
        else:
            kept.append(each)
        last_change[each.id] = each.change
    return kept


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
