"""Lays a table out in columns of text that fit a width."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..text import one_line
from .model import Table

_GAP = 2
_HEADER_PADDING = 2  # tabulate's
_NARROWEST_PROSE = 20
_PERCENTAGE = re.compile(r"[-+]?[\d.,]+%")
# lu_solve<float, 8>    51 -> 156
_KEPT_TOGETHER = re.compile(r"(?<=\w)<[^<>]{1,24}>|(?<=[\d%]) -> (?=\d)")
_GLUE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class _Column:
    header: str
    cells: Sequence[str]
    figures: bool

    @cached_property
    def widest(self) -> int:
        return max([len(self.header) + _HEADER_PADDING, *map(len, self.cells)])

    @cached_property
    def narrowest(self) -> int:
        """A figure or a word is never broken, so that it can be searched for and copied."""
        whole = set(self.cells)
        if not self.figures:
            whole = {word for cell in whole for word in _glued(cell).split(" ")}
        header = max(map(len, self.header.split()), default=0) + _HEADER_PADDING
        return max([header, *map(len, whole)])

    def width(self, limit: int) -> int:
        return min(self.widest, max(self.narrowest, limit))


def table_text(table: Table, width: int) -> str:
    columns = [_column(table, index) for index in range(len(table.header))]
    if table.key_columns is None:
        return _tabulated(columns, width)
    parts = _parts(columns[: table.key_columns], columns[table.key_columns :], width)
    return "\n\n".join(_tabulated(part, width) for part in parts)


def _column(table: Table, index: int) -> _Column:
    values = [row[index] for row in table.rows]
    if table.key_columns is None:
        figures = all(isinstance(value, int | float | None) or _PERCENTAGE.fullmatch(str(value)) for value in values)
    else:
        figures = index >= table.key_columns
    cells = ["-" if value is None else one_line(str(value)) for value in values]
    return _Column(one_line(table.header[index]), cells, figures)


def _parts(keys: list[_Column], figures: list[_Column], width: int) -> Iterator[list[_Column]]:
    """As many columns of figures at a time as fit beside the keys."""
    part: list[_Column] = []
    for column in figures:
        if part and _total(_widths([*keys, *part, column], _NARROWEST_PROSE)) > width:
            yield keys + part
            part = []
        part.append(column)
    yield keys + part


def _widths(columns: Sequence[_Column], prose: int) -> list[int]:
    """With the headers of figures wrapped, and the other columns wrapped at `prose`."""
    return [column.narrowest if column.figures else column.width(prose) for column in columns]


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _fitted(columns: Sequence[_Column], width: int) -> list[int]:
    """The widest columns give way first."""
    widths = [column.widest for column in columns]
    prose = width
    while _total(widths) > width and prose >= _NARROWEST_PROSE:
        widths = _widths(columns, prose)
        prose -= 1
    return widths


def _tabulated(columns: Sequence[_Column], width: int) -> str:
    from tabulate import tabulate

    header, cells = [], []
    for column, room in zip(columns, _fitted(columns, width), strict=True):
        header.append(_wrapped(column.header, room - _HEADER_PADDING))
        cells.append([_wrapped(cell, room) for cell in column.cells])
    rows = list(zip(*cells, strict=True))
    sides = ["right" if column.figures else "left" for column in columns]
    return tabulate(rows, header, disable_numparse=True, colalign=sides if rows else None, preserve_whitespace=True)


def _wrapped(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return textwrap.fill(_glued(text), width, break_long_words=False, break_on_hyphens=False).replace(_GLUE, " ")


def _glued(text: str) -> str:
    return _KEPT_TOGETHER.sub(lambda match: match[0].replace(" ", _GLUE), text)
