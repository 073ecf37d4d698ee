"""The overview's kernels by toolkit. It is a table, so that its figures can be read, searched and tabbed to."""

from collections.abc import Iterator, Sequence
from typing import Any

from dash import html

from ...analysis.findings.wording import case_label
from ...analysis.kernels.heat import HeatCell, HeatRow, heat_map
from ...common.text import percent
from ...db.metrics import TITLES, worse_direction
from ...db.toolkits import StoredToolkit
from .. import links
from ..page import View
from ..widgets import (
    card,
    clip,
    controls,
    csv_link,
    link,
    muted,
    name,
    pager,
    search,
    select,
    toolkit_heading,
    window_of,
)
from ..widgets.text import attributes

_MOST_CELLS, _MOST_ROWS = 480, 20
_UNBOUNDED = 10**9
_MOST_ROOMY_COLUMNS = 14


def heat_map_card(view: View[Any], archs: Sequence[str], arch: str, toolkits: Sequence[StoredToolkit]) -> Any:
    metric, words = view.params.metric, view.params.q.strip()
    size = max(1, min(_MOST_ROWS, _MOST_CELLS // len(toolkits)))
    window = window_of(view, "heat", _UNBOUNDED, size)
    total, rows = heat_map(view.connection, arch, metric, words, window.offset, size)
    if not total and window.offset:
        window = window_of(view, "heat", heat_map(view.connection, arch, metric, words, limit=1)[0], size)
        total, rows = heat_map(view.connection, arch, metric, words, window.offset, size)

    def records() -> Iterator[dict[str, Any]]:
        for row in heat_map(view.connection, arch, metric, words)[1]:
            values = {t.label: row.cells[t.id].value for t in toolkits if t.id in row.cells}
            yield vars(row) | {"arch": arch, "metric": metric} | values

    header = ["case", "variant", "kernel", "arch", "metric", *(toolkit.label for toolkit in toolkits)]
    download = csv_link(view, "heat", header, records)
    head = html.Tr([html.Th("Kernel", scope="col"), *(_toolkit_header(toolkit, arch) for toolkit in toolkits)])
    body = [_row(row, toolkits, arch, metric) for row in rows]
    style = "heat dense" if len(toolkits) > _MOST_ROOMY_COLUMNS else "heat"
    shown = [
        html.Div(html.Table([html.Thead(head), html.Tbody(body)], className=style), className="scroll"),
        _key(metric),
        pager(view, "heat", window, total, download),
    ]
    choices = controls(
        None if view.published else search(view, "q", "Kernel or case", "Search"),
        select(view, "arch", "Arch", archs, arch),
        select(view, "metric", "Metric", TITLES),
    )
    return card(
        "Kernels by toolkit",
        *(shown if total else [html.Div(f"No kernel on {arch} matches.", className="nothing")]),
        about="Worst first. Colour shows the change from the toolkit before, under the same compiler.",
        actions=[choices],
    )


def _key(metric: str) -> html.Div:
    worse, better = "▲▼" if worse_direction(metric) > 0 else "▼▲"
    meanings = (
        ("worse serious", worse, "much worse"),
        ("worse", worse, "worse"),
        ("regressed", "", "still regressed"),
        ("neither", better, "no gain or loss"),
        ("better", better, "better"),
        ("better serious", better, "much better"),
        ("broken", "✖", "does not build"),
        ("gap", "·", "no figure"),
    )
    key = [html.Span([html.I(mark, className=kind), meaning]) for kind, mark, meaning in meanings]
    return html.Div(key, className="heat-key")


def _toolkit_header(toolkit: StoredToolkit, arch: str) -> html.Th:
    words = toolkit_heading(toolkit.label, toolkit.compiler)
    findings = links.findings(toolkit=toolkit.release, arch=arch)
    return html.Th(link(words, findings, title=f"Findings that began in {toolkit.release} on {arch}"), scope="col")


def _row(row: HeatRow, toolkits: Sequence[StoredToolkit], arch: str, metric: str) -> html.Tr:
    href = links.kernel(row.history, row.variant, arch=arch, metric=metric)
    title = html.Th(link([name(row.kernel, 90), muted(clip(case_label(vars(row)), 60))], href), scope="row")
    return html.Tr([title, *(html.Td(_cell(row, t, row.cells.get(t.id), href, arch, metric)) for t in toolkits)])


def _cell(row: HeatRow, toolkit: StoredToolkit, cell: HeatCell | None, href: str, arch: str, metric: str) -> html.A:
    def shown(value: float) -> str:
        return percent(value) if metric == "occupancy" else f"{value:,}"

    title = toolkit.title
    if cell is None:
        return html.A("·", href=href, className="gap", title=f"{title}: no run has covered it", tabIndex=-1)
    if cell.value is None:
        broken = cell.status not in ("ok", "unsupported")
        why = "the compiler gave no such figure" if cell.held else "the build holds no such kernel"
        title += ": " + (why if cell.status == "ok" else clip(f"{cell.status}, {cell.reason}", 160))
        mark, kind = ("✖", "broken") if broken else ("·", "gap")
        return html.A(mark, href=links.build(cell.build), className=kind, title=title, tabIndex=0 if broken else -1)
    kind, mark, step = "regressed" if cell.regressed else "", None, cell.step
    if step:
        mark = "▲" if cell.value > step.was else "▼"
        kind += f" {step.direction} serious" if step.serious else f" {step.direction}"
        verdict = "neither better nor worse" if step.direction == "neither" else step.direction
        title += f": {shown(cell.value)}, {verdict} than {shown(step.was)} in {step.since.title}"
    if cell.regressed and row.finding:
        href = links.finding(row.finding, arch=arch)
    more = attributes(data_mark=mark, tabIndex=0 if step and step.serious else -1)
    return html.A(shown(cell.value), href=href, className=kind.strip(), title=title, **more)
