"""A kernel's metric over toolkits, or over revisions of its source: a line for each arch or variant."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...analysis.findings.wording import gap_reason
from ...analysis.kernels.history import KernelHistory, RevisionHistory, figure_text
from ...analysis.kernels.show import Cell
from ...analysis.rules.occupancy import RegisterStep
from ...common.compilers import NVRTC
from ...common.text import percent
from ...db.finding_record import Finding
from ...db.metrics import TITLES, kinds_of
from ...db.run_grid import FAILURES
from ..theme import BAND, BETTER, GREY, WORSE, WORSE_BAND, series_style
from .parts import Figure, axis, figure, hover, key, label, places_axis

Link = Callable[[Cell], str]
Placed = Sequence[tuple[int, Cell]]
"""Cells, each with its place along the horizontal axis."""

_MOST_GAP_LINES = 8


class _Source(NamedTuple):
    """A line joins only figures that agree in this."""

    compiler: str
    origin: str
    producer: str

    @classmethod
    def of(cls, cell: Cell) -> "_Source":
        return cls(cell["compiler"], cell["origin"], cell["producer"])


class _Look(NamedTuple):
    legend: str | None
    symbol_ending: str
    dash: str


def history_figure(
    kernel: KernelHistory,
    metric: str = "registers",
    *,
    arch: str | None = None,
    findings: Sequence[Finding] | None = None,
    link: Link | None = None,
    height: int = 360,
) -> Figure:
    """`arch` is the one whose occupancy steps are drawn, and on which other variants are overlaid if there are any.

    `findings` are marked in place of the kernel's own. `link` gives each point's `customdata`.
    """
    arch = arch or kernel.leading_arch
    places = {toolkit.label: place for place, toolkit in enumerate(kernel.toolkits)}
    cells = [c for c in (*kernel.cells, *kernel.overlaid) if c["arch"] == arch] if kernel.overlaid else kernel.cells
    placed = [(places[cell["toolkit_label"]], cell) for cell in cells]
    names = [toolkit.title for toolkit in kernel.toolkits]
    by = "variant" if kernel.overlaid else "arch"
    drawn = _figure(placed, names, by, metric, link, height)
    marks, notes = _marks(placed, by, kernel.findings if findings is None else findings, metric)
    drawn["data"] += marks
    drawn["layout"]["annotations"] = notes
    if metric == "registers" and (steps := kernel.register_steps(arch)):
        _add_bands(drawn["layout"], steps, arch)
        # Plotly draws an axis only if some trace is on it.
        drawn["data"].append({"type": "scatter", "x": [None], "y": [None], "yaxis": "y3", "showlegend": False})
    return drawn


def revisions_figure(history: RevisionHistory, metric: str = "registers", link: Link | None = None) -> Figure:
    """Under one toolkit, so that only the source differs."""
    places = {revision.id: place for place, revision in enumerate(history.revisions)}
    placed = [(places[cell["revision_id"]], cell) for cell in history.cells]
    names = [revision.label for revision in history.revisions]
    return _figure(placed, names, "arch", metric, link, 280)


def _figure(placed: Placed, names: Sequence[str], by: str, metric: str, link: Link | None, height: int) -> Figure:
    lines, gaps = _lines(placed, names, by, metric, link), _gaps(placed, names, by, metric, link)
    values = [cell[metric] for _, cell in placed if cell.get(metric) is not None]
    layout = {
        "xaxis": places_axis(names, anchor="y2" if gaps else "y"),
        "yaxis": _value_axis(metric, values) | {"domain": [28 / height if gaps else 0, 1]},
    }
    if gaps:
        layout["yaxis2"] = axis(domain=[0, 22 / height], tickvals=[0], ticktext=["gaps"], showgrid=False)
    return figure([*lines, *gaps], height, showlegend=True, **layout)


def _value_axis(metric: str, values: Sequence[float]) -> dict[str, Any]:
    low, high = min(values, default=0), max(values, default=0)
    if metric == "occupancy":
        return axis(TITLES[metric], range=[-0.04, 1.08], tickformat=".0%")
    if metric == "registers":
        room = max(8, (high - low) * 0.18)
        return axis(TITLES[metric], range=[max(0, low - room), high + room], tickformat="d")
    top = max(high * 1.15, 1.15)
    return axis(TITLES[metric], range=[-0.04 * top, top], tickformat=",d", **({"dtick": 1} if top < 6 else {}))


def _shifts(placed: Placed, by: str) -> dict[str, float]:
    """Lines often have the same figures, so each stands a little to one side."""
    names, places = list(dict.fromkeys(cell[by] for _, cell in placed)), len({place for place, _ in placed})
    step = min(0.009 * places, 0.45 / max(len(names), 1))
    return {name: (index - (len(names) - 1) / 2) * step for index, name in enumerate(names)}


def _lines(placed: Placed, names: Sequence[str], by: str, metric: str, link: Link | None) -> list[dict[str, Any]]:
    series: dict[str, list[tuple[int, Cell]]] = defaultdict(list)
    sharing: dict[tuple[int, float], list[str]] = defaultdict(list)
    sources_at: dict[int, set[_Source]] = defaultdict(set)
    for place, cell in placed:
        series[cell[by]].append((place, cell))
        if cell.get(metric) is not None:
            sharing[place, cell[metric]].append(cell[by])
            sources_at[place].add(_Source.of(cell))

    def line_of(source: _Source, points: Placed) -> Iterator[tuple[int, Cell | None]]:
        """None breaks the line, as at a place where this source should have had a figure."""
        previous = None
        for place, cell in points:
            if cell.get(metric) is not None:
                if _Source.of(cell) == source:
                    if previous and _are_two_toolkits_of_one_version(previous, cell):
                        yield place, None
                    yield place, cell
                    previous = cell
            elif cell["gap"] == "not built" and sources_at[place]:
                if source in sources_at[place]:
                    yield place, None
            elif cell["compiler"] == source.compiler:
                yield place, None

    def text(place: int, cell: Cell) -> str:
        others = [name for name in sharing[place, cell[metric]] if name != cell[by]]
        return hover(
            f"{names[place]}, {cell[by]}",
            figure_text(metric, cell[metric]),
            figure_text("occupancy", cell["occupancy"]) if metric == "registers" and cell["occupancy"] else None,
            "imported from a log" if cell["origin"] == "imported" else None,
            f"the same figure: {', '.join(others)}" if others else None,
        )

    traces, keys, shifts = [], {}, _shifts(placed, by)
    for index, (name, points) in enumerate(series.items()):
        colour, shape = series_style(index)
        sources = sorted({_Source.of(cell) for _, cell in points if cell.get(metric) is not None})
        for source in sources:
            line, look = list(line_of(source, points)), _look(source)
            if look.legend:
                keys[look.legend] = key(look.legend, f"circle{look.symbol_ending}")
            outline = {"width": 1.5 if look.symbol_ending else 0}
            trace = {
                "type": "scatter",
                "mode": "lines+markers",
                "name": label(name),
                "legendgroup": str(index),
                "showlegend": source == sources[0],
                "hoverinfo": "text",
                "cliponaxis": False,
                "x": [round(place + shifts[name], 3) for place, _ in line],
                "y": [cell and cell[metric] for _, cell in line],
                "hovertext": [cell and text(place, cell) for place, cell in line],
                "line": {"color": colour, "width": 1.6, "dash": look.dash},
                "marker": {"color": colour, "symbol": shape + look.symbol_ending, "size": 7, "line": outline},
            }
            if link:
                trace["customdata"] = [cell and link(cell) for _, cell in line]
            traces.append(trace)
    return [*traces, *keys.values()]


def _are_two_toolkits_of_one_version(one: Cell, other: Cell) -> bool:
    """They have no order, so a line between them would draw a step that is none."""
    return one["version"] == other["version"] and one["toolkit_label"] != other["toolkit_label"]


def _look(source: _Source) -> _Look:
    if source.origin == "imported":
        return _Look("imported", "-open-dot", "dash")
    return _Look("NVRTC", "-open", "dot") if source.compiler == NVRTC else _Look(None, "", "solid")


def _gaps(placed: Placed, names: Sequence[str], by: str, metric: str, link: Link | None) -> list[dict[str, Any]]:
    """One mark for each place that lacks a figure, on a strip of its own, where it cannot be read as a value."""
    lacking: dict[int, list[Cell]] = defaultdict(list)
    for place, cell in placed:
        if cell.get(metric) is None:
            lacking[place].append(cell)

    def text(place: int) -> str:
        reasons: dict[str, list[str]] = defaultdict(list)
        for cell in lacking[place]:
            reasons[gap_reason(cell)].append(cell[by])
        return hover(names[place], *[f"{', '.join(whose)}: {why}" for why, whose in reasons.items()][:_MOST_GAP_LINES])

    failed = {place: cell for place, cells in lacking.items() for cell in cells if cell["gap"] in FAILURES}
    others = {place: cells[0] for place, cells in lacking.items() if place not in failed}
    return [
        key(name, symbol, colour)
        | {"x": list(found), "y": [0] * len(found), "yaxis": "y2", "hoverinfo": "text"}
        | {"hovertext": [text(place) for place in found]}
        | ({"customdata": [link(cell) for cell in found.values()]} if link else {})
        for name, symbol, colour, found in (("failed", "x-thin", WORSE, failed), ("no figure", "line-ew", GREY, others))
        if found
    ]


def _marks(
    placed: Placed, by: str, findings: Sequence[Finding], metric: str
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Rings around the points where findings begin and end, and a word over the highest at each place."""
    rings: dict[str, set[tuple[float, float]]] = defaultdict(set)
    for word, place, value in _marked_points(placed, by, findings, metric):
        rings[word].add((place, value))
    traces, notes = [], []
    for word, points in rings.items():
        colour = WORSE if word == "first bad" else BETTER
        marker = {"symbol": "circle-open", "size": 15, "color": colour, "line": {"width": 2}}
        ordered = sorted(points)
        traces.append(
            {"type": "scatter", "mode": "markers", "name": word, "showlegend": False, "hoverinfo": "skip"}
            | {"x": [x for x, _ in ordered], "y": [y for _, y in ordered], "marker": marker, "cliponaxis": False}
        )
        written = -2
        for x, y in dict(sorted((round(x), y) for x, y in ordered)).items():
            if x > written + 1:
                notes.append(
                    {"x": x, "y": y, "text": word, "showarrow": False, "yshift": 19, "font": {"color": colour}}
                )
                written = x
    return traces, notes


def _marked_points(
    placed: Placed, by: str, findings: Sequence[Finding], metric: str
) -> Iterator[tuple[str, float, float]]:
    shifts, known = _shifts(placed, by), [(place, cell) for place, cell in placed if cell.get(metric) is not None]
    at = {cell["build"]: (round(place + shifts[cell[by]], 3), cell[metric]) for place, cell in known}
    kinds = kinds_of(metric)
    for finding in findings:
        if finding.kind not in kinds:
            continue
        for arch in finding.regressed:
            before, after, fixed = (side and at.get(side.build) for side in (arch.before, arch.after, arch.fixed))
            if after and (before is None or before[1] != after[1]):
                yield "improved" if finding.is_improvement else "first bad", *after
                if fixed:
                    yield "fixed", *fixed


def _add_bands(layout: dict[str, Any], steps: Sequence[RegisterStep], arch: str) -> None:
    low, high = layout["yaxis"]["range"]
    shapes, ticks = [], {}
    for index, step in enumerate(steps):
        bottom, top = max(low, step.first - 0.5), min(high, step.last + 0.5)
        if bottom >= top:
            continue
        if index % 2 or not step.warps:
            colour = BAND if step.warps else WORSE_BAND
            band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": bottom, "y1": top, "layer": "below"}
            shapes.append(band | {"fillcolor": colour, "line": {"width": 0}})
        if top - bottom > (high - low) * 13 / (layout["height"] - 70):
            ticks[(bottom + top) / 2] = percent(step.occupancy) if step.warps else "no launch"
    layout["shapes"] = shapes
    layout["yaxis"]["showgrid"] = False
    layout["yaxis3"] = axis(
        f"occupancy on {arch}", overlaying="y", side="right", range=[low, high], showgrid=False, tickmode="array"
    ) | {"tickvals": list(ticks), "ticktext": list(ticks.values())}
