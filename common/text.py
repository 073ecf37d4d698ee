"""Keeps users' text as text in spreadsheets, Markdown and terminals."""

import csv
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from .errors import InputError

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<|&~$#@!]|(?<![^\W_])_|_(?![^\W_])|(?<!-)>|:(?=//)|(?<=www)\.")
# Escape codes, marks that turn the direction of writing, and the bytes of a file name that is not UTF-8.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def write_csv(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = terminal_text(value)
    return f"'{text}" if value.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_text(value: object) -> str:
    """One line that renders as it reads, also in a table cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(terminal_text(str(value)).split()))


def terminal_text(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return terminal_text(" ".join(text.expandtabs(4).splitlines()))


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rough_time(seconds: float) -> str:
    """As in `about 4 minutes`."""
    if seconds < 55:
        return f"about {max(round(seconds / 10), 1) * 10} seconds"
    if seconds < 2 * 3600:
        return f"about {counted(round(seconds / 60), 'minute')}"
    return f"about {counted(round(seconds / 3600), 'hour')}"


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def listed(names: Iterable[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if len(distinct) > most else "")


def require_utf8(name: str) -> None:
    """For a file's name or a flag that is to be stored and shown."""
    try:
        name.encode()
    except UnicodeEncodeError:
        shown = os.fsencode(name).decode(errors="backslashreplace")
        raise InputError(f"{shown} is not UTF-8, as a source's name and a flag must be. Rename it.") from None
