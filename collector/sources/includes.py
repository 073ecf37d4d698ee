"""Finds the user's headers that a source can reach, under any toolkit and arch.

A compiler's own list would differ with `#if __CUDA_ARCH__`, and a revision must not. So every `#include` is followed,
whatever condition it stands under: a header too many costs a rebuild, a header too few would cost a wrong figure.
"""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ...common.errors import InputError
from ...db.blobs import content_hash
from .system_headers import is_shared, is_toolkits

MOST_FILE_BYTES = 256 * 2**20
MOST_FILES = 50_000

# A toolkit's own headers include from these, and get the user's copy if an include folder has one.
_TOOLKIT_LIBRARIES = ("cub", "cuda", "nv", "thrust")

_SPACE = r"(?:[ \t]|/\*[^*\n]*\*/)*"
# #include "grid.cuh"   #include_next <math.h>   __has_include(<cuda/std/span>)   #include BACKEND(fft)
_INCLUDE = re.compile(
    rf"(?:\#{_SPACE}include|__has_include)(?P<next>_next)?\b{_SPACE}\(?{_SPACE}"
    r'(?:"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>|(?P<computed>\w.*))'
)
# #define BACKEND(name) STRINGIFY(backends/name.cuh)
_DEFINE = re.compile(r"\#[ \t]*define[ \t]+(\w+)(.*)")
_WORD = re.compile(r"[A-Za-z0-9]+")
_IDENTIFIER = re.compile(r"\w+")
_PATH = re.compile(r"[\w./+-]*[./][\w./+-]+")

_Place = tuple[Path, Path, bool]
"""A folder to look in, with the `anchor` and `by_absolute_path` of what is found there."""


@dataclass(frozen=True)
class SourceFile:
    content: bytes
    hash: str
    includes: tuple[dict[str, str], ...]

    @property
    def text(self) -> str:
        return os.fsdecode(self.content).replace("\\\r\n", "").replace("\\\n", "")

    @cached_property
    def defines(self) -> list[tuple[str, str]]:
        return _DEFINE.findall(self.text)


@dataclass(frozen=True)
class Reached:
    path: Path
    """As the compiler would spell it, with links unresolved and `..` folded."""
    file: SourceFile
    anchor: Path
    """The source's or include folder from which relative steps lead to it."""
    by_absolute_path: bool = False


class IncludeScanner:
    """Reads each file once, so that all the cases of a run see one state of it."""

    def __init__(self) -> None:
        self._files: dict[Path, SourceFile | None] = {}
        # A library such as Boost asks for the same names many thousand times.
        self._find = cache(self._find_anew)
        self._guess = cache(self._guess_anew)
        self._listing = cache(_listing)

    def read(self, path: Path) -> SourceFile | None:
        if path not in self._files:
            self._files[path] = _read(path) if os.path.isfile(path) else None  # noqa: PTH113 (a name may be too long)
        return self._files[path]

    def reach(self, starts: Iterable[Reached], folders: Sequence[Path], macros: Sequence[str]) -> list[Reached]:
        """Each file once for every anchor that leads to it. `macros` are as after -D."""
        reached: dict[tuple[Path, Path], Reached] = {}
        pending = [*starts, *self._vendored_libraries(folders)]
        computed: list[tuple[Reached, str]] = []
        # A library may include the header that a macro names: -DEIGEN_MATRIX_PLUGIN="extras.h".
        for name in _PATH.findall(" ".join(macros)):
            pending += self._resolve(name, None, folders) if not name.startswith("/") else []
        while pending:
            while pending:
                here = pending.pop()
                if (here.path, here.anchor) in reached:
                    continue
                reached[here.path, here.anchor] = here
                if len(reached) > MOST_FILES:
                    raise InputError(f"a source may include at most {MOST_FILES:,} files; {here.path} is one more")
                for include in here.file.includes:
                    if include["computed"]:
                        computed.append((here, include["computed"]))
                    else:
                        beside = here if include["quoted"] else None
                        found = self._resolve(include["quoted"] or include["angled"], beside, folders)
                        pending += found if include["next"] else found[:1]
            if computed:
                candidates = self._computed(computed, reached.values(), folders, macros)
                pending = [found for found in candidates if (found.path, found.anchor) not in reached]
        return list(reached.values())

    def _resolve(self, name: str, beside: Reached | None, folders: Sequence[Path]) -> list[Reached]:
        if name.startswith("/"):
            path = Path(os.path.normpath(name))
            return [Reached(path, file, path.parent, True)] if (file := self.read(path)) else []
        places = [(beside.path.parent, beside.anchor, beside.by_absolute_path)] if beside else []
        places += [(folder, folder, False) for folder in folders]
        return [found for place in places if (found := self._find(name, *place))]

    def _find_anew(self, name: str, folder: Path, anchor: Path, by_absolute_path: bool) -> Reached | None:
        file, path = self.read(folder / name), Path(os.path.normpath(folder / name))
        return Reached(path, file, anchor, by_absolute_path) if file and not is_toolkits(path, anchor) else None

    def _vendored_libraries(self, folders: Sequence[Path]) -> Iterator[Reached]:
        for folder in folders:
            for library in () if is_shared(folder) else _TOOLKIT_LIBRARIES:
                if any((folder / library / mark).exists() for mark in ("version.h", "version.cuh", "std", "target")):
                    paths = (folder / library).rglob("*")
                    yield from (Reached(path, file, folder) for path in paths if (file := self.read(path)))

    def _computed(
        self,
        computed: Sequence[tuple[Reached, str]],
        reached: Iterable[Reached],
        folders: Sequence[Path],
        macros: Sequence[str],
    ) -> Iterator[Reached]:
        """Every file whose path can be spelled from the words that an `#include MACRO` could expand to."""
        bodies: dict[str, set[str]] = defaultdict(set)
        for name, body in (macro.partition("=")[::2] for macro in macros):
            bodies[name].add(body)
        for here in reached:
            for name, body in here.file.defines:
                bodies[name].add(body)
        askers: dict[str, dict[_Place, None]] = defaultdict(dict)
        for here, operand in computed:
            askers[operand.strip()][here.path.parent, here.anchor, here.by_absolute_path] = None
        names = sorted(bodies)
        for operand, places in askers.items():
            text = _expansions(operand, bodies, names)
            words = frozenset(_WORD.findall(text))
            written = frozenset(name for name in _PATH.findall(text) if not name.startswith("/"))
            everywhere = [*((folder, folder, False) for folder in folders), *places]
            if all(folder.is_relative_to(anchor / "boost") for folder, anchor, _ in places):
                # Boost's words can spell nearly all of it, but it pastes names together only within one library.
                libraries = {
                    (anchor.joinpath(*f.relative_to(anchor).parts[:2]), anchor, by) for f, anchor, by in places
                }
                guesses = [(frozenset[str](), place) for place in everywhere]
                guesses += [(words, place) for place in sorted(libraries) if place[0].name != "boost"]
            else:
                guesses = [(words, place) for place in everywhere]
            for guessed, place in guesses:
                yield from self._guess(written, guessed, place)

    def _guess_anew(self, written: frozenset[str], words: frozenset[str], place: _Place) -> list[Reached]:
        names = sorted({*written, *self._spellable(place[0], words)})
        return [found for name in names if (found := self._find(name, *place))]

    def _spellable(self, folder: Path, words: frozenset[str], depth: int = 8) -> Iterator[str]:
        for name, pieces, is_folder in self._listing(folder):
            if not all(_is_spelled_by(piece, words) for piece in pieces):
                continue
            if not is_folder:
                yield name
            elif depth > 1:
                yield from (f"{name}/{each}" for each in self._spellable(folder / name, words, depth - 1))


def _read(path: Path) -> SourceFile:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_FILE_BYTES // 2**20} MB for a source file")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    file = SourceFile(content, content_hash(content), ())
    return SourceFile(content, file.hash, tuple(match.groupdict() for match in _INCLUDE.finditer(file.text)))


def _expansions(operand: str, bodies: dict[str, set[str]], names: Sequence[str]) -> str:
    """`names` are those of `bodies`, sorted."""
    texts, pending, seen = [], [operand], set()
    while pending:
        texts.append(pending.pop())
        for name in set(_IDENTIFIER.findall(texts[-1])) - seen:
            seen.add(name)
            # A name that ends in _ is the stem of names that ## will complete.
            stem = name.endswith("_")
            for macro in names[bisect_left(names, name) : bisect_left(names, f"{name}\U0010ffff")] if stem else [name]:
                pending += bodies.get(macro, ())
    return " ".join(texts)


def _listing(folder: Path) -> list[tuple[str, list[str], bool]]:
    """Each entry's name, the words in it, and whether it is a folder."""
    paths = [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []
    return [(path.name, pieces, path.is_dir()) for path in paths if (pieces := _WORD.findall(path.name))]


def _is_spelled_by(piece: str, words: frozenset[str]) -> bool:
    ends = {0}
    for end in range(1, len(piece) + 1):
        if any(piece[start:end] in words for start in ends):
            ends.add(end)
    return len(piece) in ends
