"""The folders of the cache that can be made again: their size, their last use, and their removal."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..common.cache_locks import claimed
from ..common.locations import cache_folder
from ..containers.scratch import is_abandoned, is_scratch, swept_scratch
from .toolkits import installed
from .toolkits.store import disk_usage, is_ours

Kind = Literal["toolkits", "sources", "scratch"]

_PLACES: dict[str, Kind] = {
    "toolkits/*": "toolkits",
    "shared/*": "toolkits",
    "sources/*": "sources",
    "scratch/*": "scratch",
}
_DRAFT = ".draft"
_REVISION = re.compile(r"[0-9a-f]{24}")
_INSTALL = re.compile(r"(?:nvcc|nvrtc)-[\d.]+|gcc(?:-\d+)?|python|nvdisasm|cupti|linker|replay-[0-9a-f]{12}")


@dataclass(frozen=True)
class Kept:
    kind: Kind
    folder: Path
    size: int
    last_used: float
    in_use: bool


def kept_folders() -> list[Kept]:
    """In the order that they should go: what killed processes left, then the least recently used."""
    found = []
    for kind, folder in _folders():
        with contextlib.suppress(FileNotFoundError):
            found.append(Kept(kind, folder, disk_usage(folder), folder.stat().st_mtime, _in_use(folder)))
    return sorted(found, key=lambda kept: (kept.kind != "scratch", kept.last_used))


def discard(kept: Kept) -> bool:
    """False if a process, or a toolkit that stays, needs it."""
    folder = kept.folder
    if _is_scratch(folder):
        with swept_scratch():
            return not folder.exists()
    with claimed(_owner(folder)) as free:
        if not free or any(folder in toolkit.folders[1:] for toolkit in installed()):
            return False
        # Renamed first, because a folder that has its name counts as whole.
        draft = folder.with_name(f".{_owner(folder).name}{_DRAFT}")
        with contextlib.suppress(FileNotFoundError):
            if draft != folder:
                shutil.rmtree(draft, ignore_errors=True)
                folder.rename(draft)
            shutil.rmtree(draft)
    return True


def _folders() -> Iterator[tuple[Kind, Path]]:
    for pattern, kind in _PLACES.items():
        for folder in cache_folder().glob(pattern):
            if folder.is_dir() and not folder.is_symlink() and _was_made_here(kind, folder):
                yield "scratch" if _owner(folder) != folder else kind, folder


def _was_made_here(kind: Kind, folder: Path) -> bool:
    """Any other folder is the user's, and is neither counted nor touched."""
    owner = _owner(folder)
    if kind == "scratch":
        return is_scratch(folder)
    if kind == "sources":
        return _REVISION.fullmatch(owner.name) is not None
    if not _INSTALL.fullmatch(owner.name):
        return False
    if owner != folder or is_ours(folder):
        return True
    # It may hold an install for each version.
    inside = list(folder.glob("[!.]*"))
    return bool(inside) and all(map(is_ours, inside))


def _owner(folder: Path) -> Path:
    """The folder that a draft was to become; any other is its own."""
    name, is_draft, _ = folder.name.partition(_DRAFT)
    return folder.with_name(name.removeprefix(".")) if is_draft and name.startswith(".") else folder


def _is_scratch(folder: Path) -> bool:
    return folder.parent.name == "scratch"


def _in_use(folder: Path) -> bool:
    if _is_scratch(folder):
        return not is_abandoned(folder)
    with claimed(_owner(folder)) as free:
        return not free
