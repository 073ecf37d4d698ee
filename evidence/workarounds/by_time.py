"""Compiles the changes that may undo a slowdown. No figure tells which does, so a replay judges them."""

import time
from typing import NamedTuple

from ...common.text import counted
from ..rebuild.session import RebuildSession, Trial
from .candidate import Candidate
from .costs import costs_of
from .judge import Assessment, price_of
from .model import Workaround
from .plan import plan
from .search import MOST_SECONDS, build_candidate, distinct, workaround_of

MOST_TIMED = 24


class CompiledWorkaround(NamedTuple):
    workaround: Workaround
    trial: Trial
    has_major_cost: bool


class CompiledWorkarounds(NamedTuple):
    tried: list[CompiledWorkaround]
    untried: int
    notes: list[str]


def compile_workarounds(session: RebuildSession) -> CompiledWorkarounds:
    """Other toolkits are in the replay anyway. A renamed kernel would not be the one that the program launches."""
    deadline = time.monotonic() + MOST_SECONDS
    near, _, notes = plan(session, ())
    everything = list(distinct([each for each in near if each.kind not in ("toolkit", "name")]))
    session.notice(f"Compiling {counted(len(everything[:MOST_TIMED]), 'workaround')}")

    def attempt(candidate: Candidate) -> CompiledWorkaround | None:
        return _compiled(session, candidate) if time.monotonic() < deadline else None

    with session.threads() as pool:
        tried = [each for each in pool.map(attempt, everything[:MOST_TIMED]) if each]
    if untried := len(everything) - len(tried):
        notes.append(f"Left untried by the limits of {MOST_TIMED} tries and {MOST_SECONDS} s: {untried:,}.")
    return CompiledWorkarounds(tried, untried, notes)


def _compiled(session: RebuildSession, candidate: Candidate) -> CompiledWorkaround:
    trial = build_candidate(session, candidate)
    costs = costs_of(session, candidate.kind, trial, timed=True) if trial.observation.figures else []
    texts = [cost.text for cost in costs]
    # That a rolled loop may be slower is what the replay measures.
    if candidate.kind != "unroll" and (price := price_of(candidate.kind, candidate.price)):
        texts.append(price)
    workaround = workaround_of(session, candidate, trial, Assessment("fails", "it was not timed", costs=tuple(texts)))
    return CompiledWorkaround(workaround, trial, any(cost.is_major for cost in costs))
