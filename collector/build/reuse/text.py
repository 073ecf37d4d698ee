"""What a build's front end reads, as a key that comments and blank lines do not change."""

import hashlib
import mmap
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

from ....db.builds import CitedLine
from ....db.recipe import Recipe, digest
from ....db.toolkits import toolkit_key
from ...compilers import Toolkit
from ...sources.flags import MACROS_FILE, PRE_INCLUDE, WITH_FILE, read_flags
from .citations import SourceLine, cited_in, preprocessor_lines

# # 12 "include/grid.cuh" 2 3
_OWN_MARKER = re.compile(rb'\n# (\d+) "([^/\n].*)"(?: [12])?( 3)?(?: 4)?(?=\n)')
_OTHER_MARKER = re.compile(rb'\n# \d+ "/')
# The front end fills these in, after the preprocessor. A raw string's blank lines are part of it.
NEEDS_ITS_LINES = re.compile(rb'__builtin_(?:LINE|COLUMN)|source_location|R"([^\s()]{0,16})\((?!.*\)\1")')
_DIGIT = re.compile(rb"\d")
_LONGEST_CALL = 100
_FLAGS_THAT_KEEP_LINES = frozenset(["-G", "--device-debug", "-src-in-ptx", "--source-in-ptx"])


def setup_key(recipe: Recipe, toolkit: Toolkit, arch: str) -> str:
    """All but the text. It begins the text's key, so a build with other flags need not even be preprocessed."""
    flags = [flag for unit in recipe.units for flag in read_flags(unit.flags)]
    # Files of options and controls are read past the preprocessor.
    files = [flag.value or "" for flag in flags if flag.name in set(WITH_FILE) - {PRE_INCLUDE, MACROS_FILE}]
    contents = [recipe.files.get(recipe.place_of(file)) for file in files]
    units = [vars(unit) for unit in recipe.units]
    return digest(units, recipe.separate, contents, toolkit_key(toolkit.record), toolkit.newer_gcc, arch)[:16]


def keeps_lines(recipe: Recipe) -> bool:
    return not _FLAGS_THAT_KEEP_LINES.isdisjoint(recipe.flags_of_all_units)


class Text:
    """The case's own lines count by their order, and not by their numbers, unless the code can depend on those."""

    def __init__(self, recipe: Recipe, setup: str) -> None:
        self._setup = setup
        self._code, self._numbering = hashlib.sha256(), hashlib.sha256()
        self._lines: dict[SourceLine, int] = {}
        """Each own line that holds code, with its position among them. Equal texts have equal positions."""
        self._showing_lines: set[str] = set()
        self.needs_its_lines = keeps_lines(recipe)

    @classmethod
    def preprocessed(cls, recipe: Recipe, setup: str, folders: Iterable[Path], log: str) -> "Text | None":
        """From what nvcc kept of each unit, and the preprocessor's messages, which a `#warning` alone changes."""
        text = cls(recipe, setup)
        for folder in folders:
            paths = sorted(folder.glob("*.ii"))
            if not (paths and all(map(text._add_preprocessed, paths))):
                return None
        text._code.update(digest([re.sub(r"\d+|\|.*|\s", "", line) for line in preprocessor_lines(log)]).encode())
        return text

    def key(self) -> str:
        return self._setup + digest(self._code.hexdigest(), self.needs_its_lines and self._numbering.hexdigest())[:32]

    def cited(self, log: str) -> tuple[CitedLine, ...] | None:
        """The lines that a build's messages name. None if one could move without the text telling."""
        cited = set() if self.needs_its_lines else cited_in(log)
        if not cited <= self._lines.keys():
            return None
        return tuple(sorted(CitedLine(self._lines[line], line.file, line.number) for line in cited))

    def files_showing_lines(self) -> set[str]:
        """The case's own, in which the code may hold the number of a line."""
        return {line.file for line in self._lines} if self.needs_its_lines else self._showing_lines

    def lines_at(self, positions: Iterable[int]) -> tuple[CitedLine, ...]:
        lines = list(self._lines)
        return tuple(CitedLine(position, lines[position].file, lines[position].number) for position in positions)

    def _add_preprocessed(self, path: Path) -> bool:
        """The copy's files have relative names, and all others are hashed as they stand. False if it names no file."""
        if not path.stat().st_size:
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            markers = list(_OWN_MARKER.finditer(content))
            for marker, following in zip_longest(markers, markers[1:]):
                end = following.start() if following else len(content)
                other = _OTHER_MARKER.search(content, marker.end(), end)
                self._add_own(marker, content[marker.end() + 1 : other.start() if other else end])
                if other:
                    self._code.update(content[other.start() : end])
        return bool(markers)

    def _add_own(self, marker: re.Match[bytes], text: bytes) -> None:
        self.needs_its_lines |= bool(NEEDS_ITS_LINES.search(text))
        self._numbering.update(marker[0] + text)
        file, is_system = posixpath.normpath(os.fsdecode(marker[2])), bool(marker[3])
        lines = {number: line for number, line in enumerate(text.split(b"\n"), int(marker[1])) if line.strip()}
        for number, line in lines.items():
            position = self._lines.setdefault(SourceLine(file, number), len(self._lines))
            self._code.update(b"\n%s %d %d %s" % (marker[2], is_system, position, line))
        if file not in self._showing_lines and _may_show_a_number(lines):
            self._showing_lines.add(file)


def _may_show_a_number(lines: Mapping[int, bytes]) -> bool:
    """Any macro may have expanded `__LINE__`. One that was called over several lines may give any of them."""
    for number, following in zip_longest(lines, list(lines)[1:]):
        if _DIGIT.search(lines[number]):
            last = following or number + _LONGEST_CALL
            if any(b"%d" % each in lines[number] for each in range(number, last + 1)):
                return True
    return False
