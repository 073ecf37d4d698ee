"""The one search: every word that was typed must stand somewhere in what a row shows."""

from sqlalchemy import ColumnElement, or_

from ...collector.names import kernel_name

_MOST_WORDS = 20
_LONGEST_WORD = 1000


def search_words(text: str) -> list[str]:
    """The slash of `case / kernel` only parts words, and a mangled name stands for its kernel's name."""
    words = []
    for word in text.replace("→", "->").split()[:_MOST_WORDS]:
        plain = kernel_name(word).brief if word.startswith("_Z") else word
        words += plain.replace("/", " ").split()
    return [word[:_LONGEST_WORD] for word in words[:_MOST_WORDS]]


def holds(word: str, *texts: ColumnElement[str]) -> ColumnElement[bool]:
    """SQLite's LIKE takes capitals for small letters."""
    return or_(*(text.contains(word, autoescape=True) for text in texts))


def shown_in(text: str, shown: str) -> bool:
    """For rows that are in hand."""
    return all(word.lower() in shown.lower() for word in search_words(text))
