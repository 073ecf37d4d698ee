"""Writes a revision out as files. Builds read these, so an edit during a run cannot reach them."""

import codecs
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...common.atomic_write import draft_beside
from ...common.cache_locks import hold
from ...common.errors import InputError
from ...common.locations import cache_folder
from ...db.recipe import Recipe
from .directives import is_included_once, with_operands

ContentOf = Callable[[str], bytes]
"""A file's content by its value in `Recipe.files`."""


def snapshot(recipe: Recipe, content_of: ContentOf) -> Path:
    """The revision's folder in the cache, made whole. It is always the same, as symbols can hold a hash of the path."""
    folder = cache_folder() / "sources" / recipe.hash[:24]
    hold(folder)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f".{folder.name}.draft-"))
        try:
            write_files(recipe, content_of, draft)
            draft.rename(folder)
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
            if not folder.is_dir():
                raise
    elif not is_whole(recipe, content_of, folder):
        write_files(recipe, content_of, folder)
    return folder


def is_whole(recipe: Recipe, content_of: ContentOf, folder: Path) -> bool:
    """A cleaner may have deleted some of a copy, or someone have edited the file that an error message named."""
    return all(_inside(folder, name).is_dir() for name in (recipe.directory, *recipe.folders)) and all(
        _holds(_inside(folder, place), as_compiled(recipe, place, content_of(key)))
        for place, key in recipe.files.items()
    )


def write_files(recipe: Recipe, content_of: ContentOf, folder: Path) -> None:
    """Each file is replaced whole, as other builds may be reading the folder."""
    for name in (recipe.directory, *recipe.folders):
        _inside(folder, name).mkdir(parents=True, exist_ok=True)
    written: dict[bytes, Path] = {}
    for place, key in recipe.files.items():
        path, content = _inside(folder, place), as_compiled(recipe, place, content_of(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        first, draft = written.setdefault(content, path), draft_beside(path)
        if first != path and is_included_once(content):
            _link(first, draft)
        else:
            draft.write_bytes(content)
        draft.replace(path)
        draft.unlink(missing_ok=True)  # Renaming a link over another of the same file leaves both.


def as_compiled(recipe: Recipe, place: str, content: bytes) -> bytes:
    """The file as the copy has it. Every line stays where it was."""
    content = content.removeprefix(codecs.BOM_UTF8)  # gcc passes over it, and NVRTC does not.
    if redirects := recipe.redirects.get(place):
        here = posixpath.dirname(f"/{place}")
        names = {operand: f'"{posixpath.relpath(f"/{target}", here)}"' for operand, target in redirects.items()}
        content = with_operands(content, lambda operand: names.get(operand, operand))
    if number := recipe.twins.get(place):
        content += b"\n// Another file than the one with the same text (%d).\n" % number
    return content


def _link(first: Path, second: Path) -> None:
    """They were one file in the tree. To `#pragma once`, NVRTC's need one inode, and gcc's one time."""
    try:
        os.link(first, second)
    except OSError:
        shutil.copy2(first, second)


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() == content
    except OSError:
        return False


def _inside(folder: Path, name: str) -> Path:
    if name.startswith("/") or ".." in name.split("/"):
        raise InputError(f"a stored revision names a file outside its own folder: {name}")
    return folder / name
