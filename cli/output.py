"""Printing: data to standard output, notices to standard error. Users' text is never read as markup."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.text import terminal_text

if TYPE_CHECKING:
    from sqlalchemy import Connection


def notice(text: str) -> None:
    sys.stdout.flush()
    print(terminal_text(text), file=sys.stderr)


def print_json(data: Any) -> None:
    json.dump(data, sys.stdout, indent=2)
    print()


def print_json_rows(rows: Iterable[Any]) -> None:
    """A list of any length, a row to a line."""
    separator = "["
    for row in rows:
        print(separator, json.dumps(row), sep="\n", end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """One line for each row, so that grep works. None is shown as a dash."""
    from tabulate import tabulate

    rows = list(rows)
    cells = [["-" if cell is None else terminal_text(" ".join(str(cell).splitlines())) for cell in row] for row in rows]
    sides = ["right" if all(_is_figure(row[index]) for row in rows) else "left" for index in range(len(header))]
    if title:
        print(terminal_text(title))
    print(tabulate(cells, header, disable_numparse=True, colalign=sides if rows else None, preserve_whitespace=True))


def _is_figure(cell: object) -> bool:
    return isinstance(cell, int | float | None) or str(cell).endswith("%")


@contextlib.contextmanager
def reading(db: Path | None) -> Iterator["Connection"]:
    from ..common.locations import database_path
    from ..db.database import Database

    with Database(database_path(db)) as database, database.read() as connection:
        yield connection
