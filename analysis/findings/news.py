"""Decides what is news, from how things stand and what was last recorded of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...db.changes import ChangeKind, Outcome, Recorded
from ...db.toolkits import StoredToolkit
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


def place_of(outcome: Outcome, toolkits: Mapping[int, StoredToolkit]) -> str:
    toolkit = toolkits[outcome.toolkit_id]
    return f"{toolkit.version} {toolkit.compiler} {outcome.arch}"


def unexplained_failures(outcomes: Sequence[Outcome], toolkits: Mapping[int, StoredToolkit]) -> list[Outcome]:
    """Failures that are no finding, because no earlier toolkit built that source: a broken edit, or a new case."""
    built, failures = set(), []
    for outcome in sorted(outcomes, key=lambda outcome: (toolkits[outcome.toolkit_id].order, outcome.arch)):
        lane = toolkits[outcome.toolkit_id].compiler, outcome.arch
        if outcome.status == "ok":
            built.add(lane)
        elif lane not in built:
            failures.append(outcome)
    return failures
