"""Where a revision's files go in its copy, and what the copy needs in order to behave as the tree does."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ...common.errors import WorkError
from ...common.paths import below, is_inside
from .directives import is_included_once
from .includes import Detour, Reached


class Layout:
    """The root's tree is at the top, and each unrelated tree in a numbered folder."""

    def __init__(self, root: Path, reached: Collection[Reached]) -> None:
        self._root, self._reached = root, reached
        bases = {root: root}
        for file in reached:
            base = bases.setdefault(file.anchor, file.anchor)
            if not below(file.path, base):
                bases[file.anchor] = Path(os.path.commonpath([base, file.path.parent]))
        outermost = [
            base
            for base in dict.fromkeys(bases.values())
            if not any(other != base and is_inside(base, other) for other in bases.values())
        ]
        outermost.sort(key=lambda base: not is_inside(root, base))
        self._trees = {base: f"_external/{index}" if index else "." for index, base in enumerate(outermost)}

    def place(self, path: Path) -> str:
        inside = (f"{tree}/{rest}" for base, tree in self._trees.items() if (rest := below(path, base)) is not None)
        return os.path.normpath(next(inside))

    def from_root(self, path: Path) -> str:
        relative = below(os.path.normpath(path), self._root) or os.path.relpath(
            self.place(path), self.place(self._root)
        )
        return f"./{relative}" if relative.startswith("-") else relative

    def redirects(self, detours: Collection[Detour]) -> dict[str, dict[str, str]]:
        """As `Recipe.redirects`. Raises WorkError for an include that needs one and cannot have it."""
        if not detours:
            return {}
        inner = {self._root, *(file.anchor for file in self._reached), *(file.path.parent for file in self._reached)}
        folders = {str(each) for folder in inner for each in Path(self.place(folder), "file").parents}
        redirects: dict[str, dict[str, str]] = defaultdict(dict)
        for includer, operand, name, folder, found in dict.fromkeys(detours):
            if folder in inner and _followed(self.place(folder), name, folders) == self.place(found):
                continue
            if includer is None or operand is None:
                raise WorkError(
                    f"a macro makes the name {name}, whose `..` cannot lead to {found} in a copy of the sources. "
                    "Write the name out in its #include, or give the header's folder with -I"
                )
            redirects[self.place(includer)][operand] = self.place(found)
        return dict(redirects)

    def twins(self, reached: Mapping[Path, Reached]) -> dict[str, int]:
        """As `Recipe.twins`."""
        by_content: dict[str, list[Path]] = defaultdict(list)
        for path, each in reached.items():
            by_content[each.file.hash].append(path)
        twins: dict[str, int] = {}
        for paths in by_content.values():
            if len(paths) > 1 and is_included_once(reached[paths[0]].file.content):
                numbered = _numbered_by_identity(sorted(paths, key=self.place))
                twins |= {self.place(path): number for path, number in numbered.items() if number}
        return twins


def _followed(start: str, name: str, folders: Collection[str]) -> str | None:
    """The place that the name leads to from `start`, if each step on the way is one of the `folders`."""
    if name.startswith("/"):
        return None
    here = start
    for step in name.split("/"):
        if here not in folders:
            return None
        here = posixpath.normpath(posixpath.join(here, step))
    return here


def _numbered_by_identity(paths: Iterable[Path]) -> dict[Path, int]:
    """A link has its target's number."""
    numbers: dict[tuple[int, int], int] = {}
    stats = {path: path.stat() for path in paths}
    return {path: numbers.setdefault((stat.st_dev, stat.st_ino), len(numbers)) for path, stat in stats.items()}
