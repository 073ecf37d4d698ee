"""What a report is made of. All text in a block is plain: each renderer escapes it in its own way."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    """A cell of None is shown as a dash."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    key_columns: int | None = None
    """Makes it a grid: so many columns name the row, and the rest hold figures. A wide grid is shown in parts."""


class Listing(NamedTuple):
    """Text whose lines and spaces matter: a diff, a log, a command."""

    title: str
    text: str
    language: str = ""


class Item(NamedTuple):
    text: str
    details: Sequence[str] = ()
    label: str = ""
    """What to call it by, such as a finding's id. It takes the place of the bullet."""


class ItemList(NamedTuple):
    title: str
    items: Sequence[Item]


class Facts(NamedTuple):
    """Names, each with its value."""

    pairs: Sequence[tuple[str, object]]


Block = Heading | Paragraph | Table | Listing | ItemList | Facts
