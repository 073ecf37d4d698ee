"""Lays a table out in columns of text that fit a width."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..text import one_line
from .model import Table

_GAP = 2
_HEADER_PADDING = 2  # tabulate's
_NARROW_PROSE, _NARROWEST_PROSE = 20, 14
_PERCENTAGE = re.compile(r"[-+]?[\d.,]+%")
# lu_solve<float, 8>    51 -> 156
_KEPT_TOGETHER = re.compile(r"(?<=\w)<[^<>]{1,24}>|(?<=[\d%]) -> (?=\d)")
_GLUE = "\N{NO-BREAK SPACE}"
_LONG_CELL = "\0"


@dataclass(frozen=True)
class _Column:
    header: str
    cells: Sequence[str]
    figures: bool
    overhangs: bool = False
    """It is as narrow as its header. A longer cell runs on, and the rest of its row comes on the next line."""

    @cached_property
    def widest(self) -> int:
        if self.overhangs:
            return self.narrowest
        return max([len(self.header) + _HEADER_PADDING, *map(len, self.cells)])

    @cached_property
    def narrowest(self) -> int:
        """A figure or a word is never broken, so that it can be searched for and copied."""
        whole = set() if self.overhangs else set(self.cells)
        if not self.figures:
            whole = {word for cell in whole for word in _glued(cell).split(" ")}
        header = max(map(len, self.header.split()), default=0) + _HEADER_PADDING
        return max([header, *map(len, whole)])

    def width(self, limit: int) -> int:
        return min(self.widest, max(self.narrowest, limit))


def table_text(table: Table, width: int) -> str:
    columns = [_column(table, index) for index in range(len(table.header))]
    if table.key_columns is None:
        return _tabulated(_with_overhangs(columns, width), width)
    keys, figures = columns[: table.key_columns], columns[table.key_columns :]
    keys = _with_overhangs(keys, width - _GAP - max((column.narrowest for column in figures), default=0))
    return "\n\n".join(_tabulated(_with_overhangs(part, width), width) for part in _parts(keys, figures, width))


def _column(table: Table, index: int) -> _Column:
    values = [row[index] for row in table.rows]
    if table.key_columns is None:
        figures = all(isinstance(value, int | float | None) or _PERCENTAGE.fullmatch(str(value)) for value in values)
    else:
        figures = index >= table.key_columns
    cells = ["-" if value is None else one_line(str(value)) for value in values]
    return _Column(one_line(table.header[index]), cells, figures)


def _with_overhangs(columns: Sequence[_Column], width: int) -> list[_Column]:
    """Where wrapping is not enough, the columns with the longest words overhang."""
    columns = list(columns)
    for index in sorted(range(len(columns)), key=lambda index: -columns[index].narrowest):
        if _total(_widths(columns, _NARROWEST_PROSE)) <= width:
            break
        columns[index] = replace(columns[index], figures=False, overhangs=True)
    return columns


def _parts(keys: list[_Column], figures: list[_Column], width: int) -> Iterator[list[_Column]]:
    """As many columns of figures at a time as fit beside the keys."""
    part: list[_Column] = []
    for column in figures:
        if part and _total(_widths([*keys, *part, column], _NARROW_PROSE)) > width:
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

    rooms = _fitted(columns, width)
    header = [_wrapped(column.header, room - _HEADER_PADDING) for column, room in zip(columns, rooms, strict=True)]
    rows, long_cells = [], []
    for cells in zip(*(column.cells for column in columns), strict=True):
        row = []
        for column, room, cell in zip(columns, rooms, cells, strict=True):
            if column.overhangs and len(cell) > room:
                long_cells.append(cell)
                rows.append([*row, _LONG_CELL, *[""] * (len(columns) - len(row) - 1)])
                row = [""] * (len(row) + 1)
            else:
                row.append(_wrapped(cell, room))
        if any(row):
            rows.append(row)
    sides = ["right" if column.figures else "left" for column in columns]
    text = tabulate(rows, header, disable_numparse=True, colalign=sides if rows else None, preserve_whitespace=True)
    waiting = iter(long_cells)
    lines = (line.partition(_LONG_CELL) for line in text.split("\n"))
    return "\n".join(_run_on(start, next(waiting), width) if mark else start for start, mark, _ in lines)


def _run_on(start: str, cell: str, width: int) -> str:
    """Only a word that is longer than a whole line is broken."""
    line = f"{start[:-1].replace(' ', _GLUE)} {_glued(cell)}" if start else _glued(cell)
    return textwrap.fill(line, width, break_on_hyphens=False).replace(_GLUE, " ")


def _wrapped(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return textwrap.fill(_glued(text), width, break_long_words=False, break_on_hyphens=False).replace(_GLUE, " ")


def _glued(text: str) -> str:
    return _KEPT_TOGETHER.sub(lambda match: match[0].replace(" ", _GLUE), text)
