"""Blocks as plain text for a form or a mail."""

from collections.abc import Iterable
from textwrap import indent

from ..text import terminal_text
from .columns import table_text
from .model import Block, Facts, Heading, ItemList, Listing, Paragraph, Table
from .terminal import WIDTH, item_lines

_INDENT = "    "


def to_plain(blocks: Iterable[Block]) -> str:
    return "\n".join(f"{terminal_text(_block(block))}\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return text.upper()
        case Paragraph(text):
            return text
        case Facts(pairs):
            return "\n".join(f"{name}: {value}" for name, value in pairs)
        case Table():
            return _titled(block.title, table_text(block, WIDTH - len(_INDENT)))
        case Listing(title, text):
            return _titled(title, text.rstrip())
        case ItemList(title, items):
            return _titled(title, "\n".join(item_lines(items)))


def _titled(title: str, body: str) -> str:
    return f"{title}:\n{indent(body, _INDENT)}" if title else body
