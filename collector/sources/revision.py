"""Freezes a case's files and flags into a revision that does not depend on where the checkout is."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...common.errors import InputError
from ...db.recipe import Recipe, Unit
from .flags import (
    INCLUDE_FOLDER,
    LTO,
    MACRO,
    PRE_INCLUDE,
    RELOCATABLE,
    SYSTEM_FOLDER,
    WITH_PATH,
    Flag,
    is_relocatable,
    read_flags,
    refuse_shell_text,
)
from .includes import IncludeScanner, Reached
from .system_headers import SYSTEM_FOLDERS, is_toolkits


@dataclass(frozen=True)
class Source:
    """One module on disk. Its path and the paths in its flags are absolute."""

    path: Path
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True)
class Revision:
    recipe: Recipe
    contents: dict[str, bytes]
    """By hash."""
    origins: dict[str, Path] = field(default_factory=dict)
    """Where each of the recipe's files was read from."""

    def content_at(self, place: str) -> bytes:
        return self.contents[self.recipe.files[place]]


def anchored(flags: Iterable[Flag], folder: Path) -> tuple[Flag, ...]:
    """With relative paths taken from `folder`. A pre-included name that is not there is left to the include folders."""

    def absolute(flag: Flag) -> Flag:
        if flag.value is None or flag.name not in WITH_PATH:
            return flag
        path = os.path.normpath(folder / os.path.expanduser(flag.value))  # noqa: PTH111
        return flag if flag.name == PRE_INCLUDE and not Path(path).is_file() else Flag(flag.name, path)

    return tuple(map(absolute, flags))


def freeze(
    sources: Sequence[Source], root: Path, separate: bool, scanner: IncludeScanner, libraries: Sequence[str] = ()
) -> Revision:
    """`root` is the folder that module names are relative to."""
    # The link takes the first module's flags, and needs -dlto if any module has it.
    sources = sorted(map(_with_system_folders, sources), key=lambda source: Flag(LTO) not in source.flags)
    every_way = [file for source in sources for file in _reach(source, root, scanner)]
    reached = {file.path: file for file in every_way}
    anchors = {file.anchor for file in every_way}
    layout = _Layout(root, every_way)

    def placed(flag: Flag) -> Flag | None:
        if flag.name == RELOCATABLE:
            return None
        if flag.value and flag.name in (INCLUDE_FOLDER, SYSTEM_FOLDER):
            # A folder that gave no header may be another toolkit's, or this machine's alone.
            return Flag(flag.name, layout.from_root(Path(flag.value))) if Path(flag.value) in anchors else None
        if flag.value and flag.name == PRE_INCLUDE and Path(flag.value) in reached:
            return Flag(flag.name, layout.from_root(Path(flag.value)))
        if flag.value and flag.name == PRE_INCLUDE and is_toolkits(Path(flag.value), Path(flag.value).parent):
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
        refuse_shell_text(unit.source, read_flags(unit.flags))
    recipe = Recipe(
        units,
        files=dict(sorted((layout.place(path), file.file.hash) for path, file in reached.items())),
        directory=layout.place(root),
        folders=tuple(sorted(map(layout.place, anchors))),
        separate=separate or any(is_relocatable(source.flags) for source in sources),
        outside=tuple(sorted({str(file.path.parent) for file in every_way if file.by_absolute_path})),
        libraries=tuple(libraries),
    )
    contents = {file.file.hash: file.file.content for file in reached.values()}
    return Revision(recipe, contents, {layout.place(path): path for path in reached})


def _with_system_folders(source: Source) -> Source:
    """As to gcc, they come last wherever a flag names them."""
    named = {Flag(name, str(folder)) for name in (INCLUDE_FOLDER, SYSTEM_FOLDER) for folder in SYSTEM_FOLDERS}
    last = [Flag(SYSTEM_FOLDER, str(folder)) for folder in SYSTEM_FOLDERS]
    return Source(source.path, (*(flag for flag in source.flags if flag not in named), *last))


def _reach(source: Source, root: Path, scanner: IncludeScanner) -> list[Reached]:
    def values(name: str) -> list[str]:
        return [flag.value for flag in source.flags if flag.name == name and flag.value]

    folders = [Path(folder) for folder in values(INCLUDE_FOLDER) + values(SYSTEM_FOLDER)]
    file = scanner.read(source.path)
    if file is None:
        raise InputError(f"there is no file {source.path}")
    starts = [Reached(source.path, file, root if source.path.is_relative_to(root) else source.path.parent)]
    for name in values(PRE_INCLUDE):
        places = [(Path(name).parent, Path(name))] if name.startswith("/") else [(f, f / name) for f in folders]
        places = [(anchor, path) for anchor, path in places if not is_toolkits(path, anchor)]
        starts += [Reached(path, file, anchor) for anchor, path in places if (file := scanner.read(path))][:1]
    return scanner.reach(starts, folders, values(MACRO))


class _Layout:
    """Where each file goes in the snapshot: the root's tree at the top, each unrelated tree in a numbered folder."""

    def __init__(self, root: Path, reached: Iterable[Reached]) -> None:
        self._root = root
        bases = {root: root}
        for file in reached:
            bases[file.anchor] = Path(os.path.commonpath([bases.get(file.anchor, file.anchor), file.path.parent]))
        outermost = [
            base
            for base in dict.fromkeys(bases.values())
            if not any(other != base and base.is_relative_to(other) for other in bases.values())
        ]
        outermost.sort(key=lambda base: not root.is_relative_to(base))
        self._trees = {base: f"_external/{index}" if index else "." for index, base in enumerate(outermost)}

    def place(self, path: Path) -> str:
        base = next(base for base in self._trees if path.is_relative_to(base))
        return os.path.normpath(Path(self._trees[base], path.relative_to(base)))

    def from_root(self, path: Path) -> str:
        relative = os.path.relpath(self.place(path), self.place(self._root))
        return f"./{relative}" if relative.startswith("-") else relative
