"""Freezes a case's files and flags into a revision that does not depend on where the checkout is."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from ...common.errors import InputError
from ...common.paths import is_inside
from ...common.text import require_utf8
from ...db.recipe import Recipe, Unit
from .directives import SourceFile
from .flags import (
    INCLUDE_FOLDER,
    LTO,
    MACRO,
    QUOTE_FOLDER,
    RELOCATABLE,
    SYSTEM_FOLDER,
    WITH_FILE,
    WITH_FOLDER,
    WITH_PATH,
    Flag,
    is_relocatable,
    read_flags,
    refuse_shell_text,
    search_order,
)
from .includes import Folders, IncludeScanner, Reach, Reached, Search, folded
from .layout import Layout
from .system_headers import SYSTEM_FOLDERS, is_toolkits

# The files of a project share their include folders, and a new Path is slow to make and to hash.
_path = lru_cache(maxsize=4096)(Path)
_NAMING_SYSTEM_FOLDERS = {
    Flag(name, str(folder)) for name in (INCLUDE_FOLDER, SYSTEM_FOLDER) for folder in SYSTEM_FOLDERS
}


@dataclass(frozen=True)
class Source:
    """One module on disk. Its path and the paths in its flags are absolute."""

    path: Path
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True)
class Scan:
    """How a revision was found in its tree, so that it can be found again with what a compiler tells."""

    again: Callable[[frozenset[str]], "Revision"]
    """Takes the names that compilers have asked for."""
    asked: frozenset[str]
    scanner: IncludeScanner
    folders: Collection[Path]
    """The include folders that flags name."""
    files: Sequence[SourceFile]
    names: Set[str]
    """Those that the files write out."""
    askers: Collection[str]
    """The files that include by a macro."""


@dataclass(frozen=True)
class Revision:
    recipe: Recipe
    contents: dict[str, bytes]
    """By hash."""
    origins: dict[str, Path] = field(default_factory=dict)
    """Where each of the recipe's files was read from."""
    scan: Scan | None = field(default=None, compare=False, repr=False)
    """None where the tree is not at hand."""

    def content_at(self, place: str) -> bytes:
        return self.contents[self.recipe.files[place]]


def anchored(flags: Iterable[Flag], folder: Path) -> tuple[Flag, ...]:
    """With relative paths taken from `folder`. A pre-included name that is not there is left to the include folders."""

    def absolute(flag: Flag) -> Flag:
        if flag.value is None or flag.name not in WITH_PATH:
            return flag
        path = folded(folder / os.path.expanduser(flag.value))  # noqa: PTH111
        return flag if flag.name in WITH_FILE and not path.is_file() else Flag(flag.name, str(path))

    return tuple(map(absolute, flags))


def freeze(
    sources: Sequence[Source],
    root: Path,
    separate: bool,
    scanner: IncludeScanner,
    libraries: Sequence[str] = (),
    asked: frozenset[str] = frozenset(),
) -> Revision:
    """`root` is the folder that module names are relative to. `asked` are headers that only a compiler could name."""
    again = partial(freeze, sources, root, separate, scanner, libraries)
    # The link takes the first module's flags, and needs -dlto if any module has it.
    sources = sorted(map(_with_system_folders, sources), key=lambda source: Flag(LTO) not in source.flags)
    macros = [set(_values(source, MACRO)) for source in sources]
    shared_macros = macros[0].intersection(*macros) if len(sources) > 1 else None
    reaches = [_reach(source, root, scanner, shared_macros, asked) for source in sources]
    every_way = [file for reach in reaches for file in reach.files.values()]
    live = {file.path: file.file.hash for file in every_way if file.live}
    reached = {file.path: file for file in every_way}
    anchors = {file.anchor for file in every_way}
    layout = Layout(root, every_way)

    def placed(flag: Flag) -> Flag | None:
        if flag.name == RELOCATABLE:
            return None
        if flag.value and flag.name in WITH_FOLDER:
            # A folder that gave no header may be another toolkit's, or this machine's alone.
            return Flag(flag.name, layout.from_root(_path(flag.value))) if _path(flag.value) in anchors else None
        if flag.value and flag.name in WITH_FILE and Path(flag.value) in reached:
            return Flag(flag.name, layout.from_root(Path(flag.value)))
        if flag.value and flag.name in WITH_FILE and is_toolkits(Path(flag.value), Path(flag.value).parent):
            return Flag(flag.name, Path(flag.value).name)
        return flag

    units = tuple(
        Unit(
            layout.from_root(source.path),
            tuple(word for flag in source.flags if (kept := placed(flag)) for word in kept.words),
        )
        for source in sources
    )
    for unit in units:
        for word in (unit.source, *unit.flags):
            require_utf8(word)
        refuse_shell_text(unit.source, read_flags(unit.flags))
    recipe = Recipe(
        units,
        files=dict(sorted((layout.place(path), file.file.hash) for path, file in reached.items())),
        directory=layout.place(root),
        folders=tuple(sorted(map(layout.place, anchors))),
        separate=separate or any(is_relocatable(source.flags) for source in sources),
        outside=tuple(sorted({str(path.parent) for path in live})),
        libraries=tuple(libraries),
        live={str(path): key for path, key in live.items()},
        redirects=layout.redirects([detour for reach in reaches for detour in reach.detours]),
        twins=layout.twins(reached),
    )
    contents = {file.file.hash: file.file.content for file in reached.values()}
    scan = Scan(
        again,
        asked,
        scanner,
        folders={folder for source in sources for folder in _folders(source)} - set(SYSTEM_FOLDERS),
        files=[file.file for file in reached.values()],
        names={name for reach in reaches for name in reach.names},
        askers={layout.place(asker.path) for reach in reaches for asker, _ in reach.by_macro},
    )
    return Revision(recipe, contents, {layout.place(path): path for path in reached}, scan)


def _with_system_folders(source: Source) -> Source:
    """As to gcc, they come last wherever a flag names them."""
    last = [Flag(SYSTEM_FOLDER, str(folder)) for folder in SYSTEM_FOLDERS]
    return Source(source.path, (*(flag for flag in source.flags if flag not in _NAMING_SYSTEM_FOLDERS), *last))


def _reach(
    source: Source, root: Path, scanner: IncludeScanner, shared_macros: Set[str] | None, asked: Collection[str]
) -> Reach:
    folders = _folders(source)
    file = scanner.read(source.path)
    if file is None:
        raise InputError(f"there is no file {source.path}")
    starts = [Reached(source.path, file, root if is_inside(source.path, root) else source.path.parent)]
    for name in _values(source, *WITH_FILE):
        places = [(Path(name).parent, Path(name))] if name.startswith("/") else [(f, f / name) for f in folders]
        places = [(anchor, path) for anchor, path in places if not is_toolkits(path, anchor)]
        starts += [Reached(path, file, anchor) for anchor, path in places if (file := scanner.read(path))][:1]
    for_brackets = [_path(flag.value or "") for flag in search_order(source.flags) if flag.name != QUOTE_FOLDER]
    search = Search(scanner, Folders(folders, for_brackets), _values(source, MACRO), shared_macros)
    return search.reach(starts, asked)


def _folders(source: Source) -> list[Path]:
    return [_path(flag.value or "") for flag in search_order(source.flags)]


def _values(source: Source, *names: str) -> list[str]:
    return [flag.value for flag in source.flags if flag.name in names and flag.value]
