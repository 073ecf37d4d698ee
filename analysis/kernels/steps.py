"""How one figure of a kernel moves from toolkit to toolkit, and what the judge makes of each move."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple, cast

from sqlalchemy import Connection

from ...db.builds import StoredBuild
from ...db.measurements import load_history_figures
from ...db.metrics import METRICS, KernelFigures, kinds_of, worse_direction
from ...db.toolkits import StoredToolkit
from ..findings.lanes import Point, lanes_of
from ..rules import MAJOR, Context, judge_step, occupancy_of


class FigureStep(NamedTuple):
    since: StoredToolkit
    was: float
    direction: Literal["worse", "better", "neither"]
    """Neither if the step as a whole does not count it, as when registers fell because the kernel spills."""
    serious: bool


def figure_of(figures: KernelFigures, metric: str, context: Context) -> float | None:
    """`metric` is a key of TITLES."""
    if metric in METRICS:
        return getattr(figures, metric)
    fit = occupancy_of(figures, context)
    return getattr(fit, metric) if fit else None


def load_points(connection: Connection, history: str, builds: Sequence[StoredBuild]) -> list[Point]:
    """A point for each of the builds that holds the kernel."""
    measured = load_history_figures(connection, history, (build.id for build in builds))
    points = []
    for build in builds:
        if build.id in measured:
            _, producer, figures = measured[build.id]
            points.append(Point(build, figures, producer))
    return points


def points_before(points: Sequence[Point], build_id: int) -> list[Point]:
    """Those that the build follows, the nearest first."""
    for lane in lanes_of(points):
        for place, point in enumerate(lane.points):
            if point.build.id == build_id:
                return list(reversed(lane.points[:place]))
    return []


def figures_at(point: Point) -> KernelFigures:
    return cast(KernelFigures, point.figures)


def figure_steps(points: Sequence[Point], metric: str, context: Context) -> dict[int, FigureStep]:
    """By build, where the figure changed. `points` are of one arch and revision, in toolkit order.

    A build can follow two toolkits of one version, and then gets the worse of its two steps.
    """
    values = {point.build.id: figure_of(figures_at(point), metric, context) for point in points}
    steps: dict[int, FigureStep] = {}
    for lane in lanes_of([point for point in points if values[point.build.id] is not None]):
        for before, after in pairwise(lane.points):
            was, value = values[before.build.id], values[after.build.id]
            if was is not None and value is not None and was != value:
                step = _judged(before, after, was, value, metric, context)
                steps[after.build.id] = max(steps.get(after.build.id, step), step, key=_badness)
    return steps


def _judged(before: Point, after: Point, was: float, value: float, metric: str, context: Context) -> FigureStep:
    step = judge_step(before.figures, after.figures, context)
    moved_for_worse = (value - was) * worse_direction(metric) > 0
    severity = max(map(step.loss if moved_for_worse else step.gain, kinds_of(metric)))
    if not severity:
        return FigureStep(before.build.toolkit, was, "neither", False)
    return FigureStep(before.build.toolkit, was, "worse" if moved_for_worse else "better", severity >= MAJOR)


def _badness(step: FigureStep) -> tuple[bool, bool]:
    return step.direction == "worse", step.serious
