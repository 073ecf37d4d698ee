"""A report's blocks as Dash components."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from dash import html

from ...common.blocks import Block, Facts, Heading, Item, ItemList, Listing, Paragraph, Table
from ...common.text import counted
from ..page import View
from .controls import button
from .tables import csv_link, pager, plain_table, window_of
from .text import clip, link, sentence

_MOST_LINES = 600
_MOST_CHARACTERS = 40_000
_MOST_ERRORS = 50
_ROWS_A_PAGE = 40
# k.cu(3): error: ...        ptxas fatal   : ...
_ERROR = re.compile(r"\b(?:error|fatal)(?: #\S+)? *:")
_DIFF_LINES = (("+++ ", "file"), ("--- ", "file"), ("@@", "hunk"), ("+", "added"), ("-", "removed"))


def blocks(view: View[Any], name: str, report: Iterable[Block], pages: Mapping[str, str] = {}) -> html.Div:
    """`name` is unique on the page, and starts the names of its downloads.

    `pages` has addresses by word. In a list, such a word becomes a link.
    """
    parts = [_block(view, f"{name}-{n}", block, pages) for n, block in enumerate(report, 1)]
    return html.Div(parts, className="blocks")


def listing(view: View[Any], filename: str, block: Listing, content: bytes | None = None) -> html.Figure:
    """Part of a long one; the download is whole. `content` is what to download, where the text is not exact."""
    text = block.text.rstrip("\n")
    lines = text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES]
    shown: Any = "\n".join(lines)
    rest = None
    if len(shown) < len(text):
        whole = counted(text.count("\n") + 1, "line")
        rest = html.P(f"This is the start. The download has all {whole}.", className="about")
        if block.language == "log":
            shown = _errors_and_end(text)
            rest = html.P(f"These are its first errors and its end. The download has all {whole}.", className="about")
    if block.language == "diff":
        runs = groupby(lines, lambda line: next((kind for start, kind in _DIFF_LINES if line.startswith(start)), ""))
        shown = [html.Span("\n".join(run) + "\n", className=kind) for kind, run in runs]
    download = button("Download", view.offer(filename, lambda: content or block.text), download=True)
    caption = html.Figcaption([html.H3(sentence(block.title)), download])
    return html.Figure([caption, html.Pre(html.Code(shown), tabIndex=0), rest], className="listing")


def _errors_and_end(log: str) -> str:
    """A compiler's warnings can fill the start of a log."""
    end = log[-_MOST_CHARACTERS // 2 :].split("\n")[-_MOST_LINES // 2 :]
    earlier = log.split("\n")[: -len(end)]
    errors = [clip(line, 400) for line in earlier if _ERROR.search(line)][:_MOST_ERRORS]
    return "\n".join([*errors, "…", *end])


def _block(view: View[Any], name: str, block: Block, pages: Mapping[str, str]) -> Any:
    match block:
        case Heading(text):
            return html.H3(sentence(text))
        case Paragraph(text):
            return html.P(sentence(text, 4000))
        case Table():
            return _table(view, name, block)
        case Listing():
            return listing(view, f"{name}.{'diff' if block.language == 'diff' else 'txt'}", block)
        case ItemList(title, items):
            return html.Div([title and html.H3(sentence(title)), html.Ul([_item(item, pages) for item in items])])
        case Facts(pairs):
            return html.Ul([_item(Item(f"{name}: {value}"), pages) for name, value in pairs])


def _item(item: Item, pages: Mapping[str, str]) -> html.Li:
    lines = [f"{item.label} {item.text}".strip(), *item.details]
    return html.Li([html.Div(_linked(sentence(line, 4000), pages)) for line in lines])


def _linked(text: str, pages: Mapping[str, str]) -> Any:
    if not pages:
        return text
    parts = re.split(rf"\b({'|'.join(map(re.escape, pages))})\b", text)
    return [link(part, pages[part]) if part in pages else part for part in parts]


def _table(view: View[Any], name: str, block: Table) -> html.Div:
    window = window_of(view, name, len(block.rows), _ROWS_A_PAGE)
    keys = [label if block.header.index(label) == n else f"{label} ({n + 1})" for n, label in enumerate(block.header)]
    download = csv_link(view, name, keys, lambda: (dict(zip(keys, row, strict=True)) for row in block.rows))
    page = block.rows[window.offset :][:_ROWS_A_PAGE]
    rows = [[_cell(label, cell) for label, cell in zip(block.header, row, strict=True)] for row in page]
    foot = pager(view, name, window, len(block.rows), download)
    return html.Div([block.title and html.H3(sentence(block.title)), plain_table(block.header, rows), foot])


def _cell(label: str, value: object) -> Any:
    if not isinstance(value, str):
        return value
    return html.Code(clip(value, 400)) if label == "source" else sentence(value)
