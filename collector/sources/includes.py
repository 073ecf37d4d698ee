"""Finds the user's headers that a source names, under any toolkit and arch.

A compiler's own list differs with `#if __CUDA_ARCH__`, and a revision should not. So every name that is written out is
followed, whatever condition it stands under. Any other name is a compiler's to tell: see `asked.py`.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError, WorkError
from ...common.notices import warn
from .directives import HEADER_NAME, Include, SourceFile, read_source
from .system_headers import holds_only_libraries, is_toolkits

MOST_FILES = 50_000


@dataclass(frozen=True)
class Reached:
    path: Path
    """As the compiler would spell it, with `..` folded."""
    file: SourceFile
    anchor: Path
    """The source's or include folder from which relative steps lead to it."""
    live: bool = False
    """The compiler reads it in place, as a macro makes an absolute path that leads to it."""


class Detour(NamedTuple):
    """An include by an absolute path or through `..`, which may lead elsewhere in a copy than in the tree."""

    includer: Path | None
    operand: str | None
    """None if no one name can be put in its place."""
    name: str
    folder: Path
    """Where the name was looked up."""
    found: Path


@dataclass
class Reach:
    files: dict[tuple[Path, Path, bool], Reached] = field(default_factory=dict)
    """Each file once for every anchor that leads to it."""
    detours: list[Detour] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """Those that are written out, found or not."""
    by_macro: list[tuple[Reached, Include]] = field(default_factory=list)


class Folders(NamedTuple):
    """Where a name is looked up, in order."""

    for_quotes: Sequence[Path]
    for_brackets: Sequence[Path]


class IncludeScanner:
    """Reads each file once, so that all the cases of a run see one state of it."""

    def __init__(self, relocate: Callable[[Path], Path] = lambda path: path) -> None:
        """`relocate` says where the file of an absolute path is to be taken from."""
        self.relocate = relocate
        self._files: dict[Path, SourceFile | None] = {}
        self._told: set[Path] = set()
        # A library such as Boost asks for the same names many thousand times.
        self.find = cache(self._find)

    def read(self, path: Path) -> SourceFile | None:
        if path not in self._files:
            is_file = os.path.isfile(path)  # noqa: PTH113 (a name may be too long)
            self._files[path] = read_source(path) if is_file else None
        return self._files[path]

    def _find(self, name: str, folder: Path, anchor: Path, live: bool = False) -> Reached | None:
        written = folder / name
        file = self.read(written)
        if file is None:
            return None
        path = folded(written)
        if str(path) != os.path.normpath(written):
            anchor = path.parent
        if not is_toolkits(path, anchor):
            return Reached(path, file, anchor, live)
        if holds_only_libraries(anchor) and anchor not in self._told:
            self._told.add(anchor)
            warn(f"{anchor} has headers of CUDA's libraries, such as {name}. Each toolkit's own are used instead.")
        return None


def folded(path: Path) -> Path:
    """The path without `..`. After a linked folder, that leads to the parent of the link's target."""
    if ".." not in path.parts:
        return path
    plain = Path(os.path.normpath(path))
    if os.path.realpath(path) == os.path.realpath(plain):
        return plain
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:last])), *path.parts[last:])


class Search:
    """Follows the includes of one module."""

    def __init__(
        self, scanner: IncludeScanner, folders: Folders, macros: Sequence[str], shared_macros: Set[str] | None
    ) -> None:
        """`macros` are as after -D. Every module has the `shared_macros`, which is None if there is no other."""
        self._scanner, self._folders, self._macros, self._shared_macros = scanner, folders, macros, shared_macros
        self._reach = Reach()

    def reach(self, starts: Iterable[Reached], asked: Collection[str]) -> Reach:
        """`asked` are the names that only a compiler could tell."""
        reach, pending = self._reach, list(starts)
        detours: list[Detour] = []
        while pending:
            self._follow(pending)
            # Any new file may define a macro anew.
            detours = []
            found = [*self._named_by_macros(detours), *self._named_by_compilers(asked, detours)]
            pending = [each for each in found if (each.path, each.anchor, each.live) not in reach.files]
        reach.detours += detours
        return reach

    def _follow(self, pending: list[Reached]) -> None:
        reach = self._reach
        while pending:
            here = pending.pop()
            if (here.path, here.anchor, here.live) in reach.files:
                continue
            reach.files[here.path, here.anchor, here.live] = here
            if len(reach.files) > MOST_FILES:
                raise InputError(f"a source may include at most {MOST_FILES:,} files; {here.path} is one more")
            for include in here.file.includes:
                if include.name is None:
                    reach.by_macro.append((here, include))
                else:
                    reach.names.add(include.name)
                    pending += self._resolve(include, here, None if here.live else include.operand, reach.detours)

    def _named_by_macros(self, detours: list[Detour]) -> Iterator[Reached]:
        """Only where a macro stands for a whole name, as in `#define BACKEND "cuda/fft.cuh"`."""
        if not self._reach.by_macro:
            return
        bodies = self._bodies()
        shared = bodies if self._shared_macros is None else {macro.partition("=")[0] for macro in self._shared_macros}
        for here, include in self._reach.by_macro:
            macro = include.operand
            is_fixed = macro in shared and len(bodies[macro]) == 1 and not here.live
            for body in sorted(bodies[macro]):
                if operand := HEADER_NAME.match(body):
                    self._reach.names.add(operand[0][1:-1])
                    named = include._replace(operand=operand[0])
                    yield from self._resolve(named, here, macro if is_fixed else None, detours)

    def _bodies(self) -> dict[str, set[str]]:
        """All that each macro may be defined as."""
        given = {name: body for name, _, body in (macro.partition("=") for macro in self._macros)}
        bodies = defaultdict(set, {macro: {body.replace('\\"', '"')} for macro, body in given.items()})
        for here in self._reach.files.values():
            for unless_defined, macro, body in here.file.defines:
                if not (unless_defined == macro and macro in given):
                    bodies[macro].add(body.strip())
        return bodies

    def _named_by_compilers(self, asked: Collection[str], detours: list[Detour]) -> Iterator[Reached]:
        """A compiler does not say who asked. It may be a toolkit's header, or any file that includes by a macro."""
        askers = {(here.path.parent, here.anchor, here.live): here for here, _ in self._reach.by_macro}
        for name in sorted(asked):
            for here in (None, *askers.values()):
                yield from self._resolve(Include(f'"{name}"'), here, None, detours)
            yield from self._resolve(Include(f"<{name}>"), None, None, detours)

    def _resolve(
        self, include: Include, includer: Reached | None, operand: str | None, detours: list[Detour]
    ) -> list[Reached]:
        """`operand` is the includer's text that the copy may replace."""
        name = include.operand[1:-1]
        if name.startswith("/"):
            found = self._by_absolute_path(name, live=operand is None)
        else:
            places = [(includer.path.parent, includer.anchor, includer.live)] if includer and include.quoted else []
            folders = self._folders.for_quotes if include.quoted else self._folders.for_brackets
            places += [(folder, folder, False) for folder in folders]
            hits = ((place[0], each) for place in places if (each := self._scanner.find(name, *place)))
            found = list(islice(hits, None if include.is_next else 1))
        if name.startswith("/") or ".." in name:
            asker = includer and includer.path
            detours += [Detour(asker, operand, name, folder, each.path) for folder, each in found if not each.live]
        return [each for _, each in found]

    def _by_absolute_path(self, name: str, live: bool) -> list[tuple[Path, Reached]]:
        written = folded(Path(name))
        path = self._scanner.relocate(written)
        file = self._scanner.read(path)
        if file and live and path != written:
            raise WorkError(f"a macro makes the absolute path {written}, so no other copy of that file can be built")
        return [(path.parent, Reached(path, file, path.parent, live))] if file else []
