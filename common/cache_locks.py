"""Which folders of the cache are in use. A hold lasts until its process ends, however it ends.

Each folder is one byte of one lock file, so a process can hold any number of them with one descriptor.
"""

import contextlib
import fcntl
import os
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .locations import cache_folder

_held: set[Path] = set()


def hold(folder: Path) -> None:
    """Call it before looking whether the folder is there. It also counts as a use of the folder."""
    if not folder.is_relative_to(cache_folder()):
        return
    # A cache that cannot be written to cannot be pruned either.
    with contextlib.suppress(OSError):
        fcntl.lockf(_lock_file(cache_folder()), fcntl.LOCK_SH, 1, _byte_of(folder))
        _held.add(folder)
        os.utime(folder)


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[bool]:
    """Whether no process holds it. If so, none can begin to until the block ends."""
    descriptor, byte = _lock_file(cache_folder()), _byte_of(folder)
    free = folder not in _held
    try:
        if free:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        free = False
    try:
        yield free
    finally:
        if free:
            fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, byte)


@cache
def _lock_file(root: Path) -> int:
    root.mkdir(parents=True, exist_ok=True)
    return os.open(root / "in-use.lock", os.O_RDWR | os.O_CREAT, 0o666)


def _byte_of(folder: Path) -> int:
    """By its place in the cache, which a container may see under another path."""
    return zlib.crc32(os.fsencode(folder.relative_to(cache_folder())))
