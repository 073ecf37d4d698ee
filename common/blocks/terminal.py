"""Blocks as text for a terminal or a log."""

from collections.abc import Iterable, Iterator

from ..text import terminal_text
from .model import Block, Heading, Item, ItemList, Listing, Paragraph, Table


def to_terminal(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    previous = None
    for block in blocks:
        runs_on = isinstance(previous, Heading) or (isinstance(previous, Paragraph) and isinstance(block, Paragraph))
        if lines and not runs_on:
            lines.append("")
        lines += _lines(block)
        previous = block
    return "".join(f"{terminal_text(line).rstrip()}\n" for line in lines)


def _lines(block: Block) -> list[str]:
    match block:
        case Heading(text):
            return [f"== {text} =="]
        case Paragraph(text):
            return [text]
        case Table():
            body = table_lines(block)
        case Listing():
            body = [f"  {line}" for line in block.text.rstrip().split("\n")]
        case ItemList():
            body = list(item_lines(block.items))
    return [block.title, *body] if block.title else body


def item_lines(items: Iterable[Item]) -> Iterator[str]:
    for item in items:
        yield _one_line(item.text)
        yield from (f"    {_one_line(detail)}" for detail in item.details)


def table_lines(table: Table) -> list[str]:
    from tabulate import tabulate

    rows = table.rows
    cells = [[_one_line(cell) for cell in row] for row in rows]
    sides = ["right" if all(_is_figure(row[index]) for row in rows) else "left" for index in range(len(table.header))]
    return tabulate(
        cells, table.header, disable_numparse=True, colalign=sides if rows else None, preserve_whitespace=True
    ).split("\n")


def _one_line(cell: object) -> str:
    return "-" if cell is None else terminal_text(" ".join(str(cell).splitlines()))


def _is_figure(cell: object) -> bool:
    return isinstance(cell, int | float | None) or str(cell).endswith("%")
