"""How large a regression is, in the units of its own kind."""

import math

from ...analysis.rules import local_totals
from ...db.metrics import METRICS, KernelFigures
from .observation import Observation
from .regression import Regression


def rises(regression: Regression, before: Observation, after: Observation) -> list[int]:
    """More is worse. Local memory has two, spills and stack. A build and launch bounds have none."""
    if regression.about_build or regression.kind == "launch bounds":
        return []
    if regression.kind == "local memory":
        stores, loads, stack = local_totals(before.kernel, after.kernel)
        return [stores.after + loads.after - stores.before - loads.before, stack.after - stack.before]
    if regression.kind == "advisory":
        return [len(after.advisories_beyond(before)) - len(before.advisories_beyond(after))]
    name = regression.rule.watched[0]
    old, new = (getattr(side.figures, name, None) or 0 for side in (before, after))
    return [(new - old) * (METRICS[name].worse if name in METRICS else 1)]


def greatest_rises(regression: Regression, after: Observation) -> list[float]:
    """The most that `rises` can give, whatever came before."""
    nothing = KernelFigures(advisory_codes="")._replace(**dict.fromkeys(METRICS, 0))
    metric = METRICS.get(regression.rule.watched[0])
    if metric and metric.worse < 0:
        return [math.inf]
    return [*rises(regression, Observation(status="ok", figures=nothing), after)]
