"""Blocks as GitHub's Markdown."""

import re
from collections.abc import Iterable

from ..text import markdown_table, markdown_text, terminal_text
from .model import Block, Heading, ItemList, Listing, Paragraph, Table


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {markdown_text(text)}\n"
        case Paragraph(text):
            return f"{markdown_text(text)}\n"
        case Table(title, header, rows):
            return _title(title) + markdown_table(header, rows)
        case Listing(title, text, language):
            longest_run = max(map(len, re.findall("`+", text)), default=0)
            fence = "`" * max(3, longest_run + 1)
            return f"{_title(title)}{fence}{language}\n{terminal_text(text.rstrip())}\n{fence}\n"
        case ItemList(title, items):
            lines = []
            for item in items:
                lines.append(f"- {markdown_text(item.text)}\n")
                lines += [f"  - {markdown_text(detail)}\n" for detail in item.details]
            return _title(title) + "".join(lines)


def _title(title: str) -> str:
    return f"**{markdown_text(title)}**\n\n" if title else ""
