"""Each kernel's figure before a move against its figure after it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...analysis.compare.spread import Point
from ...analysis.findings.wording import subject_label
from ...common.text import counted
from ...db.metrics import TITLES
from ..theme import BETTER, GREY, WORSE
from .parts import Figure, axis, figure, hover, label, shortened

_WIDEST_LINEAR = 512


def scatter_figure(
    points: Sequence[Point], metric: str, before: str, after: str, link: Callable[[dict[str, Any]], str]
) -> Figure:
    top = max((max(point.before, point.after) for point in points), default=1) or 1
    # log(1 + x), since most kernels have no stack and no spills, and a logarithmic axis has no place for zero.
    place: Callable[[float], float] = math.log1p if top > _WIDEST_LINEAR else float
    most = max((point.kernels for point in points), default=1)

    def text(point: Point) -> str:
        example = f"{shortened(subject_label(point.example), 60)} on {point.example['arch']}"
        others = f"and {point.kernels - 1:,} more{' at or near this point' if point.merged else ''}"
        return hover(f"{point.before:,} → {point.after:,}", example, others if point.kernels > 1 else None)

    def trace(name: str, symbol: str, colour: str, chosen: list[Point]) -> dict[str, Any]:
        sizes = [
            round((6 if colour == GREY else 10) + 11 * math.log(point.kernels) / math.log(max(most, 30)), 1)
            for point in chosen
        ]
        return (
            {"type": "scatter", "mode": "markers", "hoverinfo": "text", "cliponaxis": False}
            | {"name": f"{name}: {counted(sum(point.kernels for point in chosen), 'kernel')}"}
            | {"x": [round(place(p.before), 4) for p in chosen], "y": [round(place(p.after), 4) for p in chosen]}
            | {"hovertext": list(map(text, chosen)), "customdata": [link(point.example) for point in chosen]}
            | {"marker": {"symbol": symbol, "color": colour, "size": sizes, "opacity": 0.75, "line": {"width": 0}}}
        )

    traces = [
        trace("same", "circle", GREY, [point for point in points if point.after == point.before]),
        trace("fell", "triangle-down", BETTER, [point for point in points if point.after < point.before]),
        trace("rose", "triangle-up", WORSE, [point for point in points if point.after > point.before]),
    ]
    least = min((min(point.before, point.after) for point in points), default=0)
    start = place(least / 2) if top > _WIDEST_LINEAR else 0
    end = place(top) + 0.05 * (place(top) - start)
    scale: dict[str, Any] = {"range": [start - 0.03 * (end - start), end]}
    if top > _WIDEST_LINEAR:
        ticks = [0, *(digit * 10**power for power in range(1, len(str(top))) for digit in (1, 3))]
        scale |= {"tickvals": list(map(place, ticks)), "ticktext": [f"{tick:,}" for tick in ticks]}
    diagonal = {"type": "line", "x0": start, "y0": start, "x1": end, "y1": end, "layer": "below"}
    return figure(
        traces,
        400,
        xaxis=axis(f"{TITLES[metric]}: {label(before)}", **scale),
        yaxis=axis(label(after), **scale),
        shapes=[diagonal | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        showlegend=True,
    )
