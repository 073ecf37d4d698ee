"""Names, figures, times, links and badges."""

import re
from datetime import UTC, datetime
from typing import Any

from dash import html

from ...common.compilers import NVCC, toolkit_title
from ...common.text import clip

_LONGEST_TOOLTIP = 600
# 50% -> 12.5%, and not the arrows of C++.
_ARROW = re.compile(r"(?<=[\d%]) -> (?=\d)")


def attributes(**values: Any) -> dict[str, Any]:
    """For `data-` and `aria-` attributes, which Python cannot spell. None leaves one out."""
    return {key.replace("_", "-"): value for key, value in values.items() if value is not None}


def name(text: str, longest: int = 120) -> html.Span:
    """A kernel's, case's or symbol's name, of any length."""
    tooltip = clip(text, _LONGEST_TOOLTIP) if len(text) > 30 else None
    return html.Span(clip(text, longest), className="name", **attributes(title=tooltip))


def toolkit_heading(label: str, compiler: str) -> list[Any]:
    """For a narrow column: any compiler but nvcc is set small, below the number."""
    named, _, number = toolkit_title(label, compiler).partition(" ")
    if compiler == NVCC:
        return [clip(number, 24)]
    return [clip(number, 24), html.Small(named)]


def sentence(text: str, longest: int = 600) -> str:
    return _ARROW.sub("\N{NO-BREAK SPACE}→\N{NO-BREAK SPACE}", clip(text, longest))


def figure(value: object) -> str:
    """Unknown is a dash, never 0."""
    if value is None:
        return "\N{EN DASH}"
    return f"{value:,}" if type(value) is int else str(value)


def muted(children: Any) -> html.Span:
    return html.Span(children, className="muted")


def link(children: Any, href: str, class_name: str | None = None, title: str | None = None) -> html.A:
    """`href` comes from links.py or View.url."""
    return html.A(children, href=href, **attributes(className=class_name, title=title))


def badge(word: str, text: str | None = None) -> html.Span:
    """`word` is a severity, a state or a build's status, and picks the colour and the shape."""
    return html.Span(text or word, className=f"badge badge-{word.replace(' ', '-')}")


def when(time: str) -> html.Time:
    shown = datetime.fromisoformat(time).astimezone(UTC)
    return html.Time(f"{shown:%Y-%m-%d %H:%M} UTC", dateTime=shown.isoformat(timespec="seconds"))
