"""A runner's scratch folder, held by a lock so that a later run can tell a dead owner's from a live one's."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..common.locations import cache_folder


class Scratch:
    def __init__(self) -> None:
        with swept_scratch() as parent:
            self.path = Path(tempfile.mkdtemp(dir=parent, prefix=""))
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
            if folder.is_dir() and is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)
        yield parent


def is_abandoned(folder: Path) -> bool:
    try:
        with _owner_lock(folder).acquire(blocking=False):
            return True
    except (Timeout, PermissionError):  # Another user's is for that user to sweep.
        return False


def _owner_lock(folder: Path) -> FileLock:
    return FileLock(folder / "owner.lock", thread_local=False)
