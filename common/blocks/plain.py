"""Blocks as plain text for a form or a mail, which wraps lines by itself."""

from collections.abc import Iterable
from textwrap import indent

from ..text import terminal_text
from .model import Block, Heading, ItemList, Listing, Paragraph, Table
from .terminal import item_lines, table_lines


def to_plain(blocks: Iterable[Block]) -> str:
    return "\n".join(f"{terminal_text(_block(block))}\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return text.upper()
        case Paragraph(text):
            return text
        case Table():
            return _titled(block.title, "\n".join(table_lines(block)))
        case Listing(title, text):
            return _titled(title, text.rstrip())
        case ItemList(title, items):
            return _titled(title, "\n".join(item_lines(items)))


def _titled(title: str, body: str) -> str:
    return f"{title}:\n{indent(body, '    ')}" if title else body
