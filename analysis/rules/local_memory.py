"""Spills and stack. A kernel and its callees count together, so that inlining a function that spills is no change."""

import math
from typing import NamedTuple

from ...db.metrics import METRICS, KernelFigures
from .context import Context
from .verdicts import MAJOR, MINOR, NONE, Change, Severity, arrow

LOCAL_FIGURES = tuple(name for name, metric in METRICS.items() if metric.kind == "local memory")

_OWN_FIGURE = {"spill stores": "spill_stores", "spill loads": "spill_loads", "stack": "stack"}
"""By the label of a total, the kernel's own part of it."""

_LEFT_WHEN_GONE = 0.25
"""A frame that went away may leave a little, such as the 32 bytes of `sin`."""


class Total(NamedTuple):
    label: str
    before: int
    after: int


class LocalTotals(NamedTuple):
    stores: Total
    loads: Total
    stack: Total


def local_totals(before: KernelFigures, after: KernelFigures) -> LocalTotals:
    """Each side's totals, from the figures that both sides know."""
    unknown = {name: None for name in LOCAL_FIGURES if None in (getattr(before, name), getattr(after, name))}
    old, new = before._replace(**unknown), after._replace(**unknown)
    return LocalTotals(
        Total("spill stores", old.total_spill_stores or 0, new.total_spill_stores or 0),
        Total("spill loads", old.total_spill_loads or 0, new.total_spill_loads or 0),
        Total("stack", _stack(old, before), _stack(new, after)),
    )


def _stack(comparable: KernelFigures, whole: KernelFigures) -> int:
    """A linked kernel's `stack` already holds its callees', so adding theirs could overstate it."""
    return min(comparable.total_stack or 0, whole.total_stack or 0)


def local_severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    stores, loads, stack = totals = local_totals(before, after)
    more_traffic = stores.after + loads.after > stores.before + loads.before
    if _jumped(stack, context) or (more_traffic and (_jumped(stores, context) or _jumped(loads, context))):
        return MAJOR
    return MINOR if any(total.after > total.before for total in totals) else NONE


def _jumped(total: Total, context: Context) -> bool:
    growth = total.after - total.before
    if growth <= 0:
        return False
    return not total.before or growth >= max(total.before * context.local_growth, context.local_growth_bytes)


def went_away(before: KernelFigures, after: KernelFigures) -> bool:
    """Whether spills or stack are gone, and neither grew."""
    totals = local_totals(before, after)
    if any(total.after > total.before for total in totals):
        return False
    return any(total.before and total.after <= total.before * _LEFT_WHEN_GONE for total in totals)


def describe_local(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    stores, _, stack = totals = local_totals(before, after)
    changed = [total for total in totals if total.before != total.after]
    effects = []
    if stores.after and not stores.before:
        effects.append("first spills")
    elif stack.after and not stack.before:
        effects.append("first stack frame")
    if all(getattr(before, own) == getattr(after, own) for own in _OWN_FIGURE.values()):
        effects.append("in a function that it calls")
    most = max(abs(total.after - total.before) for total in changed)
    text = ", ".join(arrow(*total) for total in changed) + " bytes" + _without_callees(changed, before, after)
    return Change(text, tuple(effects), min(1, math.log2(1 + most) / 16))


def _without_callees(totals: list[Total], before: KernelFigures, after: KernelFigures) -> str:
    """Tables and plots show a kernel's own figures, so totals that differ from those name them too."""
    own = []
    for total in totals:
        old, new = getattr(before, _OWN_FIGURE[total.label]), getattr(after, _OWN_FIGURE[total.label])
        if old is None or new is None:
            return ""
        own.append(Total(total.label, old, new))
    if own == totals:
        return ""
    return f" with callees (its own: {', '.join(f'{each.before:,} -> {each.after:,}' for each in own)})"
