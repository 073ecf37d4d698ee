"""Blocks as text for a terminal or a log. Only tables are wrapped, so a sentence stays one line for grep."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from ..text import one_line, terminal_text
from .columns import table_text
from .model import Block, Facts, Heading, Item, ItemList, Listing, Paragraph, Table

WIDTH = 100


def to_terminal(blocks: Iterable[Block], width: int = WIDTH, *, wrap: bool = False) -> str:
    """With `wrap`, sentences and items are wrapped too."""
    lines: list[str] = []
    previous = None
    for block in blocks:
        runs_on = isinstance(previous, Heading) or (isinstance(previous, Paragraph) and isinstance(block, Paragraph))
        if lines and not runs_on:
            lines.append("")
        if wrap and isinstance(block, Paragraph | ItemList):
            lines += [_wrapped(line, width) for line in _lines(block, width)]
        else:
            lines += _lines(block, width)
        previous = block
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _wrapped(line: str, width: int) -> str:
    indent = " " * (len(line) - len(re.sub(r"^(?:- | +)", "", line)))
    return textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _lines(block: Block, width: int) -> list[str]:
    match block:
        case Heading(text):
            return [f"== {one_line(text)} =="]
        case Paragraph(text):
            return [one_line(text)]
        case Facts(pairs):
            longest = max((len(name) for name, _ in pairs), default=0)
            return [one_line(f"{name:{longest}}  {value}") for name, value in pairs]
        case Table():
            body = table_text(block, width).split("\n")
        case Listing():
            body = [f"  {line}" for line in terminal_text(block.text.rstrip()).split("\n")]
        case ItemList():
            body = list(item_lines(block.items))
    return [one_line(block.title), *body] if block.title else body


def item_lines(items: Iterable[Item]) -> Iterator[str]:
    for item in items:
        bullet = f"{item.label}  " if item.label else "- "
        yield one_line(bullet + item.text)
        for detail in item.details:
            yield " " * len(bullet) + one_line(detail)
