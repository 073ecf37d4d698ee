"""Writes a page's Dash components as plain HTML. What needs a server is left out."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from dash import dcc, html
from plotly.io.json import to_json_plotly

from ...evidence.bundle.privacy import each_string
from ..page import View
from ..widgets.controls import Field

_NAMES = {"className": "class", "tabIndex": "tabindex", "dateTime": "datetime", "colSpan": "colspan"}
_NOT_ATTRIBUTES = ("children", "key", "n_clicks")


@dataclass(frozen=True)
class Markup:
    view: View[Any]
    href_of: Callable[[str], str | None]
    """From an address of the dashboard to a link from this file, or None if it is not published."""
    scrub: Callable[[str], str]

    def of(self, node: Any) -> str:
        if node is None or isinstance(node, bool):
            return ""
        if isinstance(node, str | int | float):
            return escape(self.scrub(str(node)))
        if isinstance(node, list | tuple):
            return "".join(map(self.of, node))
        if isinstance(node, dcc.Graph):
            return self._plot(node)
        if isinstance(node, html.Form | html.Button):
            return ""
        properties = node.to_plotly_json()["props"]
        if isinstance(node, html.A):
            return self._link(properties)
        if isinstance(node, html.Label):
            return self._control(properties)
        if properties.get("className") == "button off":
            return ""
        return self._element(type(node).__name__.lower(), properties, self.of(properties.get("children")))

    def _element(self, tag: str, properties: Mapping[str, Any], inside: str) -> str:
        attributes = ""
        for name, value in properties.items():
            if name == "style":
                value = "; ".join(f"{_css_name(key)}: {each}" for key, each in value.items())
            if name not in _NOT_ATTRIBUTES and value is not None and value is not False:
                attributes += f' {_NAMES.get(name, name)}="{escape(self.scrub(str(value)))}"'
        return f"<{tag}{attributes}>{inside}</{tag}>"

    def _link(self, properties: dict[str, Any]) -> str:
        """A link that leads nowhere here keeps its text, but a button or a download goes."""
        href = None if "download" in properties else self.href_of(properties["href"])
        if href is None and ("download" in properties or "button" in properties.get("className", "")):
            return ""
        return self._element("a", properties | {"href": href}, self.of(properties.get("children")))

    def _control(self, properties: dict[str, Any]) -> str:
        """A menu leads to the pages of its choices, and a search box filters the rows that are there."""
        title, field = properties["children"]
        assert isinstance(field, Field)
        control = vars(field)
        if control["tag"] == "input":
            inside = f'<input type="search" placeholder="{escape(control["attributes"]["placeholder"])}">'
            return self._element("label", properties, self.of(title) + inside)
        param, options = control["attributes"]["data-param"], {}
        for value, label in control["options"]:
            if href := self.href_of(self.view.url(**{param: value})):
                chosen = "" if value == control["value"] else None
                options[href] = self._element("option", {"value": href, "selected": chosen}, self.of(label))
        if len(options) < 2 or self.view.path == "/findings":
            return ""
        return self._element("label", properties, f"{self.of(title)}<select>{''.join(options.values())}</select>")

    def _plot(self, graph: dcc.Graph) -> str:
        def published(text: str) -> str:
            return self.href_of(text) or "" if re.match(r"/\w*\?", text) else self.scrub(text)

        properties = graph.to_plotly_json()["props"]
        # This encoder escapes `<`, so no name can end the script.
        data = to_json_plotly(each_string(properties["figure"], published))
        height = properties["style"]["height"]
        return f'<script type="application/json">{data}</script><div style="height: {height:d}px"></div>'


def _css_name(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
