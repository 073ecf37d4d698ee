"""Printing: data to standard output, notices to standard error. Users' text is never read as markup."""

import contextlib
import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.blocks import Block, to_markdown, to_terminal
from ..common.blocks.terminal import WIDTH
from ..common.errors import WorkError
from ..common.text import terminal_text

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..db.database import Database


def notice(text: str) -> None:
    sys.stdout.flush()
    print(terminal_text(text), file=sys.stderr)


def print_notices(blocks: Iterable[Block]) -> None:
    sys.stdout.flush()
    print(to_terminal(blocks), end="", file=sys.stderr)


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


def print_blocks(blocks: Iterable[Block], output_format: str = "table", *, wrap: bool = False) -> None:
    if output_format == "markdown":
        text = to_markdown(blocks)
    else:
        text = to_terminal(blocks, max(WIDTH, shutil.get_terminal_size().columns), wrap=wrap)
    print(text, end="", flush=True)


def fail_for(problems: Sequence[str]) -> None:
    """Ends a command that did the rest of its work."""
    if problems:
        raise WorkError("\n  ".join(["not all the work could be done:", *problems]))


def opened(db: Path | None) -> "Database":
    from ..common.locations import database_path
    from ..db.database import Database

    return Database(database_path(db))


@contextlib.contextmanager
def reading(db: Path | None) -> Iterator["Connection"]:
    with opened(db) as database, database.read() as connection:
        yield connection
