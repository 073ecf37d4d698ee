"""A report is a list of blocks. A feature words it once, and a renderer shows it."""

from .html import to_html
from .markdown import to_markdown
from .model import Block, Facts, Heading, Item, ItemList, Listing, Paragraph, Table
from .plain import to_plain
from .terminal import to_terminal

__all__ = [
    "Block",
    "Facts",
    "Heading",
    "Item",
    "ItemList",
    "Listing",
    "Paragraph",
    "Table",
    "to_html",
    "to_markdown",
    "to_plain",
    "to_terminal",
]
