"""What a build costs the machine that compiles it. These figures are noisy, so only a multiple counts."""

from collections.abc import Callable
from typing import NamedTuple

from ...db.metrics import CompileCost
from .context import Context
from .verdicts import MAJOR, NONE, Change, Rule, Severity

_TIMES = 3


class _Cost(NamedTuple):
    kind: str
    figure: str
    least_rise: float
    show: Callable[[float], str]
    unit: str

    def jumped(self, before: CompileCost, after: CompileCost) -> bool:
        old, new = getattr(before, self.figure), getattr(after, self.figure)
        return bool(old and new and new >= old * _TIMES and new - old >= self.least_rise)

    def severity(self, before: CompileCost, after: CompileCost, context: Context) -> Severity:
        return MAJOR if after.repeated_alone and self.jumped(before, after) else NONE

    def describe(self, before: CompileCost, after: CompileCost, context: Context) -> Change:
        old, new = getattr(before, self.figure), getattr(after, self.figure)
        times = max(old, new) / min(old, new)
        effect = f"{times:.1f} times as much" if new > old else f"{1 - 1 / times:.0%} less"
        return Change(f"{self.kind} {self.show(old)} -> {self.show(new)} {self.unit}", (effect,), 1 - 1 / times)


_COSTS = (
    _Cost("compile time", "cpu_seconds", 5, "{:,.1f}".format, "CPU seconds"),
    _Cost("compile memory", "peak_memory", 500e6, lambda size: f"{size / 1e6:,.0f}", "MB"),
)

COMPILE_RULES = tuple(
    Rule(cost.kind, (cost.figure,), cost.severity, cost.describe, ("repeated_alone",)) for cost in _COSTS
)


def needs_repeating(before: CompileCost, after: CompileCost) -> bool:
    """Whether the step would be a finding, if `after` cost the same with the machine to itself."""
    return not after.repeated_alone and any(cost.jumped(before, after) for cost in _COSTS)
