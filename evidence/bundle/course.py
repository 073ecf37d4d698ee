"""How the finding went beyond its two builds: over the later toolkits, and on the other archs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ...analysis.rules import MINOR, judge_step
from ...common.versions import version_order
from ...db.finding_record import ArchDetail
from ..rebuild.loss import rises
from ..rebuild.regression import Regression
from .figures import Row, plotted


class Move(NamedTuple):
    """A change of one figure from one toolkit to the next."""

    figure: str
    version: str
    before: int
    after: int


def moves_of(regression: Regression, rows: Sequence[Row], figure: str) -> list[Move]:
    """From the good side on, under the finding's compiler and on its arch. `rows` are oldest first."""
    if regression.about_build:
        return []
    start = version_order(regression.good.toolkit.version)
    values = {
        row["version"]: value
        for row in rows
        if (row["arch"], row["compiler"]) == (regression.arch, regression.bad.toolkit.compiler)
        if version_order(row["version"]) >= start and (value := plotted(regression, row, figure)) is not None
        if row["status"] == "ok" or regression.about_module
    }
    steps = pairwise(values.items())
    return [Move(figure, version, before, after) for (_, before), (version, after) in steps if before != after]


def smaller_loss(regression: Regression, arch: ArchDetail) -> str | None:
    """How an arch that does not have the finding got worse all the same."""
    if arch.verdict != "unaffected" or arch.before is None:
        return None
    before, context = regression.as_recorded(arch.before), regression.context._replace(arch=arch.arch)
    for side in (arch.latest, arch.after):
        if side is None or side.compiler != arch.before.compiler:
            continue
        after = regression.as_recorded(side)
        step = judge_step(before.figures, after.figures, context)
        if step.loss(regression.kind) >= MINOR and (change := step.change(regression.kind)):
            return change.sentence(f" by {side.version}")
        if any(rise > 0 for rise in rises(regression, before, after)):
            return f"{regression.figure(before)} -> {regression.figure(after)} by {side.version}"
    return None
