"""Judges the present builds against a baseline. Only what is new fails, and only what was compared passes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...analysis.rules import CRITICAL, MAJOR, MINOR, Context, Severity, Step, judge_launch, judge_step
from ...analysis.rules.local_memory import LOCAL_FIGURES
from ...analysis.rules.pairing import is_rewritten, without_parameters
from ...common.text import listed
from ...config.budgets import Budgets, constant_limit, limits_of
from ...config.settings import CaseSettings
from ...db.kernel_times import SeenLaunch
from ...db.metrics import BuildOutcome, ModuleFigures
from ...db.records import LINKED
from .budgets import Overrun, compiler_constants_overrun, constants_overrun, kernel_overruns
from .origins import KernelAt, find_origins
from .state import BuildKey, CheckedBuild, State

CheckOutcome = Literal["regression", "known", "minor", "better", "leaner", "added", "gone", "renamed"]
"""`known`: over its budget, and no worse than it was. `leaner`: fewer registers, with no gain in occupancy."""
Against = Literal["file", "commit", "toolkit"]


class Item(NamedTuple):
    build: BuildKey
    module: str | None
    kernel: str | None
    outcome: CheckOutcome
    kind: str
    text: str
    severity: Severity | None = None


class _Remark(NamedTuple):
    """An item without its subject."""

    outcome: CheckOutcome
    kind: str
    text: str
    severity: Severity | None = None


class Policy(NamedTuple):
    """What one case is held to."""

    settings: CaseSettings
    budgets: tuple[Budgets, ...] = ()
    """The case's, then the project's."""
    seen: Mapping[str, SeenLaunch] = {}
    """By a kernel's brief name, how a replay saw it launched."""


@dataclass
class Judgement:
    items: list[Item] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why it cannot pass, even with no regression."""
    notes: list[str] = field(default_factory=list)
    checked: list[tuple[BuildKey, str, str]] = field(default_factory=list)
    """Each kernel that was judged, with its module."""
    compared: int = 0
    """How many of those the baseline has."""


class _Past(NamedTuple):
    baseline: State
    origins: Mapping[KernelAt, KernelAt]
    """What each present kernel was in the baseline."""
    still_there: set[KernelAt]
    anchors: Mapping[KernelAt, KernelAt]


@dataclass(frozen=True)
class Gate:
    """Turns the judge's verdicts into what passes and what fails."""

    policies: Mapping[str, Policy]
    against: Against
    strict: bool = False
    whole: bool = True
    """Whether every case of the project was built."""
    anchor: State = field(default_factory=dict)
    """A state that stays put, for a baseline that moves: a small step fails if it adds up to a large one from here."""

    @property
    def edited(self) -> bool:
        return self.against != "toolkit"

    def judge(self, baseline: State, present: State) -> Judgement:
        result, known_cases = Judgement(), {key.case for key in baseline}
        origins = find_origins(baseline, present, edited=self.edited, whole=self.whole)
        anchors = find_origins(self.anchor, present, edited=self.edited, whole=self.whole)
        past = _Past(baseline, origins, set(origins.values()), anchors)
        problems: dict[str, list[BuildKey]] = defaultdict(list)
        notes: dict[str, list[BuildKey]] = defaultdict(list)
        for key, new in present.items():
            old = baseline.get(key)
            was_ok = old is not None and old.status == "ok"
            if old and old.host_compiler and new.host_compiler and old.host_compiler != new.host_compiler:
                hosts = f"{old.host_compiler} -> {new.host_compiler}"
                notes[f"the host compiler is not the baseline's ({hosts}), and can change the figures"].append(key)
            if new.provisional:
                problems[f"stopped by a limit, perhaps only under load ({new.reason}); run it again"].append(key)
            elif new.status == "unsupported" and was_ok and self.edited:
                problems[f"built in the baseline, and now unsupported ({new.reason})"].append(key)
            elif new.status == "unsupported":
                notes[f"unsupported ({new.reason})"].append(key)
            elif new.status != "ok" and not was_ok and not self.edited:
                notes[f"builds under neither toolkit ({new.reason})"].append(key)
            elif new.status == "failed" and not was_ok:
                result.items.append(
                    Item(key, None, None, "regression", "build", f"does not build: {new.reason}", CRITICAL)
                )
            elif new.status != "ok":
                result.items += self._broken(key, new)
            elif was_ok or (self.edited and key.case not in known_cases):
                self._judge_build(key, old or CheckedBuild(), new, past, result)
            elif old is None:
                remedy = "; `ptxwatch check --accept` adds it" if self.against == "file" else ""
                problems[f"not in the baseline{remedy}"].append(key)
            else:
                excused = old.status == "unsupported" or not (self.edited or old.provisional)
                causes = notes if excused else problems
                causes[f"not compared: the baseline's build is {old.status} ({old.reason})"].append(key)
        result.problems += _by_cause(problems)
        result.notes += _by_cause(notes)
        if not result.compared and not result.problems and not any(item.kind == "build" for item in result.items):
            built = any(new.kernels for new in present.values())
            cause = "the baseline has no kernel in common with what was built" if built else "no build has a kernel"
            result.problems.append(f"nothing was compared: {cause}")
        return result

    def _context(self, key: BuildKey, kernel: str | None = None) -> Context:
        policy = self.policies[key.case]
        return Context.of(policy.settings, kernel, key.arch, edited=self.edited, seen=policy.seen.get(kernel or ""))

    def _broken(self, key: BuildKey, new: CheckedBuild) -> list[Item]:
        step = judge_step(BuildOutcome(), BuildOutcome(new.status, False, new.reason), self._context(key))
        return [Item(key, None, None, *remark) for remark in self._losses(step)]

    def _judge_build(self, key: BuildKey, old: CheckedBuild, new: CheckedBuild, past: _Past, result: Judgement) -> None:
        gone = [kernel for kernel in old.kernels if KernelAt(key, kernel) not in past.still_there]
        if gone and not new.kernels:
            result.items += self._broken(key, new)
            return
        overloads = Counter((kernel.module, kernel.brief) for kernel in new.kernels)
        for kernel in new.kernels:
            at = KernelAt(key, kernel)
            label = kernel.brief if kernel.brief and overloads[kernel.module, kernel.brief] == 1 else kernel.name
            result.items += [Item(key, kernel.module, label, *remark) for remark in self._judge_kernel(at, past)]
            result.checked.append((key, kernel.module, label))
            if at in past.origins:
                result.compared += 1
        result.items += [Item(key, k.module, without_parameters(k.name), "gone", "kernel", "gone") for k in gone]
        for module, size in sorted(new.constants.items()):
            before = old.constants[module] if module in old.constants else _former_constants(key, module, new, past)
            result.items += [Item(key, module, None, *remark) for remark in self._judge_constants(key, before, size)]

    def _judge_kernel(self, at: KernelAt, past: _Past) -> Iterator[_Remark]:
        kernel, brief = at.kernel, at.kernel.brief or at.kernel.name
        context = self._context(at.build, brief)
        before = past.origins[at].kernel if at in past.origins else None
        if before is None:
            registers = kernel.figures.registers
            yield _Remark("added", "kernel", "new" if registers is None else f"new, with {registers} registers")
            # A new kernel is held to one like itself that has no local memory, literals or advisory.
            clean = kernel.figures._replace(**dict.fromkeys(LOCAL_FIGURES, 0), compiler_constants=0, advisory_codes="")
            step = judge_step(clean, kernel.figures, context)
            if self.edited:  # A kernel that a toolkit's library brings is not the user's to mend.
                yield from (loss._replace(text=f"new kernel: {loss.text}") for loss in self._losses(step))
        else:
            if (before.module, before.name) != (kernel.module, kernel.name):
                yield _Remark("renamed", "kernel", f"was {before.name} in {before.module}")
            rewritten = is_rewritten(before.family, kernel.family)
            step = judge_step(before.figures, kernel.figures, context._replace(rewritten=rewritten))
            anchor = past.anchors.get(at)
            yield from self._losses(step, anchor and judge_step(anchor.kernel.figures, kernel.figures, context))
            yield from _gains(step)
        policy = self.policies[at.build.case]
        # Whatever was edited, a library launches its own kernels.
        refusal = judge_launch(kernel.figures, Context.of(policy.settings, brief, at.build.arch))
        if refusal and step.loss() != CRITICAL:
            outcome = "known" if before and not self.edited else "regression"
            yield _Remark(outcome, refusal.kind, refusal.change.sentence(), refusal.severity)
        # A budget must mean the same on a machine that has seen no replay.
        declared = Context.of(policy.settings, brief, at.build.arch, edited=self.edited)
        yield from map(_over_budget, kernel_overruns(limits_of(brief, *policy.budgets), before, kernel, declared))
        if overrun := compiler_constants_overrun(constant_limit(*policy.budgets), before, kernel):
            yield _over_budget(overrun)

    def _judge_constants(self, key: BuildKey, before: int, after: int) -> Iterator[_Remark]:
        yield from self._losses(judge_step(ModuleFigures(before), ModuleFigures(after), self._context(key)))
        if overrun := constants_overrun(constant_limit(*self.policies[key.case].budgets), before, after):
            yield _over_budget(overrun)

    def _losses(self, step: Step, since_anchor: Step | None = None) -> Iterator[_Remark]:
        """Sizes are left out, since they change with every edit."""
        drifts = {verdict.kind: verdict for verdict in since_anchor.losses} if since_anchor else {}
        for verdict in step.losses:
            if not verdict.is_cost:
                continue
            severity, text, drift = verdict.severity, verdict.change.sentence(), drifts.get(verdict.kind)
            if severity == MINOR and drift and drift.severity >= MAJOR:
                severity = drift.severity
                text += f"; in steps since the baseline file, {drift.change.sentence()}"
            yield _Remark("regression" if severity >= MAJOR or self.strict else "minor", verdict.kind, text, severity)


def _gains(step: Step) -> Iterator[_Remark]:
    """Those that no loss has told already, as that of a trade does."""
    told = {loss.change for loss in step.losses}
    for gain in step.gains:
        if gain.is_cost and gain.change not in told:
            yield _Remark("better", gain.kind, gain.change.text)
        elif gain.kind == "registers":
            yield _Remark("leaner", gain.kind, gain.change.text)


def _over_budget(overrun: Overrun) -> _Remark:
    if overrun.new:
        return _Remark("regression", "budget", overrun.text, MAJOR)
    return _Remark("known", "budget", overrun.text)


def _former_constants(key: BuildKey, module: str, new: CheckedBuild, past: _Past) -> int:
    """A new link is held to its parts, and a module that was renamed to the one that its kernels came from."""
    if module == LINKED:
        return sum(past.baseline.get(key, CheckedBuild()).constants.values())
    origins = [past.origins.get(KernelAt(key, kernel)) for kernel in new.kernels if kernel.module == module]
    return max((past.baseline[at.build].constants.get(at.kernel.module, 0) for at in origins if at), default=0)


def builds_text(keys: list[BuildKey]) -> str:
    return f"{listed(key.case for key in keys)} under {listed(key.target for key in keys)}"


def _by_cause(causes: Mapping[str, list[BuildKey]]) -> list[str]:
    return [f"{builds_text(keys)}: {cause}" for cause, keys in causes.items()]
