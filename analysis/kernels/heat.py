"""Kernels by toolkit for one arch and metric, with each step judged by the rules that make findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import Connection, Row

from ...common.versions import version_order
from ...db.builds import StoredBuild, load_builds
from ...db.finding_record import RegressedArch
from ...db.metrics import kinds_of
from ...db.schema import builds
from ...db.toolkits import load_toolkits
from ..findings.contexts import Contexts
from ..findings.lanes import Point, lanes_of
from ..rules import Context
from .overview_queries import heat_rows, serious_sides
from .steps import FigureStep, figure_of, figure_steps, figures_at, load_points


@dataclass(frozen=True)
class HeatCell:
    build: int
    status: str
    reason: str | None
    held: bool
    """Whether the build holds the kernel."""
    value: float | None
    step: FigureStep | None
    regressed: bool
    """Whether it lies between the first and the last bad toolkit of the row's finding."""


@dataclass(frozen=True)
class HeatRow:
    case: str
    variant: str
    kernel: str
    history: str
    finding: str | None
    """Its worst, if that is major or critical."""
    cells: Mapping[int, HeatCell]
    """By toolkit."""


def heat_map(
    connection: Connection, arch: str, metric: str, words: str = "", offset: int = 0, limit: int | None = None
) -> tuple[int, Iterator[HeatRow]]:
    """How many kernels have `words` in their names, and a page of them, worst first. `metric` is a key of TITLES.

    A page past the end has no rows, and a count of 0.
    """
    found = heat_rows(connection, arch, kinds_of(metric), words, offset, limit)
    toolkits, contexts = load_toolkits(connection), Contexts(connection)

    @lru_cache(maxsize=256)
    def builds_of(revision_id: int) -> list[StoredBuild]:
        return load_builds(connection, toolkits, builds.c.revision_id == revision_id, builds.c.arch == arch)

    def row_of(kernel: Row) -> HeatRow:
        stored = builds_of(kernel.revision_id)
        points = load_points(connection, kernel.history, stored)
        regression = serious_sides(connection, kernel.finding, arch) if kernel.finding else None
        cells = _cells(stored, points, metric, contexts.of(kernel.case_id, kernel.history, arch), regression)
        finding = kernel.finding if regression else None
        return HeatRow(kernel.name, kernel.variant, kernel.label, kernel.history, finding, cells)

    return found[0].total if found else 0, map(row_of, found)


def _cells(
    stored: Sequence[StoredBuild],
    points: Sequence[Point],
    metric: str,
    context: Context,
    regression: RegressedArch | None,
) -> dict[int, HeatCell]:
    values = {point.build.id: figure_of(figures_at(point), metric, context) for point in points}
    steps = figure_steps(points, metric, context)
    bad_builds = _bad_builds(regression, points) if regression else set()
    # Several small steps can add up to a finding, which begins at the last of them.
    first_bad = regression.after.build if regression else None
    if first_bad in steps and steps[first_bad].direction == "worse":
        steps[first_bad] = steps[first_bad]._replace(serious=True)
    return {
        build.toolkit.id: HeatCell(
            build=build.id,
            status=build.status,
            reason=build.reason,
            held=build.id in values,
            value=values.get(build.id),
            step=steps.get(build.id),
            regressed=build.id in bad_builds and values[build.id] is not None,
        )
        for build in stored
    }


def _bad_builds(regression: RegressedArch, points: Sequence[Point]) -> set[int]:
    """From the first bad build to the last, in the lanes of those two."""
    first, last = regression.after, regression.last_bad
    oldest, newest = version_order(first.version), version_order(last.version)
    bad = set()
    for lane in lanes_of(points):
        if any(point.build.id in (first.build, last.build) for point in lane.points):
            bad |= {p.build.id for p in lane.points if oldest <= version_order(p.build.toolkit.version) <= newest}
    return bad
