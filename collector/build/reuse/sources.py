"""A build's files without their comments, as a key that can be had with no compiler.

A file is *pinned* if the code can depend on the numbers of its lines. Those are then part of the key.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ....db.blobs import content_hash
from ....db.builds import CitedLine
from ....db.recipe import Recipe, digest
from ...sources.comments import code_lines
from .text import NEEDS_ITS_LINES, keeps_lines

_MACRO_OF_A_LINE = re.compile(rb"__LINE__|\bassert\b|#\s*(?:line|\d)")
_CONDITION = re.compile(rb"#\s*(?:el)?if\b")


class _File(NamedTuple):
    code: str
    """The hash of its lines that hold code."""
    numbers: tuple[int, ...]
    """Of those lines."""
    may_name_a_line: bool
    has_condition: bool


@lru_cache(maxsize=2048)
def _read(content: bytes) -> _File:
    lines = dict(code_lines(content))
    code = b"\n".join(lines.values())
    return _File(content_hash(code), tuple(lines), _may_name_a_line(code), bool(_CONDITION.search(code)))


def _may_name_a_line(code: bytes) -> bool:
    return bool(_MACRO_OF_A_LINE.search(code) or NEEDS_ITS_LINES.search(code))


class SourceKeys:
    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self._recipe = recipe
        self._files = {
            posixpath.relpath(f"/{place}", f"/{recipe.directory}"): _read((folder / place).read_bytes())
            for place in recipe.files
        }
        """By the name that the compiler has for each."""

    def pinned(self, showing_lines: Collection[str] | None) -> set[str]:
        """`showing_lines` are the files whose preprocessed text may hold a line's number. None if that is unknown."""
        flags = " ".join(self._recipe.flags_of_all_units)
        naming = {name for name, file in self._files.items() if file.may_name_a_line}
        any_names = bool(naming) or _may_name_a_line(flags.encode())
        if keeps_lines(self._recipe) or (showing_lines is None and any_names):
            return set(self._files)
        # A number that only an `#if` reads leaves no trace in the text.
        testing = {name for name, file in self._files.items() if file.has_condition and any_names}
        return naming | testing | set(showing_lines or ())

    def identify(self, pinned: Collection[str], cited: Iterable[CitedLine]) -> tuple[str, tuple[CitedLine, ...]]:
        """The key, and the cited lines with what finds them again in equal sources."""
        cited = tuple(line._replace(ordinal=self._ordinal_of(line)) for line in cited)
        pinned = {*pinned, *(line.file for line in cited if line.ordinal is None)}
        if not pinned <= self._files.keys():  # A `#line` has given one of them another name.
            pinned = set(self._files)
        return self._key(sum(1 << place for place, name in enumerate(self._files) if name in pinned)), cited

    def has_key(self, key: str) -> bool:
        return key == self._key(int(key.partition(":")[0], 16))

    def moved(self, cited: Iterable[CitedLine]) -> tuple[CitedLine, ...]:
        """From a build whose key these sources have."""
        return tuple(
            line if line.ordinal is None else line._replace(number=self._files[line.file].numbers[line.ordinal])
            for line in cited
        )

    def _ordinal_of(self, line: CitedLine) -> int | None:
        numbers = self._files[line.file].numbers if line.file in self._files else ()
        return numbers.index(line.number) if line.number in numbers else None

    def _key(self, pinned: int) -> str:
        """`pinned` has a bit for each file."""
        files = [
            (name, file.code, file.numbers if pinned >> place & 1 else None)
            for place, (name, file) in enumerate(self._files.items())
        ]
        return f"{pinned:x}:{digest(replace(self._recipe, files={}).hash, files)[:32]}"
