"""Plotly figures in the dashboard's theme."""

from html import escape
from typing import Any

from dash import dcc, html

from ..theme import TEMPLATE
from .text import attributes, clip

CONFIG: Any = {
    "displaylogo": False,
    # A list of the buttons that are wanted, so that none that shares the chart can come with a new Plotly.
    "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    "showTips": False,
}


def plot_text(text: object, longest: int = 80) -> str:
    """Plotly reads tags in every label, and `%{` in a hover template."""
    return escape(clip(str(text), longest), quote=False).replace("%{", "%&#123;")


def graph(figure: dict[str, Any], key: str, label: str, height: int = 320) -> html.Div:
    """A click on a point whose `customdata` is a link, or starts with one, follows it.

    `key` is unique on the page, and `label` describes the plot to a screen reader. WebGL traces do not work, as
    they need `eval`.
    """
    # The reader's zoom outlives new results, but not a change of subject.
    layout = {"uirevision": clip(label, 300), **figure.get("layout", {}), "template": TEMPLATE}
    shown = {"data": figure["data"], "layout": layout}
    plot = dcc.Graph({"graph": key}, figure=shown, config=CONFIG, responsive=True, style={"height": height})
    return html.Div(plot, className="graph", role="figure", **attributes(aria_label=clip(label, 300)))
