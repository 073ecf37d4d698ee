"""How one figure of a kernel moves from toolkit to toolkit, and what the judge makes of each move."""

from ...db.metrics import METRICS, KernelFigures
from ..rules import Context, occupancy_of


def figure_of(figures: KernelFigures, metric: str, context: Context) -> float | None:
    """`metric` is a key of TITLES."""
    if metric in METRICS:
        return getattr(figures, metric)
    fit = occupancy_of(figures, context)
    return getattr(fit, metric) if fit else None
