"""How large a regression is, in the units of its own kind."""

from ...analysis.rules.judge import BUILD_RULE
from .regression import Observation, Problem

_SPILLS = ("spill_stores", "spill_loads", "callee_spill_stores", "callee_spill_loads")


def amounts(problem: Problem, observation: Observation) -> tuple[int, ...]:
    """More is worse. Local memory has two, spills and stack; a build has none."""
    figures, column = observation.figures or {}, problem.rule.columns[0]
    if problem.rule is BUILD_RULE:
        return ()
    if problem.rule.kind == "local memory":
        frames = (figures.get("stack") or 0) + (figures.get("callee_stack") or 0)
        return sum(figures.get(name) or 0 for name in _SPILLS), figures.get("cumulative_stack") or frames
    value = figures.get(column) or 0
    return (len(value.splitlines()) if isinstance(value, str) else value,)


def rises(problem: Problem, before: Observation, after: Observation) -> list[int]:
    return [new - old for old, new in zip(amounts(problem, before), amounts(problem, after), strict=True)]
