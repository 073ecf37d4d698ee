"""On a kernel's page: every figure on one arch, toolkit by toolkit, and the reasons for the gaps."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from ....analysis.findings.lanes import Point
from ....analysis.kernels.history import KernelHistory, gap_groups
from ....analysis.kernels.show import Cell
from ....analysis.kernels.steps import FigureStep, figure_steps
from ....common.text import percent
from ....db.metrics import TITLES
from ... import links
from ... import widgets as ui
from ...page import View

_CSV = ("case", "variant", "kernel", "toolkit", "version", "compiler", "arch", "origin", "gap", "reason", *TITLES)


def figures_card(view: View[Any], kernel: KernelHistory, points: Sequence[Point], chosen: str, focus: Cell) -> Any:
    cells = [cell for cell in kernel.cells if cell["arch"] == focus["arch"]]
    zero = [name for name in TITLES if name != chosen and {cell[name] for cell in cells if not cell["gap"]} == {0}]
    head = html.Tr([html.Th("Metric", scope="col"), *(_heading(view, cell, cell is focus) for cell in cells)])
    context = kernel.contexts[focus["arch"]]
    body = [
        _line(view, name, cells, figure_steps(points, name, context), name == chosen)
        for name in TITLES
        if name not in zero
    ]
    table = html.Div(html.Table([html.Thead(head), html.Tbody(body)], className="figures"), className="scroll")
    always = f"Always 0: {', '.join(TITLES[name].partition(', ')[0] for name in zero)}." if zero else ""
    foot = html.Div([html.Span(always), ui.csv_link(view, "figures", _CSV, lambda: kernel.cells)], className="foot")
    about = "An arrow marks a change from the toolkit before with the same compiler: orange for worse, blue for better."
    return ui.card(f"Every figure on {focus['arch']}", table, foot, _gaps(kernel), about=about)


def _heading(view: View[Any], cell: Cell, chosen: bool) -> html.Th:
    number, *marks = ui.toolkit_heading(cell["toolkit_label"], cell["compiler"])
    if cell.get("origin") == "imported":
        marks.append(html.Small("imported"))
    link = ui.link(number, view.url(arch=cell["arch"], toolkit=cell["toolkit_label"]), "chosen" if chosen else None)
    return html.Th([link, *marks], scope="col")


def _line(
    view: View[Any], metric: str, cells: Sequence[Cell], steps: Mapping[int, FigureStep], chosen: bool
) -> html.Tr:
    name = ui.link(TITLES[metric], view.url(metric=metric), "chosen" if chosen else None)
    shown = []
    for cell in cells:
        if (value := cell.get(metric)) is None:
            shown.append(html.Td(ui.figure(None), className="muted", title=cell["gap"] or "unknown"))
            continue
        text = percent(value) if metric == "occupancy" else f"{value:,}"
        step = steps.get(cell["build"])
        change = f"{step.direction} {'rose' if value > step.was else 'fell'}" if step else ""
        shown.append(html.Td(text, className=change))
    return html.Tr([html.Th(name, scope="row"), *shown])


def _gaps(kernel: KernelHistory) -> Any:
    groups = gap_groups(kernel)
    rows = [
        [
            gap.reason,
            ", ".join(gap.toolkits),
            ", ".join(gap.archs),
            gap.build and ui.link("Build", links.build(gap.build)),
        ]
        for gap in groups
    ]
    table = ui.plain_table(["Why", "Toolkits", "Archs", ""], rows)
    return html.Details([html.Summary("Why some figures are missing"), table]) if rows else None
