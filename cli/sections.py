"""Prints a report of paragraphs, tables and listings."""

from collections.abc import Sequence

from ..common.blocks import Block, Listing, sections_markdown
from ..common.text import terminal_text
from .output import print_table


def print_sections(blocks: Sequence[Block], markdown: bool) -> None:
    if markdown:
        print(sections_markdown(blocks), end="")
        return
    for index, block in enumerate(blocks):
        if index and not (_is_paragraph(block) and _is_paragraph(blocks[index - 1])):
            print()
        if isinstance(block, Listing):
            print(terminal_text(block.title))
            for line in block.text.rstrip().split("\n"):
                print(terminal_text(f"  {line}".rstrip()))
        elif block.header:
            print_table(block.header, block.rows, block.text)
        else:
            print(terminal_text(block.text))


def _is_paragraph(block: Block) -> bool:
    return not isinstance(block, Listing) and not block.header
