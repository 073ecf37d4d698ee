"""Whether smaller files still show the same regression."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from ..rebuild.drafts import NO_WARNINGS, build_draft
from ..rebuild.edits import Files
from ..rebuild.loss import greatest_rises, rises
from ..rebuild.observation import Observation
from ..rebuild.session import RebuildSession, Trial
from ..syntax.source import Program
from .hazards import silent_hazards, warned_hazards

SHARE_KEPT = 0.5
"""Of the original rise, the least that a reduced case must still show."""

_LEAST_PATIENCE = 30
_TIMES_SLOWER = 10
# k.cu(12): error: ...        ptxas $OUT/0/k.ptx, line 41; error   : ...
_PLACE = re.compile(r"^.*?(?:\(\d+\):|:\d+:\d+:|, line \d+;) *")
_UNSTABLE = re.compile(r"0x[0-9a-fA-F]+|\b\d+(?= bytes)|\bline \d+|_GLOBAL__N_\w+|_INTERNAL_?\w+|(?<!\w)/[^\s'\"]+")
# st.global.f32 [%rd4], %f1;
_STORE = re.compile(r"\s(?:st|atom|red|sust|wmma\.store)\.(?!\S*(?:local|param|shared))")

Sides = tuple[Observation, Observation]


class OutOfTime(Exception):
    """The budget ended a compile, which says nothing about the files."""


class Check:
    def __init__(self, session: RebuildSession, original: Files, deadline: float) -> None:
        self._session, self._deadline = session, deadline
        self._flags = session.regression.bad.recipe.flags_of_all_units
        self._good, self._bad = session.good, session.bad
        self._silent = silent_hazards(Program(original, self._flags))
        self._warned: dict[str, Counter[str]] = {}
        for side in (session.good, session.bad):
            quiet = set(NO_WARNINGS) & set(self._flags)
            heard = build_draft(session, side.toolkit, original, with_warnings=True) if quiet else side
            self._warned[side.toolkit.version] = warned_hazards(heard.compiled.result.log or "")
        usual = max(side.compiled.result.compile_seconds or 0 for side in (session.good, session.bad))
        self._patience = min(session.timeout, max(_LEAST_PATIENCE, usual * _TIMES_SLOWER))

    def __call__(self, files: Files) -> Sides | None:
        """Both sides' figures, if the files still show the regression. Raises OutOfTime."""
        if silent_hazards(Program(files, self._flags)) - self._silent:
            return None
        regression, was_good, was_bad = self._session.regression, self._good.observation, self._bad.observation
        bad = self._build(self._bad, files)
        if bad is None or not self._is_as_bad(bad):
            return None
        # A rise cannot be larger than the figure itself, so most lost regressions need only this one compile.
        if not self._are_large_enough(greatest_rises(regression, bad.observation)):
            return None
        good = self._build(self._good, files)
        if good is None or good.observation.status != "ok":
            return None
        now = good.observation, bad.observation
        same = regression.regressed(*now) and regression.severity(*now) >= regression.severity(was_good, was_bad)
        advised = bad.observation.advisories_beyond(good.observation) >= was_bad.advisories_beyond(was_good)
        return now if same and advised and self._are_large_enough(rises(regression, *now)) else None

    def _build(self, side: Trial, files: Files) -> Trial | None:
        timeout = min(self._patience, self._deadline - time.monotonic())
        if timeout <= 0:
            raise OutOfTime
        trial = build_draft(self._session, side.toolkit, files, timeout=timeout, with_warnings=True)
        if trial.observation.status == "timeout" and timeout < self._patience:
            raise OutOfTime
        return None if warned_hazards(trial.compiled.result.log or "") - self._warned[side.toolkit.version] else trial

    def _is_as_bad(self, trial: Trial) -> bool:
        now, was = trial.observation, self._bad.observation
        if now.figures is None or now.status != was.status:
            return False
        if was.symbol and _stores(self._bad) and not _stores(trial):
            # What a compiler leaves of a kernel with no effect is another matter than the one to report.
            return False
        if was.status == "ok":
            return not self._session.regression.about_build or now.figures == was.figures
        return _gist(now.reason) == _gist(was.reason) and _errors(trial) <= _errors(self._bad)

    def _are_large_enough(self, new_rises: Sequence[float]) -> bool:
        old_rises = rises(self._session.regression, self._good.observation, self._bad.observation)
        return all(new >= old * SHARE_KEPT for old, new in zip(old_rises, new_rises, strict=True) if old > 0)


def _gist(message: str | None) -> str:
    """An error without what any cut may change: its place, sizes and hashes."""
    return _UNSTABLE.sub("", _PLACE.sub("", message or ""))


def _stores(trial: Trial) -> bool:
    return any(_STORE.search(module.ptx or "") for module in trial.compiled.modules)


def _errors(trial: Trial) -> set[str]:
    return {_gist(each.message) for each in trial.compiled.result.figures.diagnostics if each.level == "error"}
