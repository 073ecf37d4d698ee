"""Holds figures to their budgets. Only what went over, or further over, is new."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ...analysis.rules import Context, occupancy_of
from ...common.text import percent
from ...db.metrics import KernelFigures
from .state import CheckedKernel


class Overrun(NamedTuple):
    text: str
    new: bool


class _Budgeted(NamedTuple):
    label: str
    show: Callable[[float], str]
    is_minimum: bool = False


def _bytes(value: float) -> str:
    return f"{value:,} bytes"


_BUDGETED = {
    "max_registers": _Budgeted("registers", str),
    "max_spills": _Budgeted("spill stores", _bytes),
    "max_stack": _Budgeted("stack", _bytes),
    "min_occupancy": _Budgeted("occupancy", percent, is_minimum=True),
    "max_constant_memory": _Budgeted("constant memory", _bytes),
    "compiler_constants": _Budgeted("compiler-made constants", _bytes),
}


def _amounts(figures: KernelFigures, context: Context) -> dict[str, float | None]:
    """By budget. What only its callees take says too little of a kernel to hold it to a limit."""
    fit = occupancy_of(figures, context)
    stack_is_known = figures.stack is not None or figures.cumulative_stack is not None
    return {
        "max_registers": figures.registers,
        "max_spills": None if figures.spill_stores is None else figures.total_spill_stores,
        "max_stack": figures.total_stack if stack_is_known else None,
        "min_occupancy": fit.occupancy if fit else None,
    }


def kernel_overruns(
    limits: Mapping[str, float], before: CheckedKernel | None, after: CheckedKernel, context: Context
) -> Iterator[Overrun]:
    if not limits:
        return
    old = _amounts(before.figures, before.launch.applied_to(context)) if before else {}
    new = _amounts(after.figures, context)
    for name, limit in limits.items():
        if (amount := new[name]) is None:
            was_unknown = before is not None and old[name] is None
            yield Overrun(f"{_BUDGETED[name].label} unknown, so {name} cannot be checked", new=not was_unknown)
        elif overrun := _overrun(name, limit, old.get(name), amount):
            yield overrun


def constants_overrun(limit: int | None, before: int, after: int) -> Overrun | None:
    return None if limit is None else _overrun("max_constant_memory", limit, before, after)


def compiler_constants_overrun(limit: int | None, before: CheckedKernel | None, after: CheckedKernel) -> Overrun | None:
    """They have the limit to themselves. A baseline that does not know them cannot show that they grew."""
    new = after.figures.compiler_constants
    if limit is None or new is None:
        return None
    old = before and before.figures.compiler_constants
    return _overrun("compiler_constants", limit, new if before and old is None else old, new)


def _overrun(name: str, limit: float, old: float | None, new: float) -> Overrun | None:
    label, show, is_minimum = _BUDGETED[name]

    def is_worse(amount: float, than: float) -> bool:
        return amount < than if is_minimum else amount > than

    # As occupancy is printed: a budget of 66.7% admits two thirds.
    if not is_worse(round(new, 3), round(limit, 3)):
        return None
    was = "" if old is None or old == new else f" (was {show(old)})"
    text = f"{label} {show(new)}{was}, {'under' if is_minimum else 'over'} the budget of {show(limit)}"
    return Overrun(text, new=old is None or is_worse(new, old))
