"""Prints figures by toolkit. A gap gets a footnote with its reason."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..analysis.findings.wording import gap_reason
from ..common.compilers import toolkit_title
from ..common.text import terminal_text
from .output import print_table

if TYPE_CHECKING:
    from ..analysis.kernels.show import Cell


def say(text: str = "") -> None:
    print(terminal_text(text))


def toolkit_heading(cell: "Cell") -> str:
    return toolkit_title(cell["toolkit_label"], cell["compiler"], brief=True)


class Footnotes:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def mark(self, text: str) -> str:
        return self._marks.setdefault(text, f"[{len(self._marks) + 1}]")

    def gap(self, cell: "Cell") -> str:
        return self.mark(gap_reason(cell))

    def kernel(self, cell: "Cell", paired: bool) -> str:
        mark = self.mark("paired: the library renamed this kernel between toolkits") if paired else ""
        return f"{cell['kernel'] or '(no kernels)'} {mark}".strip()

    def print(self) -> None:
        if self._marks:
            say()
        for text, mark in self._marks.items():
            say(f"{mark} {text}")


def print_grid(
    title: str,
    cells: Iterable["Cell"],
    header: Sequence[str],
    row_of: Callable[["Cell"], tuple[str, ...]],
    column_of: Callable[["Cell"], str],
    text_of: Callable[["Cell"], object],
    footnotes: Footnotes,
) -> None:
    rows: dict[tuple[str, ...], dict[str, object]] = {}
    for cell in cells:
        text = footnotes.gap(cell) if cell["gap"] else text_of(cell)
        rows.setdefault(row_of(cell), {})[column_of(cell)] = footnotes.gap(cell) if text is None else text
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    width = {column: max(len(column), *(len(str(row.get(column))) for row in rows.values())) for column in columns}
    print_table(
        [*header, *(column.rjust(width[column]) for column in columns)],
        ([*name, *(str(row[column]).rjust(width[column]) for column in columns)] for name, row in rows.items()),
        title,
    )
