"""Judges the present builds against a baseline. Only what is new fails, and only what was compared passes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...analysis.rules.judge import (
    CONSTANTS_RULE,
    CRITICAL,
    KERNEL_RULES,
    MAJOR,
    MINOR,
    Context,
    Severity,
    judge_kernel,
    occupancy_of,
)
from ...common.text import listed
from ...config.budgets import Budgets, constant_limit, limits_of
from ...config.settings import CaseSettings
from ...db.metrics import METRICS
from ...db.records import LINKED
from .budgets import as_launched, constants_overrun, kernel_overruns
from .state import Built, Kernel, KernelAt, Place, State, pair_states, without_parameters

Outcome = Literal["regression", "known", "minor", "better", "added", "gone", "renamed"]
"""`known`: over its budget, and no worse than it was."""
Against = Literal["file", "commit", "toolkit"]

_NO_LOCAL_MEMORY = {name: 0 for name, metric in METRICS.items() if metric.kind == "local memory"}
_FAILURES = {"crashed": "the compiler crashes", "timeout": "the build times out"}


class Item(NamedTuple):
    place: Place
    module: str | None
    kernel: str | None
    outcome: Outcome
    kind: str
    text: str
    severity: Severity | None = None


class Policy(NamedTuple):
    """What one case is held to."""

    settings: CaseSettings
    budgets: tuple[Budgets, ...] = ()
    """The case's, then the project's."""


@dataclass
class Judgement:
    items: list[Item] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why it cannot pass, even with no regression."""
    notes: list[str] = field(default_factory=list)
    checked: list[tuple[Place, str, str]] = field(default_factory=list)
    """Each kernel that was judged, with its module."""
    compared: int = 0
    """How many of those the baseline has."""


class _Past:
    """What each present kernel was in the baseline and in the anchor."""

    def __init__(self, baseline: State, anchor: State, present: State, whole: bool) -> None:
        self._state, self._pairs = baseline, pair_states(baseline, present, whole)
        self.still_there: set[KernelAt] = set(self._pairs.values())
        self.baseline = {new: baseline[place].kernels[index] for new, (place, index) in self._pairs.items()}
        self.anchor = {new: anchor[p].kernels[index] for new, (p, index) in pair_states(anchor, present, whole).items()}

    def constants_of(self, at: KernelAt) -> int:
        """Of the module that the kernel was in."""
        return self._state[self._pairs[at][0]].constants.get(self.baseline[at].module, 0) if at in self._pairs else 0


@dataclass(frozen=True)
class Judge:
    policies: Mapping[str, Policy]
    against: Against
    strict: bool = False
    whole: bool = True
    """Whether every case of the project was built."""
    anchor: State = field(default_factory=dict)
    """A state that stays put, for a baseline that moves: a small step fails if it adds up to a large one from here."""

    def judge(self, baseline: State, present: State) -> Judgement:
        result, known_cases = Judgement(), {place.case for place in baseline}
        past = _Past(baseline, self.anchor, present, self.whole)
        problems: dict[str, list[Place]] = defaultdict(list)
        notes: dict[str, list[Place]] = defaultdict(list)
        for place, new in present.items():
            old = baseline.get(place)
            was_ok = old is not None and old.status == "ok"
            if new.provisional:
                problems[f"stopped by a limit, perhaps only under load ({new.reason}); run it again"].append(place)
            elif new.status == "unsupported":
                lost = was_ok and self.against != "toolkit"
                text = f"{'built in the baseline, and now ' * lost}unsupported ({new.reason})"
                (problems if lost else notes)[text].append(place)
            elif new.status != "ok":
                text = _FAILURES.get(new.status, "no longer builds" if was_ok else "does not build")
                result.items.append(Item(place, None, None, "regression", "build", f"{text}: {new.reason}", CRITICAL))
            elif was_ok or (place.case not in known_cases and self.against != "toolkit"):
                self._judge_build(place, old or Built(), new, past, result)
            else:
                text, blocks = self._why_no_baseline(old)
                (problems if blocks else notes)[text].append(place)
        result.problems += _by_cause(problems)
        result.notes += _by_cause(notes)
        if not result.compared and not result.problems and not any(item.kind == "build" for item in result.items):
            built = any(new.kernels for new in present.values())
            cause = "the baseline has no kernel in common with what was built" if built else "no build has a kernel"
            result.problems.append(f"nothing was compared: {cause}")
        return result

    def _why_no_baseline(self, old: Built | None) -> tuple[str, bool]:
        """With whether that keeps the check from passing."""
        if old is None:
            return "not in the baseline" + "; `ptxwatch check --accept` adds it" * (self.against == "file"), True
        excused = old.status == "unsupported" or (self.against == "toolkit" and not old.provisional)
        return f"not compared: the baseline's build is {old.status} ({old.reason})", not excused

    def _judge_build(self, place: Place, old: Built, new: Built, past: _Past, result: Judgement) -> None:
        gone = [kernel for index, kernel in enumerate(old.kernels) if (place, index) not in past.still_there]
        if gone and not new.kernels:
            result.items.append(Item(place, None, None, "regression", "build", "lost all its kernels", CRITICAL))
            return
        overloads = Counter((kernel.module, kernel.brief) for kernel in new.kernels)
        for index, kernel in enumerate(new.kernels):
            label = kernel.brief if kernel.brief and overloads[kernel.module, kernel.brief] == 1 else kernel.name
            before = past.baseline.get((place, index))
            found = self._judge_kernel(place, before, kernel, past.anchor.get((place, index)))
            result.items += [Item(place, kernel.module, label, *each) for each in found]
            result.checked.append((place, kernel.module, label))
            result.compared += before is not None
        result.items += [Item(place, k.module, without_parameters(k.name), "gone", "kernel", "gone") for k in gone]
        result.items += self._judge_constants(place, old, new, past)

    def _judge_kernel(
        self, place: Place, before: Kernel | None, kernel: Kernel, anchor: Kernel | None
    ) -> Iterator[tuple[Outcome, str, str, Severity | None]]:
        policy, new, brief = self.policies[place.case], kernel.figures, kernel.brief or kernel.name
        context = Context.of(policy.settings, brief, place.arch)
        # A new kernel is held to one like itself that has no local memory and no advisory.
        old = before.figures if before else {**new, **_NO_LOCAL_MEMORY, "advisory_codes": ""}
        if before is None:
            yield "added", "kernel", f"new, with {new['registers']} registers", None
        elif before[:2] != kernel[:2]:
            yield "renamed", "kernel", f"was {before.name} in {before.module}", None
        worse = judge_kernel(old, new, context)
        drift = {v.kind: v for v in judge_kernel(anchor.figures, new, context)} if anchor and worse else {}
        for kind, severity, change in worse:
            text = "new kernel: " * (before is None) + change.sentence()
            if severity == MINOR and kind in drift and drift[kind].severity >= MAJOR:
                severity = drift[kind].severity
                text += f"; in steps since the baseline file, {drift[kind].change.sentence()}"
            yield self._outcome(severity), kind, text, severity

        # Launch bounds and the declared launch can change too, and no rule about toolkits looks at that.
        fit, fitted = occupancy_of(new, context), before and occupancy_of(old, as_launched(old, context))
        is_news = (not fitted or fitted.warps) and not any(verdict.severity == CRITICAL for verdict in worse)
        if fit and not fit.warps and is_news:
            yield "regression", "launch", f"cannot launch {fit.block_size} threads: limited by {fit.limiter}", CRITICAL

        for rule in KERNEL_RULES if old != new else ():
            then, now = (tuple(side.get(column) for column in rule.columns) for side in (old, new))
            if rule.severity(now, then, context) and rule.kind not in (verdict.kind for verdict in worse):
                yield "better", rule.kind, rule.describe(then, now, context).text, None
        for text, is_new in kernel_overruns(limits_of(brief, *policy.budgets), before and old, new, context):
            yield ("regression", "budget", text, MAJOR) if is_new else ("known", "budget", text, None)

    def _judge_constants(self, place: Place, old: Built, new: Built, past: _Past) -> Iterator[Item]:
        policy = self.policies[place.case]
        context = Context.of(policy.settings, None, place.arch)
        for module, size in sorted(new.constants.items()):
            if (before := old.constants.get(module)) is None:
                # A module that was renamed is held to the one that its kernels came from, a new link to its parts.
                origins = (past.constants_of((place, i)) for i, k in enumerate(new.kernels) if k.module == module)
                before = sum(old.constants.values()) if module == LINKED else max(origins, default=0)
            if severity := CONSTANTS_RULE.severity((before,), (size,), context):
                text = CONSTANTS_RULE.describe((before,), (size,), context).sentence()
                yield Item(place, module, None, self._outcome(severity), CONSTANTS_RULE.kind, text, severity)
            if overrun := constants_overrun(constant_limit(*policy.budgets), before, size):
                outcome, weight = ("regression", MAJOR) if overrun.new else ("known", None)
                yield Item(place, module, None, outcome, "budget", overrun.text, weight)

    def _outcome(self, severity: Severity) -> Outcome:
        return "regression" if severity >= MAJOR or self.strict else "minor"


def places_text(places: list[Place]) -> str:
    cases, targets = listed(place.case for place in places), listed(place.target for place in places)
    return f"{cases} under {targets}"


def _by_cause(causes: Mapping[str, list[Place]]) -> list[str]:
    return [f"{places_text(places)}: {cause}" for cause, places in causes.items()]
