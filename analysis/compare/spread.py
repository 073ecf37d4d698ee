"""One metric before and after a move between toolkits, as few enough points to draw."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from . import queries
from .comparison import Comparison
from .queries import ValuePair
from .revision_names import earlier_revisions

MOST_POINTS = 900


class Point(NamedTuple):
    """Kernels that moved the same way. Its place is that of the commonest figures, so it is one that was measured."""

    before: int
    after: int
    kernels: int
    merged: bool
    """Whether some of them have only nearly these figures."""
    example: dict[str, Any]
    """The names of one that has exactly these, and where it was built, as a `KernelRow` has them."""


def spread(connection: Connection, comparison: Comparison, metric: str) -> list[Point]:
    pairs = comparison.kernels.pairs
    groups = _merged(queries.value_pairs(connection, pairs, metric))
    commonest = [max(group, key=lambda row: row.kernels) for group in groups]
    labels = queries.kernel_labels(connection, (row.kernel_id for row in commonest))
    earlier = earlier_revisions(connection, {pairs.builds[row.place].after.revision_id for row in commonest})
    points = []
    for group, row in zip(groups, commonest, strict=True):
        build, (history, label) = pairs.builds[row.place].after, labels[row.kernel_id]
        case = comparison.cases[build.case_id]
        example: dict[str, Any] = {
            "case": case.name,
            "variant": case.variant,
            "kernel": label,
            "history": history,
            "arch": build.arch,
        }
        example |= {"toolkit": build.toolkit.label, "revision": earlier.get(build.revision_id)}
        points.append(Point(row.before, row.after, sum(each.kernels for each in group), len(group) > 1, example))
    return points


def _merged(rows: Sequence[ValuePair]) -> list[list[ValuePair]]:
    """On ever coarser logarithmic grids. What rose is never merged with what fell or stayed."""
    groups, cells_per_e = [[row] for row in rows], 32.0
    while len(groups) > MOST_POINTS:
        cells: dict[tuple[int, int, bool, bool], list[ValuePair]] = defaultdict(list)
        for group in groups:
            before, after = group[0].before, group[0].after
            x, y = int(math.log1p(before) * cells_per_e), int(math.log1p(after) * cells_per_e)
            cells[x, y, after > before, after < before] += group
        groups, cells_per_e = list(cells.values()), cells_per_e / 2
    return groups
