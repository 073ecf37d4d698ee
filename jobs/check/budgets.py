"""Holds figures to their budgets. Only what went over, or further over, is new."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...analysis.rules.judge import Context, occupancy_of
from ...common.text import percent

Figures = Mapping[str, Any]


class Overrun(NamedTuple):
    text: str
    new: bool


def _spills(figures: Figures, context: Context) -> int | None:
    own = figures["spill_stores"]
    return None if own is None else own + (figures["callee_spill_stores"] or 0)


def _stack(figures: Figures, context: Context) -> int | None:
    """Under recursion only the least that it takes is known."""
    if figures["cumulative_stack"] is not None or figures["stack"] is None:
        return figures["cumulative_stack"]
    return figures["stack"] + (figures["callee_stack"] or 0)


def _occupancy(figures: Figures, context: Context) -> float | None:
    fit = occupancy_of(figures, context)
    return fit and fit.occupancy


def _bytes(value: float) -> str:
    return f"{value:,} bytes"


_BUDGETED: dict[str, tuple[str, Callable[[Figures, Context], float | None], Callable[[float], str]]] = {
    "max_registers": ("registers", lambda figures, _: figures["registers"], str),
    "max_spills": ("spill stores", _spills, _bytes),
    "max_stack": ("stack", _stack, _bytes),
    "min_occupancy": ("occupancy", _occupancy, percent),
}


def kernel_overruns(
    limits: Mapping[str, float], before: Figures | None, after: Figures, context: Context
) -> Iterator[Overrun]:
    for name, limit in limits.items():
        label, measure, show = _BUDGETED[name]
        old, new = before and measure(before, as_launched(before, context)), measure(after, context)
        if new is None:
            yield Overrun(f"{label} unknown, so {name} cannot be checked", before is None or old is not None)
        elif overrun := _overrun(name, limit, label, show, old if before else None, new):
            yield overrun


def constants_overrun(limit: int | None, before: int | None, after: int) -> Overrun | None:
    return None if limit is None else _overrun("max_constant_memory", limit, "constant memory", _bytes, before, after)


def as_launched(figures: Figures, context: Context) -> Context:
    """With the launch that was declared when the figures were taken."""
    return context._replace(block_size=figures["block_size"], dynamic_smem=figures["dynamic_smem"] or 0)


def _overrun(name: str, limit: float, label: str, show: Callable[[float], str], old: Any, new: float) -> Overrun | None:
    worse, side = (-1, "under") if name.startswith("min") else (+1, "over")
    # As occupancy is printed: a budget of 66.7% admits two thirds.
    if (round(new, 3) - round(limit, 3)) * worse <= 0:
        return None
    was = "" if old in (None, new) else f" (was {show(old)})"
    text = f"{label} {show(new)}{was}, {side} the budget of {show(limit)}"
    return Overrun(text, old is None or (new - old) * worse > 0)
