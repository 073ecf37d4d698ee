"""Compiles the candidates for a workaround."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...collector.toolkits import Toolkit
from ...common.text import counted
from ..rebuild.drafts import build_draft, files_of
from ..rebuild.edits import Edit, edited
from ..rebuild.session import RebuildSession, Trial
from ..rebuild.stored_build import same_toolkit
from .candidate import Candidate
from .judge import Assessment, judge, rank
from .model import Workaround, Workarounds
from .names import under_its_own_name
from .patches import unified_diff
from .plan import plan

MOST_TRIES = 64
MOST_SECONDS = 300

_LEAST_PATIENCE = 60
_TIMES_SLOWER = 10


def find_workarounds(
    session: RebuildSession,
    other_toolkits: Sequence[Toolkit],
    *,
    tries: int = MOST_TRIES,
    seconds: float = MOST_SECONDS,
) -> Workarounds:
    """No compile starts after `seconds`."""
    if not session.regression.regressed(session.good.observation, session.bad.observation):
        return Workarounds(notes=("The regression does not show here, so no workaround could be judged.",))
    deadline = time.monotonic() + seconds
    near, far, notes = plan(session, other_toolkits)
    everything = list(distinct([*near, *far]))
    chosen = everything if len(everything) <= tries else list(distinct(near))[:tries]
    session.notice(f"Trying {counted(len(chosen), 'workaround')}")

    def attempt(candidate: Candidate) -> Workaround | None:
        return _compiled(session, candidate) if time.monotonic() < deadline else None

    with session.threads() as pool:
        tried = [each for each in pool.map(attempt, chosen) if each]
    if untried := len(everything) - len(tried):
        limit = f"{seconds:g} s" if len(tried) < len(chosen) else f"{tries} tries"
        notes.append(
            f"Left untried by the limit of {limit}: {counted(untried, 'change')}, the farthest from the kernel."
        )
    tried.sort(key=lambda workaround: rank(session, workaround))
    return Workarounds(tried=tuple(tried), untried=untried, notes=tuple(notes), costs_complete=True)


def try_again(session: RebuildSession, workaround: Workaround) -> Trial:
    """Compiles a stored workaround. Raises WorkError if its toolkit cannot be had."""
    toolkit = same_toolkit(replace(session.regression.bad, toolkit=workaround.toolkit), session.downloading)
    return _build(session, toolkit, workaround.edits, workaround.flags)


def distinct(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    names: Counter[str] = Counter()
    by_change = {(each.edits, each.flags, each.name if each.toolkit else None): each for each in candidates}
    for each in by_change.values():
        names[each.name] += 1
        yield replace(each, name=f"{each.name}_{names[each.name]}") if names[each.name] > 1 else each


def _build(session: RebuildSession, toolkit: Toolkit, edits: Sequence[Edit], flags: Sequence[str]) -> Trial:
    if not edits:
        known = [side for side in (session.good, session.bad) if side.toolkit == toolkit and not flags]
        return known[0] if known else session.trial(toolkit, flags)
    # Unrolling a long loop in full can keep a compiler busy for an hour.
    usual = max(side.compiled.result.compile_seconds or 0 for side in (session.good, session.bad))
    timeout = min(session.timeout, max(_LEAST_PATIENCE, round(usual * _TIMES_SLOWER)))
    return build_draft(session, toolkit, edited(files_of(session), edits), flags, timeout=timeout)


def _compiled(session: RebuildSession, candidate: Candidate) -> Workaround:
    trial = build_candidate(session, candidate)
    return workaround_of(session, candidate, trial, judge(session, candidate.kind, trial, candidate.price))


def build_candidate(session: RebuildSession, candidate: Candidate) -> Trial:
    trial = _build(session, candidate.toolkit or session.bad.toolkit, candidate.edits, candidate.flags)
    return under_its_own_name(session, trial, candidate) if candidate.kind == "name" else trial


def workaround_of(session: RebuildSession, candidate: Candidate, trial: Trial, assessment: Assessment) -> Workaround:
    patch, folder = unified_diff(files_of(session), candidate.edits, session.regression.bad.recipe.directory)
    return Workaround(
        name=candidate.name,
        kind=candidate.kind,
        title=candidate.title,
        edits=candidate.edits,
        patch=patch,
        patch_folder=folder,
        flags=candidate.flags,
        toolkit=trial.toolkit.record,
        observation=trial.observation,
        **assessment._asdict(),
    )
