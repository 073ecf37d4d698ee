"""What a finding's triage entries make of it today."""

from collections.abc import Sequence
from typing import NamedTuple

from ...db.finding_record import Finding
from ...db.triage import TriageEntry
from .contexts import Contexts
from .snapshots import same_episode, worse_than


class TriageState(NamedTuple):
    state: str
    bug: str | None = None
    came_back: str | None = None
    """Why it is new again, although it was triaged."""
    decision: TriageEntry | None = None
    """The last entry of this episode that set a state."""


def triage_state_of(finding: Finding, entries: Sequence[TriageEntry], contexts: Contexts) -> TriageState:
    """`entries` are oldest first."""
    of_episode = [entry for entry in entries if same_episode(entry.snapshot, finding)]
    bug = next((entry.bug for entry in reversed(of_episode) if entry.bug is not None), None) or None
    decision = next((entry for entry in reversed(of_episode) if entry.state), None)
    if finding.status != "open":
        return TriageState(finding.status, bug, decision=decision)
    if decision is None or decision.state is None:
        triaged = any(entry.state for entry in entries)
        return TriageState("new", bug, "it was triaged in an earlier episode" if triaged else None)
    if decision.state == "accepted" and (how := worse_than(decision.snapshot, finding, contexts)):
        return TriageState("new", bug, f"worse than was accepted: {how}", decision)
    return TriageState(decision.state, bug, decision=decision)
