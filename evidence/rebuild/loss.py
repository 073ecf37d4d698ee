"""How large a regression is, in the units of its own kind."""

from ...analysis.rules.judge import BUILD_RULE
from .regression import Observation, Regression

_SPILLS = ("spill_stores", "spill_loads", "callee_spill_stores", "callee_spill_loads")


def amounts(regression: Regression, observation: Observation) -> tuple[int, ...]:
    """More is worse. Local memory has two, spills and stack; a build has none."""
    figures, column = observation.figures or {}, regression.rule.columns[0]
    if regression.rule is BUILD_RULE:
        return ()
    if regression.rule.kind == "local memory":
        frames = (figures.get("stack") or 0) + (figures.get("callee_stack") or 0)
        return sum(figures.get(name) or 0 for name in _SPILLS), figures.get("cumulative_stack") or frames
    value = figures.get(column) or 0
    return (len(value.splitlines()) if isinstance(value, str) else value,)


def rises(regression: Regression, before: Observation, after: Observation) -> list[int]:
    return [new - old for old, new in zip(amounts(regression, before), amounts(regression, after), strict=True)]
