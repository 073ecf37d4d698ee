"""Blocks as a fragment of HTML with no script and no style."""

from collections.abc import Iterable
from html import escape

from ..text import terminal_text
from .model import Block, Facts, Heading, Item, ItemList, Listing, Paragraph, Table


def to_html(blocks: Iterable[Block]) -> str:
    return "".join(f"{_block(block)}\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return _element(f"h{level}", text)
        case Facts(pairs):
            entries = [_element("dt", name) + _element("dd", value) + "\n" for name, value in pairs]
            return f"<dl>\n{''.join(entries)}</dl>"
        case Paragraph(text):
            return _element("p", text)
        case Table(title, header, rows):
            lines = [_row("th", header), *(_row("td", row) for row in rows)]
            return f'{_title(title)}<div class="wide"><table>\n{"".join(lines)}</table></div>'
        case Listing(title, text):
            return _title(title) + _element("pre", text)
        case ItemList(title, items):
            return f"{_title(title)}<ul>{''.join(map(_item, items))}</ul>"


def _element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(terminal_text(str(text)))}</{tag}>"


def _title(title: str) -> str:
    return f"{_element('h3', title)}\n" if title else ""


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(_element(tag, '-' if cell is None else cell) for cell in cells)}</tr>\n"


def _item(item: Item) -> str:
    lines = [f"{item.label} {item.text}".strip(), *item.details]
    return f"<li>{''.join(_element('div', line) for line in lines)}</li>\n"
