"""Sorts the files that a compile read into the revision's, the toolkit's, and those that are neither."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...db.blobs import content_hash
from ...db.recipe import Reads, Recipe
from ..compilers import Toolkit
from ..compilers.included import Included
from ..sources.includes import folded
from ..sources.system_headers import SYSTEM_FOLDERS, is_toolkits

# targets/x86_64-linux/include/cccl/cub/cub.cuh        include/c++/12/cmath        include/c++/x86_64-linux-gnu/bits/a.h
_NAME_IN_TOOLKIT = re.compile(r".*/include(?:-fixed)?/(?:cccl/|c\+\+/(?:[\d.]+/)?)?(?:[^/]+-linux-gnu/)?(.+)")

# # 1 "/home/ada/templates/stencil.fypp" 1
_MARKER = re.compile(r'^[ \t]*#[ \t]*\d+ "(/.+)" 1\b', re.MULTILINE)

LiveState = dict[str, int | None]


def live_state(recipe: Recipe) -> LiveState:
    """When each file that is read outside the copy last changed, or None if it is not as the revision has it."""

    def changed_at(path: Path, key: str) -> int | None:
        try:
            return path.stat().st_ctime_ns if content_hash(path.read_bytes()) == key else None
        except OSError:
            return None

    return {path: changed_at(Path(path), key) for path, key in recipe.live.items()}


def sorted_reads(
    included: Iterable[Included], missing: Iterable[str], recipe: Recipe, sources: Path, toolkit: Toolkit
) -> Reads:
    own, names, foreign = set[str](), set[str](), set[str]()
    cwd, inside = str(sources / recipe.directory), f"{sources}/"
    included = list(included)
    toolkit_folders = _folders_of(toolkit, included)
    for each in included:
        path = os.path.normpath(os.path.join(cwd, each.path))  # noqa: PTH118 (thousands for each build)
        if path.startswith(inside) or path in recipe.live:
            own.add(each.path)
        elif _is_toolkits(path, each, toolkit, toolkit_folders):
            names.update(_NAME_IN_TOOLKIT.findall(path))
        elif str(real := folded(Path(cwd, each.path))) in recipe.live:
            own.add(str(real))
        elif not real.is_char_device():
            foreign.add(str(real))
    if foreign:
        foreign -= _only_marked(foreign, recipe, sources)
    return Reads(frozenset(own), frozenset(names), frozenset(foreign), frozenset(missing))


def _only_marked(paths: Iterable[str], recipe: Recipe, sources: Path) -> set[str]:
    """Generated code can have line markers of its own, which look like the compiler's and read nothing."""
    texts = (os.fsdecode((sources / place).read_bytes()) for place in recipe.files)
    return {os.path.normpath(path) for text in texts for path in _MARKER.findall(text)}.intersection(paths)


def _folders_of(toolkit: Toolkit, included: Iterable[Included]) -> tuple[str, ...]:
    folders = [form for folder in toolkit.folders for form in _spellings(folder)]
    if toolkit.source == "path":  # A distribution keeps its CUDA's headers apart from nvcc.
        folders += [
            os.path.normpath(each.path).removesuffix("cuda_runtime.h")
            for each in included
            if each.path.endswith("/cuda_runtime.h")
        ]
    return tuple(folders)


@cache
def _spellings(folder: Path) -> tuple[str, str]:
    return f"{folder}/", f"{folder.resolve()}/"


def _is_toolkits(path: str, included: Included, toolkit: Toolkit, folders: tuple[str, ...]) -> bool:
    if toolkit.image:  # Nothing else is there to be read.
        return True
    if system := next((folder for folder in SYSTEM_FOLDERS if path.startswith(f"{folder}/")), None):
        return toolkit.source == "path" and is_toolkits(Path(path), system)
    return path.startswith(folders) or (toolkit.source == "path" and included.is_system)
