"""Tables that the server sorts and pages, and that download as CSV."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dash import html

from ...common.errors import InputError, unknown
from ...common.text import write_csv
from .. import links
from ..page import View
from .text import attributes, clip, figure

Row = Mapping[str, Any]

_LONGEST_CELL = 400


@dataclass(frozen=True)
class Column:
    key: str
    """In the rows, in the URL when sorting, and in the CSV header."""
    label: str
    cell: Callable[[Any], Any] | None = None
    numeric: bool = False
    """Set to the right, and sorted largest first."""
    sortable: bool = True
    class_name: str = ""
    """`wide` takes the spare room, `nowrap` stays on one line, and `optional` is hidden on a phone."""


@dataclass(frozen=True)
class Window:
    """The rows that are wanted. `sort` is a column's key, or None for the table's own order."""

    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int | None = None


def table(
    view: View[Any],
    name: str,
    columns: Sequence[Column],
    rows: Sequence[Row] | Callable[[Window], Iterable[Any]],
    total: int | None = None,
    *,
    page_size: int = 50,
    csv_columns: Sequence[str] = (),
    csv_row: Callable[[Any], Row] = dict,
    nothing: str = "Nothing matches.",
    searched: Callable[[Any], str] | None = None,
) -> html.Div:
    """`rows` is a list, or a function that sorts and pages `total` rows in SQL.

    Its state is in the parameters `NAME-sort` and `NAME-page`, which the page need not declare. Rows that are
    no mappings need a `cell` for each column, and `csv_row`. The static site has every row, and looks in what
    `searched` gives.
    """
    fetch = rows if callable(rows) else lambda window: _cut(rows, window)
    total = total or 0 if callable(rows) else len(rows)
    page_size = max(total, 1) if view.published else page_size
    window = window_of(view, name, total, page_size, [column.key for column in columns if column.sortable])
    whole = replace(window, offset=0, limit=None)
    download = csv_link(
        view, name, csv_columns or [column.key for column in columns], lambda: map(csv_row, fetch(whole))
    )
    if not total:
        return html.Div(nothing, className="nothing")
    head = html.Tr([_header(view, name, column, window) for column in columns])
    body = []
    for row in fetch(window):
        words = searched(row) if searched and view.published else None
        body.append(html.Tr([_cell(column, row) for column in columns], **attributes(data_search=words)))
    return html.Div([_framed(head, body), pager(view, name, window, total, download)], id=f"table-{name}")


def plain_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> html.Div:
    """A few rows, as they are. Cells may be components."""
    filled = ([row[index] for row in rows if row[index] is not None] for index in range(len(header)))
    kinds = ["numeric" if cells and all(type(cell) in (int, float) for cell in cells) else "" for cells in filled]
    head = html.Tr([html.Th(label, className=kind, scope="col") for label, kind in zip(header, kinds, strict=True)])
    body = [html.Tr([html.Td(_shown(c), className=kind) for c, kind in zip(row, kinds, strict=True)]) for row in rows]
    return _framed(head, body)


def window_of(view: View[Any], name: str, total: int, page_size: int, sortable: Sequence[str] = ()) -> Window:
    """A page past the end gives the last."""
    sort, page = (view.query.get(f"{name}-{part}", [""])[-1] for part in ("sort", "page"))
    if sort and sort.removeprefix("-") not in sortable:
        raise unknown("column to sort by", sort[:80], sortable)
    if page and not (page.isdecimal() and len(page) < 10):
        raise InputError(f"{page[:80]!r} is not a page number.")
    index = max(0, min(int(page or 1) - 1, (total - 1) // page_size))
    return Window(sort.removeprefix("-") or None, sort.startswith("-"), index * page_size, page_size)


def pager(view: View[Any], name: str, window: Window, total: int, *more: Any) -> html.Div:
    size = window.limit or total
    page, last = window.offset // size + 1, min(total, window.offset + size)

    def step(label: str, to: int, possible: bool) -> Any:
        href = links.url(view.path, **{**view.query, f"{name}-page": to if to > 1 else None})
        return html.A(label, href=href, className="button") if possible else html.Span(label, className="button off")

    if total <= size:
        return html.Div([html.Span(), *more], className="pager")
    steps = [step("Previous", page - 1, page > 1), step("Next", page + 1, last < total)]
    return html.Div([html.Span(f"{window.offset + 1:,} to {last:,} of {total:,}"), *more, *steps], className="pager")


def csv_link(view: View[Any], name: str, columns: Sequence[str], rows: Callable[[], Iterable[Row]]) -> html.A:
    def content() -> str:
        write_csv(rows(), columns, out := io.StringIO())
        return out.getvalue()

    return html.A("Download CSV", href=view.offer(f"{name}.csv", content), download="", className="quiet")


def _cut(rows: Sequence[Row], window: Window) -> Sequence[Row]:
    """Unknown values come last either way."""
    if key := window.sort:
        known = sorted((row for row in rows if row[key] is not None), key=lambda r: r[key], reverse=window.descending)
        rows = known + [row for row in rows if row[key] is None]
    return rows[window.offset :][: window.limit]


def _header(view: View[Any], name: str, column: Column, window: Window) -> html.Th:
    current = window.sort == column.key
    descending = not window.descending if current else column.numeric
    href = view.url(**{f"{name}-sort": f"-{column.key}" if descending else column.key})
    label = html.A(column.label, href=href) if column.sortable else column.label
    order = ("descending" if window.descending else "ascending") if current else None
    return html.Th(label, scope="col", **attributes(className=_classes(column), aria_sort=order))


def _cell(column: Column, row: Row) -> html.Td:
    value = column.cell(row) if column.cell else row[column.key]
    return html.Td(_shown(value), **attributes(className=_classes(column)))


def _classes(column: Column) -> str | None:
    return f"{'numeric' * column.numeric} {column.class_name}".strip() or None


def _shown(value: Any) -> Any:
    return clip(figure(value), _LONGEST_CELL) if isinstance(value, str | int | float | None) else value


def _framed(head: html.Tr, body: list[html.Tr]) -> html.Div:
    return html.Div(html.Table([html.Thead(head), html.Tbody(body)]), className="scroll")
