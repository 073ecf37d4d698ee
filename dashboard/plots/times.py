"""A kernel's measured time over toolkits: a line for each card and launch."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...analysis.rules.run_time import milliseconds_text
from ...common.compilers import toolkit_order, toolkit_title
from ...common.versions import release_of
from ...evidence.replay.series import TimePoint, TimeSeries
from ..theme import WORSE, series_style
from .parts import Figure, axis, figure, hover, key, label, places_axis

HEIGHT = 260

Places = Mapping[tuple[str, str], int]


def times_figure(series: Sequence[TimeSeries]) -> Figure:
    """The axis begins at 0, so that a small difference looks small."""
    toolkits = sorted({toolkit for each in series for toolkit in each.toolkits}, key=lambda each: toolkit_order(*each))
    places = {toolkit: place for place, toolkit in enumerate(toolkits)}
    releases = [release_of(version) for version, _ in toolkits]
    names = [
        toolkit_title(release if releases.count(release) == 1 else version, compiler, brief=True)
        for release, (version, compiler) in zip(releases, toolkits, strict=True)
    ]
    top = 1.2 * max((point.time.high for each in series for point in each.points if point.time), default=1)
    return figure(
        [*(_line(each, index, places) for index, each in enumerate(series)), *_lacking(series, places)],
        HEIGHT,
        xaxis=places_axis(names),
        yaxis=axis("ms a launch", range=[0, top]),
        showlegend=True,
    )


def _line(series: TimeSeries, index: int, places: Places) -> dict[str, Any]:
    colour, shape = series_style(index)
    timed = [(point, point.time) for point in series.points if point.time]
    spread = {
        "array": [time.high - time.median for _, time in timed],
        "arrayminus": [time.median - time.low for _, time in timed],
    }
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": label(f"{series.card}: {series.launch}", 70),
        "x": [places[point.version, point.compiler] for point, _ in timed],
        "y": [time.median for _, time in timed],
        "error_y": {"type": "data", "symmetric": False, "color": colour, "thickness": 1, **spread},
        "hoverinfo": "text",
        "hovertext": [_text(series, point) for point, _ in timed],
        "line": {"color": colour, "width": 1.6},
        "marker": {"color": colour, "symbol": shape, "size": 7},
    }


def _lacking(series: Sequence[TimeSeries], places: Places) -> list[dict[str, Any]]:
    points = [(each, point) for each in series for point in each.points if point.time is None]
    marks = {
        "x": [places[point.version, point.compiler] for _, point in points],
        "y": [0] * len(points),
        "hoverinfo": "text",
        "hovertext": [_text(*each) for each in points],
        "cliponaxis": False,
    }
    return [key("no time", "x-thin", WORSE) | marks] if points else []


def _text(series: TimeSeries, point: TimePoint) -> str:
    time, spread = point.time, None
    if time:
        median, low, high = map(milliseconds_text, (time.median, time.low, time.high))
        spread = f"{median} ms ({low} to {high})"
    title = f"{toolkit_title(point.version, point.compiler)} on {series.card}"
    return hover(title, spread, point.remark, f"measured on {series.time[:10]}")
