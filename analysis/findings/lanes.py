"""Which builds follow each other. Only like is compared with like."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ...common.versions import version_order
from ...db.builds import StoredBuild
from ..rules import Figures


@dataclass(slots=True)
class Point:
    """The figures of one kernel, module or whole build under one toolkit."""

    build: StoredBuild
    figures: Figures
    producer: str | None = None


class Lane(NamedTuple):
    compiler: str
    producer: str | None
    points: Sequence[Point]
    """Oldest first, with one toolkit of each version."""


def lanes_of(points: Sequence[Point]) -> list[Lane]:
    """`points` are of one arch and revision, in toolkit order."""
    alike: dict[tuple[str, str | None], list[Point]] = defaultdict(list)
    for point in points:
        alike[point.build.toolkit.compiler, point.producer].append(point)
    return [
        Lane(compiler, producer, lane)
        for (compiler, producer), series in alike.items()
        for lane in _one_for_each_version(series)
    ]


def _one_for_each_version(points: list[Point]) -> list[list[Point]]:
    """Neither of two toolkits of one version comes first. Each gets a lane, with the versions that only one has."""
    if len({point.build.toolkit.version for point in points}) == len(points):
        return [points]
    versions = [list(same) for _, same in groupby(points, key=lambda point: point.build.toolkit.version)]
    setups = dict.fromkeys(_setup(point) for same in versions if len(same) > 1 for point in same)
    return [[_closest(same, setup) for same in versions] for setup in setups]


def _setup(point: Point) -> tuple[str | None, str | None]:
    toolkit = point.build.toolkit
    return toolkit.host_compiler, toolkit.source


def _closest(same_version: list[Point], setup: tuple[str | None, str | None]) -> Point:
    """The one with that setup, else with that host compiler, else the one that was first measured last."""
    host_compiler, _ = setup

    def likeness(point: Point) -> tuple[bool, bool, int]:
        toolkit = point.build.toolkit
        return _setup(point) == setup, toolkit.host_compiler == host_compiler, toolkit.id

    return max(same_version, key=likeness)


def version_of(point: Point) -> tuple[int, ...]:
    return version_order(point.build.toolkit.version)
