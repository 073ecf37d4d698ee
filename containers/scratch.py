"""A runner's scratch folder, held by a lock so that a later run can tell a dead owner's from a live one's."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..common.locations import cache_folder

_NAME = re.compile(r"ptxwatch-[0-9a-f]{12}")


class Scratch:
    def __init__(self) -> None:
        with swept_scratch() as parent:
            self.path = parent / f"ptxwatch-{secrets.token_hex(6)}"
            self.path.mkdir(mode=0o700)
            self._owner = _owner_lock(self.path)
            self._owner.acquire()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._owner.release()


@contextmanager
def swept_scratch() -> Iterator[Path]:
    """The parent of all scratch folders, cleared of dead owners'. No one makes or sweeps one until the block ends."""
    parent = cache_folder() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / "sweep.lock"):
        for folder in parent.iterdir():
            if is_scratch(folder) and is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)
        yield parent


def is_scratch(folder: Path) -> bool:
    """Whether ptxwatch made it. The cache may lie in a work folder that has a `scratch/` of the user's own."""
    return _NAME.fullmatch(folder.name) is not None and folder.is_dir() and not folder.is_symlink()


def is_abandoned(folder: Path) -> bool:
    try:
        with _owner_lock(folder).acquire(blocking=False):
            return True
    except (Timeout, PermissionError):  # Another user's is for that user to sweep.
        return False


def _owner_lock(folder: Path) -> FileLock:
    return FileLock(folder / "owner.lock", thread_local=False)
