"""Triage: the one way in for the command line, the dashboard and scripts."""

import re
from collections.abc import Iterable

from sqlalchemy import Connection

from ...common.errors import InputError, unknown
from ...db.database import Database, now
from ...db.finding_record import Finding
from ...db.findings import load_finding
from ...db.order import next_position
from ...db.triage import STATES, TriageEntry, add_entry, load_entries, set_triage_state
from .contexts import Contexts
from .snapshots import snapshot_of
from .triage_state import triage_state_of

LONGEST_NOTE = 10_000
LONGEST_AUTHOR = 200

# 5123456    #5123456    NVBug 5123456    https://developer.nvidia.com/bugs/5123456
_BUG = re.compile(r"(?:https?://\S*/|(?:nv)?bugs? ?)?#?(\d{1,12})/?", re.IGNORECASE | re.ASCII)
_SET_BY_DATA = ("fixed", "ended", "superseded")


def triage(
    database: Database,
    finding: str,
    state: str | None = None,
    *,
    bug: str | None = None,
    note: str | None = None,
    author: str | None = None,
    keep_state: bool = False,
) -> Finding:
    """Adds an entry to the finding's history, and returns the finding as it then stands.

    A bug number with no state means `reported`, unless `keep_state` is set. A note alone leaves the state as it is.
    The bug number `none` takes a wrong one away.
    """
    bug = _bug_number(bug)
    state = _checked_state(state) or ("reported" if bug and not keep_state else None)
    note, author = _limited("note", note, LONGEST_NOTE), _limited("name", author, LONGEST_AUTHOR)
    if not state and not note and bug is None:
        raise InputError(f"nothing to record. Give a note, a bug number, or a state: {', '.join(STATES)}.")
    with database.write() as connection:
        found = load_finding(connection, finding)
        if found.is_improvement:
            raise InputError(f"{found.id} is an improvement, and only regressions are triaged.")
        if state == "reported" and not (found.bug if bug is None else bug):
            raise InputError("`reported` needs NVIDIA's bug number, such as 5123456.")
        position = next_position(connection, found.id)
        add_entry(connection, TriageEntry(found.id, now(), state, bug, note, author, snapshot_of(found), position))
        restate(connection, found)
        return found


def restate(connection: Connection, finding: Finding) -> None:
    """Gives a stored finding the state that its entries call for."""
    _set_state(Contexts(connection), finding, load_entries(connection, finding.id).get(finding.id, []))
    set_triage_state(connection, finding.id, finding.state, finding.bug, finding.came_back)


def apply_triage(connection: Connection, found: Iterable[Finding]) -> None:
    """Gives findings that were just rebuilt, and are not stored yet, the state that their entries call for."""
    entries, contexts = load_entries(connection), Contexts(connection)
    for finding in found:
        if finding.id in entries:
            _set_state(contexts, finding, entries[finding.id])


def _set_state(contexts: Contexts, finding: Finding, entries: list[TriageEntry]) -> None:
    today = triage_state_of(finding, entries, contexts)
    finding.state, finding.bug, finding.came_back = today.state, today.bug, today.came_back


def _checked_state(given: str | None) -> str | None:
    state = (given or "").strip().lower()
    if state in _SET_BY_DATA:
        raise InputError(f"`{state}` is set by the figures, not by hand. Choose from: {', '.join(STATES)}.")
    if state and state not in STATES:
        raise unknown("state", state, STATES)
    return state or None


def _bug_number(given: str | None) -> str | None:
    if not given or not given.strip():
        return None
    if given.strip().lower() == "none":
        return ""
    if match := _BUG.fullmatch(given.strip()):
        return match[1]
    raise InputError(f"{given[:80]!r} is not a bug number. NVIDIA's are digits, as in 5123456.")


def _limited(what: str, text: str | None, longest: int) -> str | None:
    if text and len(text) > longest:
        raise InputError(f"the {what} has {len(text):,} characters, and the limit is {longest:,}.")
    return (text or "").encode(errors="replace").decode().strip() or None
