"""What a finding's triage entries make of it today."""

from collections.abc import Sequence
from typing import NamedTuple

from ...db.triage import Entry
from .snapshots import Contexts, same_episode, worse_than
from .wording import FindingRow


class Standing(NamedTuple):
    state: str
    bug: str | None = None
    came_back: str | None = None
    """Why it is new again, although it was triaged."""
    decision: Entry | None = None
    """The last entry of this episode that set a state."""


def standing_of(finding: FindingRow, entries: Sequence[Entry], contexts: Contexts) -> Standing:
    """`entries` are oldest first."""
    of_episode = [entry for entry in entries if same_episode(entry.mark, finding)]
    bug = next((entry.bug for entry in reversed(of_episode) if entry.bug), None)
    decision = next((entry for entry in reversed(of_episode) if entry.state), None)
    if finding["status"] != "open":
        return Standing(finding["status"], bug, None, decision)
    if decision is None or decision.state is None:
        triaged = any(entry.state for entry in entries)
        return Standing("new", bug, "it was triaged in an earlier episode" if triaged else None)
    if decision.state == "accepted" and (how := worse_than(decision.mark, finding, contexts)):
        return Standing("new", bug, f"worse than was accepted: {how}", decision)
    return Standing(decision.state, bug, None, decision)
