"""What a report is made of. All text in a block is plain: each renderer escapes it in its own way."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    """A cell of None is shown as a dash."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Listing(NamedTuple):
    """Text whose lines and spaces matter: a diff, a log, a command."""

    title: str
    text: str
    language: str = ""


class Item(NamedTuple):
    text: str
    details: Sequence[str] = ()


class ItemList(NamedTuple):
    title: str
    items: Sequence[Item]


Block = Heading | Paragraph | Table | Listing | ItemList
