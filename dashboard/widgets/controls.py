"""Controls. Each shows one URL parameter and sets it; assets/navigation.js does the rest."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from dash import html
from dash.development.base_component import Component

from ..page import View
from .text import attributes, clip

Options = Iterable[str] | Mapping[str, str]
"""Values, or labels by value."""


class Field(Component):
    """The browser's own input, select or textarea, which Dash does not wrap. assets/field.js draws it.

    What is typed into a field with a `draft` key outlives new results, navigation and a reload.
    """

    _namespace, _type = "ptxwatch_components", "Field"

    def __init__(
        self, tag: str, value: str = "", options: Options = (), draft: str | None = None, **attributes: Any
    ) -> None:
        self._prop_names, self._valid_wildcard_attributes = ["tag", "attributes", "value", "options", "draft"], []
        pairs = [[key, clip(label, 80)] for key, label in _labels(options).items()]
        super().__init__(tag=tag, attributes=attributes, value=value, options=pairs, draft=draft)


def labelled(label: str, field: Field, class_name: str = "control") -> html.Label:
    return html.Label([html.Span(label), field], className=class_name)


def controls(*children: Any) -> html.Div:
    return html.Div(list(children), className="controls")


def select(
    view: View[Any],
    param: str,
    label: str,
    options: Options,
    value: Any = None,
    blank: str | None = None,
    keeping: Mapping[str, str] | None = None,
) -> html.Label:
    """`value` is what is shown, if the page chose it. `blank` labels a first option that removes the parameter.

    `keeping` holds other choices that the page made by itself, and must not make anew when this one changes.
    """
    chosen = _current(view, param, value)
    labels = ({"": blank} if blank else {}) | _labels(options)
    labels.setdefault(chosen, chosen)
    more = attributes(data_param=param, data_keeping=keeping and json.dumps(keeping))
    return labelled(label, Field("select", chosen, labels, id=f"param-{param}", **more))


def search(view: View[Any], param: str, label: str, placeholder: str = "") -> html.Label:
    more = attributes(data_param=param, type="search", placeholder=placeholder, autoComplete="off", maxLength=1000)
    return labelled(label, Field("input", _current(view, param), id=f"param-{param}", **more), "control grow")


def tabs(view: View[Any], param: str, options: Options, value: Any = None) -> html.Nav:
    chosen = _current(view, param, value)
    choices = [
        html.A(label, href=view.url(**{param: key}), **attributes(aria_current="true" if key == chosen else None))
        for key, label in _labels(options).items()
    ]
    return html.Nav(choices, className="tabs", **attributes(aria_label=param))


def button(label: str, href: str, download: bool = False) -> html.A:
    return html.A(label, href=href, className="button", **attributes(download="" if download else None))


def copy_button(label: str, text: str) -> html.Button:
    return html.Button(label, type="button", className="button", **attributes(data_copy=text))


def form(address: str, fixed: Mapping[str, Any], *children: Any) -> html.Form:
    """assets/actions.js posts its fields and `fixed` as JSON, and shows the answer."""
    fields = json.dumps(fixed)
    return html.Form([*children, html.Output()], key=fields, **attributes(data_post=address, data_fields=fields))


def _labels(options: Options) -> dict[str, str]:
    return dict(options) if isinstance(options, Mapping) else {value: value for value in options}  # type: ignore


def _current(view: View[Any], param: str, value: Any = None) -> str:
    value = getattr(view.params, param) if value is None else value
    return "" if value is None else str(value)
