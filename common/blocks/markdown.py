"""Blocks as GitHub's Markdown."""

import re
from collections.abc import Iterable

from ..text import markdown_text, terminal_text
from .model import Block, Facts, Heading, ItemList, Listing, Paragraph, Table

# - a list    1. a list    12) a list    ---
_STARTS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {markdown_text(text)}\n"
        case Paragraph(text):
            return _line(text)
        case Facts(pairs):
            return "".join(f"- **{markdown_text(name)}:** {markdown_text(value)}\n" for name, value in pairs)
        case Table(title, header, rows):
            return _title(title) + "".join(map(table_row, [header, ["---"] * len(header), *rows]))
        case Listing(title, text, language):
            longest_run = max(map(len, re.findall("`+", text)), default=0)
            fence = "`" * max(3, longest_run + 1)
            return f"{_title(title)}{fence}{language}\n{terminal_text(text.rstrip())}\n{fence}\n"
        case ItemList(title, items):
            lines = []
            for item in items:
                lines.append("- " + _line(f"{item.label} {item.text}"))
                lines += ["  - " + _line(detail) for detail in item.details]
            return _title(title) + "".join(lines)


def table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join('-' if cell is None else markdown_text(cell) for cell in cells)} |\n"


def _line(text: str) -> str:
    return _STARTS_A_BLOCK.sub(r"\1\\", markdown_text(text)) + "\n"


def _title(title: str) -> str:
    return f"**{markdown_text(title)}**\n\n" if title else ""
