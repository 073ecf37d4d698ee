"""Writes a revision out as files. Builds read only these, so an edit during a run cannot reach them."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...common.cache_locks import hold
from ...common.errors import InputError
from ...common.locations import cache_folder
from ...db.recipe import Recipe

# gcc takes two files for one under `#pragma once` only if their times agree, as those of a link and its target do.
_ONE_TIME = (10**9, 10**9)


def snapshot(recipe: Recipe, content_of: Callable[[str], bytes]) -> Path:
    """The revision's folder in the cache. It is always the same, because symbols can hold a hash of the path."""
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
    return folder


def write_files(recipe: Recipe, content_of: Callable[[str], bytes], folder: Path) -> None:
    for name in (recipe.directory, *recipe.folders):
        _inside(folder, name).mkdir(parents=True, exist_ok=True)
    for name, key in recipe.files.items():
        path = _inside(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content_of(key))
        os.utime(path, _ONE_TIME)


def _inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"a stored revision names a file outside its own folder: {name}")
    return folder / name
