"""A report as paragraphs, tables and listings, apart from how it is shown."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .text import markdown_table, markdown_text


class Section(NamedTuple):
    text: str
    """A paragraph, or the title of the table."""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()


class Listing(NamedTuple):
    """Text whose lines and spaces matter: a diff, a log, a command."""

    title: str
    text: str
    language: str = ""


Block = Section | Listing


def sections_markdown(sections: Iterable[Block]) -> str:
    return "\n".join(map(_markdown, sections))


def _markdown(block: Block) -> str:
    if isinstance(block, Listing):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"**{markdown_text(block.title)}**\n\n{fence}{block.language}\n{block.text.rstrip()}\n{fence}\n"
    text, header, rows = block
    return f"**{markdown_text(text)}**\n\n{markdown_table(header, rows)}" if header else f"{markdown_text(text)}\n"


def listed(names: Iterable[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if len(distinct) > most else "")
