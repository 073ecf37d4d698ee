"""The finding's figure across toolkits, as a few kilobytes of SVG with no script."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ...common.compilers import NVRTC, toolkit_order
from ..rebuild.regression import Regression
from .figures import Row, plotted
from .pages import render

_WIDTH, _HEIGHT = 860, 330
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 20, 56, 62
_OWN_COLOUR = "#c2410c"
_OTHER_COLOURS = ("#2563eb", "#0d9488", "#7c3aed", "#65a30d", "#db2777", "#64748b", "#ca8a04", "#0891b2")
_MOST_LEGENDS_IN_A_LINE = 9
_MOST_SHIFT = 7
_BUILDS_OR_FAILS = {0: "builds", 1: "fails"}


class _Point(NamedTuple):
    x: float
    y: float
    value: int
    nvrtc: bool
    place: int


def plot_svg(regression: Regression, rows: Sequence[Row], name: str) -> str:
    values = [(row, value) for row in rows if (value := plotted(regression, row, name)) is not None]
    toolkits = {_order(row): row for row in sorted(rows, key=_order)}
    places = {order: place for place, order in enumerate(toolkits)}
    pitch = (_WIDTH - _LEFT - _RIGHT) / len(toolkits)
    yes_or_no = name == "reported failure"
    ticks = _ticks(max((value for _, value in values), default=1))

    def x_of(place: int) -> float:
        return round(_LEFT + pitch * (place + 0.5), 1)

    def y_of(value: float) -> float:
        return round(_HEIGHT - _BOTTOM - (_HEIGHT - _TOP - _BOTTOM) * value / ticks[-1], 1)

    others = [arch for arch in dict.fromkeys(row["arch"] for row, _ in values) if arch != regression.arch]
    series, shown = [], [*reversed(others[: _MOST_LEGENDS_IN_A_LINE - 1]), regression.arch]
    for index, arch in enumerate(shown):
        # Archs often have equal figures, so the others stand a little to the side.
        aside = round(min(_MOST_SHIFT, pitch / 2 / len(shown)) * (len(shown) - 1 - index))
        own = [(places[_order(row)], row, value) for row, value in values if row["arch"] == arch]
        points = [_Point(x_of(at) + aside, y_of(value), value, row["compiler"] == NVRTC, at) for at, row, value in own]
        moved = [after for before, after in pairwise(points) if abs(after.y - before.y) > 12]
        series.append(
            {
                "arch": arch,
                "own": arch == regression.arch,
                "colour": _OWN_COLOUR if arch == regression.arch else _OTHER_COLOURS[index],
                "points": points,
                # NVRTC and nvcc are not like and like, so no line joins them.
                "lines": [[point for point in points if point.nvrtc == nvrtc] for nvrtc in (True, False)],
                "labelled": [] if yes_or_no or arch != regression.arch else {*points[:1], *moved, *points[-1:]},
            }
        )
    patches = Counter(release for release, _ in {(row["toolkit"], row["version"]) for row in toolkits.values()})
    labels = [row["toolkit" if patches[row["toolkit"]] == 1 else "version"] for row in toolkits.values()]
    return render(
        "plot.svg",
        width=_WIDTH,
        height=_HEIGHT,
        left=_LEFT,
        right=_WIDTH - _RIGHT,
        floor=y_of(0),
        title="Whether it builds, by CUDA toolkit" if yes_or_no else f"{name.capitalize()}, by CUDA toolkit",
        y_ticks=[(y_of(tick), _BUILDS_OR_FAILS[tick] if yes_or_no else f"{tick:,}") for tick in ticks],
        x_ticks=[(x_of(place), label) for place, label in enumerate(labels)],
        slanted=pitch < 7.5 * max(map(len, labels)),
        series=series,
        has_nvrtc=any(row["compiler"] == NVRTC for row in rows),
    )


def _order(row: Row) -> tuple[tuple[int, ...], int]:
    return toolkit_order(row["version"], row["compiler"])


def _ticks(most: int) -> list[int]:
    unit = 10 ** max(0, math.floor(math.log10(max(most, 1) / 5)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if most <= 5 * unit * factor)
    return list(range(0, max(most, 1) + step, step))
