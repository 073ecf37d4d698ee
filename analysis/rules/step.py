"""The one function that judges a step. Every surface gets its verdicts here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Literal

from ...db.metrics import METRICS, BuildOutcome, CompileCost, KernelFigures, Metric, ModuleFigures, RunFigures
from .advisories import advisory_severity, describe_advisories
from .compile_cost import COMPILE_RULES
from .compiler_constants import compiler_constants_severity, describe_compiler_constants
from .context import Context
from .launch import LAUNCH, LAUNCH_RULE
from .local_memory import LOCAL_FIGURES, describe_local, local_severity, went_away
from .resources import (
    BOUNDS,
    RESOURCES,
    bounds_severity,
    describe_bounds,
    describe_resource,
    frees_warps,
    resource_severity,
)
from .run_time import RUN_RULES
from .verdicts import CRITICAL, MAJOR, MINOR, NONE, Change, Rule, Severity, Verdict, arrow
from .whole_build import build_severity, constants_severity, describe_build, describe_constants

Figures = KernelFigures | ModuleFigures | BuildOutcome | CompileCost | RunFigures
Outcome = Literal["hurt", "helped", "mixed", "size only", "same"]

_LAUNCH = (*RESOURCES, *BOUNDS, "from_log")


def _resource_rule(name: str, also_reads: tuple[str, ...] = ()) -> Rule[KernelFigures]:
    others = tuple(other for other in _LAUNCH if other != name)
    severity, describe = partial(resource_severity, name), partial(describe_resource, name)
    return Rule(METRICS[name].kind, (name,), severity, describe, others + also_reads)


def _plain_rule(metric: Metric) -> Rule[KernelFigures]:
    """For a metric with no known consequence."""

    def severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
        old, new = getattr(before, metric.name), getattr(after, metric.name)
        return MINOR if old is not None and new is not None and (new - old) * metric.worse > 0 else NONE

    def describe(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
        old, new = getattr(before, metric.name), getattr(after, metric.name)
        return Change(arrow(metric.label, old, new, metric.unit), size=abs(new - old) / max(old, new, 1) / 10)

    return Rule(metric.kind or metric.label, (metric.name,), severity, describe, is_cost=metric.judged == "as a cost")


_OWN_RULES = (
    _resource_rule("registers", LOCAL_FIGURES),
    _resource_rule("smem"),
    _resource_rule("barriers"),
    Rule("launch bounds", BOUNDS, bounds_severity, describe_bounds),
    Rule("local memory", LOCAL_FIGURES, local_severity, describe_local, _LAUNCH),
    Rule("advisory", ("advisory_codes",), advisory_severity, describe_advisories),
    Rule("compiler constants", ("compiler_constants",), compiler_constants_severity, describe_compiler_constants),
)
_WITHOUT_A_RULE = [
    metric
    for metric in METRICS.values()
    if metric.judged != "never" and not any(metric.name in rule.watched for rule in _OWN_RULES)
]

RULES: Mapping[type[Figures], tuple[Rule[Any], ...]] = {
    KernelFigures: (*_OWN_RULES, *map(_plain_rule, _WITHOUT_A_RULE)),
    ModuleFigures: (Rule("constant memory", ("constant_bytes",), constants_severity, describe_constants),),
    BuildOutcome: (Rule("build", ("status", "has_kernels"), build_severity, describe_build, ("reason",)),),
    CompileCost: COMPILE_RULES,
    RunFigures: RUN_RULES,
}
"""By the record that they judge."""

KINDS = (*dict.fromkeys(rule.kind for rules in RULES.values() for rule in rules), LAUNCH)


def rule_of(kind: str, of_kernel: bool) -> tuple[type[Figures], Rule[Any]]:
    """The record and the rule behind a finding. Both a kernel and a module have constant memory."""
    if kind == LAUNCH:
        return KernelFigures, LAUNCH_RULE
    records = [KernelFigures, RunFigures] if of_kernel else [ModuleFigures, BuildOutcome, CompileCost]
    return next((record, rule) for record in records for rule in RULES[record] if rule.kind == kind)


@dataclass(frozen=True)
class Step:
    """What got worse and what got better, each with the worst first."""

    losses: tuple[Verdict, ...]
    gains: tuple[Verdict, ...]

    def loss(self, kind: str | None = None) -> Severity:
        """Of one kind, or else the worst among the costs."""
        return _severity(self.losses, kind)

    def gain(self, kind: str | None = None) -> Severity:
        return _severity(self.gains, kind)

    def change(self, kind: str) -> Change | None:
        return next((verdict.change for verdict in self.losses + self.gains if verdict.kind == kind), None)

    @cached_property
    def outcome(self) -> Outcome:
        """A major loss is a loss, whatever was gained beside it."""
        loss, gain = self.loss(), self.gain()
        if loss >= MAJOR or loss > gain:
            return "hurt"
        if gain > loss:
            return "helped"
        if loss:
            return "mixed"
        return "size only" if self.losses or self.gains else "same"

    @cached_property
    def lead(self) -> Verdict | None:
        """The verdict that decides the outcome."""
        return next(iter(self._in_order()), None)

    def sentence(self) -> str:
        """All that changed, with what decides the outcome first."""
        return "; ".join(dict.fromkeys(verdict.change.sentence() for verdict in self._in_order()))

    def _in_order(self) -> list[Verdict]:
        verdicts = self.gains + self.losses if self.outcome == "helped" else self.losses + self.gains
        return sorted(verdicts, key=lambda verdict: not verdict.is_cost)


def _severity(verdicts: Iterable[Verdict], kind: str | None) -> Severity:
    for verdict in verdicts:
        if verdict.kind == kind or (kind is None and verdict.is_cost):
            return verdict.severity
    return NONE


@lru_cache(maxsize=2**15, typed=True)
def judge_step(before: Figures, after: Figures, context: Context) -> Step:
    """Both sides are the same kind of record."""
    losses: dict[str, Verdict] = {}
    gains: dict[str, Verdict] = {}
    moved = {name for name, old, new in zip(before._fields, before, after, strict=True) if old != new}
    for rule in RULES[type(before)]:
        if moved.isdisjoint(rule.watched):
            continue
        loss, gain = rule.severity(before, after, context), rule.severity(after, before, context)
        if loss:
            losses[rule.kind] = Verdict(rule.kind, loss, rule.describe(before, after, context), rule.is_cost)
        if gain:
            gains[rule.kind] = Verdict(rule.kind, gain, rule.describe(before, after, context), rule.is_cost)
    if isinstance(before, KernelFigures) and isinstance(after, KernelFigures):
        if "local memory" in losses:
            gains.pop("registers", None)
        elif "registers" in losses and went_away(before, after):
            losses["registers"], gains["local memory"] = _as_a_trade(losses["registers"], gains["local memory"])
        if "registers" in gains and gains["registers"].severity == MINOR and not frees_warps(before, after, context):
            # They may as well have gone with the unrolling of a loop, so they count as a size does.
            gains["registers"] = gains["registers"]._replace(is_cost=False)
    return Step(_worst_first(losses.values()), _worst_first(gains.values()))


def _as_a_trade(registers: Verdict, local: Verdict) -> tuple[Verdict, Verdict]:
    """Registers rose while spills or stack went away. Only a run can tell which is better, if it still launches."""
    both = registers.change._replace(text=f"{registers.change.text}, in trade for {local.change.text}")
    loss = CRITICAL if registers.severity == CRITICAL else MINOR
    gain = MINOR if registers.severity >= MAJOR else local.severity
    return registers._replace(severity=loss, change=both), local._replace(severity=gain, change=both)


def _worst_first(verdicts: Iterable[Verdict]) -> tuple[Verdict, ...]:
    return tuple(sorted(verdicts, key=lambda verdict: verdict.weight, reverse=True))


def judge_modules(
    before: Mapping[str, ModuleFigures], after: Mapping[str, ModuleFigures], context: Context
) -> dict[str, Step]:
    """Each module that both builds have, and that changed. Every one has the limit to itself."""
    changed = [name for name in after if name in before and before[name] != after[name]]
    return {name: judge_step(before[name], after[name], context) for name in changed}
