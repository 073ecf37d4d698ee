"""One metric before and after a move between toolkits, as few enough points to draw."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from . import queries
from .comparison import Comparison
from .queries import Row

MOST_POINTS = 900


class Point(NamedTuple):
    """Kernels that moved the same way. Its place is that of the commonest figures, so it is one that was measured."""

    before: int
    after: int
    kernels: int
    merged: bool
    """Whether some of them have only nearly these figures."""
    example: dict[str, Any]
    """The `case`, `variant`, `kernel`, `history` and `arch` of one that has exactly these."""


def spread(connection: Connection, comparison: Comparison, metric: str) -> list[Point]:
    groups = _merged(queries.value_pairs(connection, comparison.pairs, metric))
    commonest = [max(group, key=lambda row: row[2]) for group in groups]
    kernels = queries.kernels_by_id(connection, (row[4] for row in commonest))
    points = []
    for group, (before, after, _, place, kernel_id) in zip(groups, commonest, strict=True):
        build, kernel = comparison.pairs.builds[place][1], kernels[kernel_id]
        example = comparison.cases.name(build.case_id) | {"kernel": kernel.label, "history": kernel.history}
        count = sum(row[2] for row in group)
        points.append(Point(before, after, count, len(group) > 1, example | {"arch": build.arch}))
    return points


def _merged(rows: Sequence[Row]) -> list[list[Row]]:
    """On ever coarser logarithmic grids. What rose is never merged with what fell or stayed."""
    groups, cells_per_e = [[row] for row in rows], 32.0
    while len(groups) > MOST_POINTS:
        cells: dict[tuple[int, int, bool, bool], list[Row]] = defaultdict(list)
        for group in groups:
            before, after = group[0][:2]
            x, y = int(math.log1p(before) * cells_per_e), int(math.log1p(after) * cells_per_e)
            cells[x, y, after > before, after < before] += group
        groups, cells_per_e = list(cells.values()), cells_per_e / 2
    return groups
