"""The list of a cache folder's files with their hashes, by which damage is told from a compiler's fault."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .memory import write_json

INVENTORY = ".ptxwatch-inventory.json"
MANIFESTS = ("toolkit.json", "parts.json")
"""An install writes one of these last."""

_ADDED_LATER = ("on-demand", "nvvm/lib64")
_SECONDS_OF_A_COPY = 3600
_SECONDS_OF_ROUNDING = 2

Stamp = tuple[int, int]
"""A file's size, and when the system last saw it change. Unlike the modification time, that cannot be set back."""


class _File(NamedTuple):
    size: int
    changed: int
    digest: str
    runs: bool


_when_checked: dict[Path, dict[str, _File]] = {}


def stamp(path: Path | str) -> Stamp:
    status = os.stat(path)  # noqa: PTH116 - thousands of Path objects would treble the cost.
    return status.st_size, status.st_ctime_ns


@cache
def content_digest(path: Path, of_stamp: Stamp) -> str:
    """Read once in a process, for as long as the stamp stays."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def take(folder: Path) -> None:
    files = {}
    for name in _names(folder):
        if (path := folder / name).is_file():
            files[name] = _File(*stamp(path), content_digest(path, stamp(path)), os.access(path, os.X_OK))
    write_json(folder / INVENTORY, files)


def exists(folder: Path) -> bool:
    return _read(folder) is not None


def damage(folder: Path) -> str | None:
    """The cheap check, which reads only the files whose stamps have moved. A folder with no inventory gets one."""
    if (files := _read(folder)) is None:
        if late := _changed_after_install(folder):
            return f"{late} was changed after the install"
        with contextlib.suppress(OSError):
            take(folder)
        files = _read(folder) or {}
    restamped = {}
    for name, file in files.items():
        try:
            now = stamp(f"{folder}/{name}")
            if now != (file.size, file.changed):
                if now[0] != file.size or content_digest(folder / name, now) != file.digest:
                    return f"{name} has changed"
                if file.runs and not os.access(folder / name, os.X_OK):
                    return f"{name} cannot be run"
                restamped[name] = file._replace(changed=now[1])
        except OSError as error:
            return f"{name}: {error.strerror}"
    if restamped:
        _write(folder, files | restamped)
    if _when_checked.get(folder) != files | restamped:
        # It may be a new install, without what had been fetched into the old one.
        for inner in checked_within(folder):
            _when_checked.pop(inner, None)
    _when_checked[folder] = files | restamped
    return None


def damage_since_check(folder: Path) -> str | None:
    """The full check, of every byte. A file that was put right since `damage` counts: a compile may have missed it."""
    files = _when_checked.get(folder, {})
    for name, file in files.items():
        try:
            now = stamp(f"{folder}/{name}")
            if now != (file.size, file.changed):
                return f"{folder / name} changed during the run"
            if content_digest(folder / name, now) != file.digest:
                _write(folder, files | {name: file._replace(changed=0)})  # So that the cheap check finds it too.
                return f"{folder / name} is not as it was installed"
        except OSError as error:
            return f"{folder / name}: {error.strerror}"
    return None


def checked_within(folder: Path) -> list[Path]:
    """The folder and those that were fetched into it, as far as this process has used them."""
    return [each for each in list(_when_checked) if each.is_relative_to(folder)]


def _read(folder: Path) -> dict[str, _File] | None:
    try:
        return {name: _File(*fields) for name, fields in json.loads((folder / INVENTORY).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def _write(folder: Path, files: dict[str, _File]) -> None:
    # Another user's folder still serves.
    with contextlib.suppress(OSError):
        write_json(folder / INVENTORY, files)


def _names(folder: Path, inside: str = "") -> Iterator[str]:
    """Of its files, links and folders."""
    for entry in sorted((folder / inside).iterdir()):
        name = f"{inside}{entry.name}"
        if not entry.name.startswith(".") and name not in _ADDED_LATER:
            yield name
            if entry.is_dir() and not entry.is_symlink():
                yield from _names(folder, f"{name}/")


def _changed_after_install(folder: Path) -> str | None:
    """A write dates its file, and a deletion its folder, after the manifest. In a copy, all dates may be new."""
    dates = {name: (folder / name).lstat().st_mtime for name in _names(folder) if name != "nvvm"}
    installed = next((dates[name] for name in MANIFESTS if name in dates), None)
    if installed is None or max(dates.values()) - min(dates.values()) < _SECONDS_OF_A_COPY:
        return None
    return next((name for name, date in dates.items() if date > installed + _SECONDS_OF_ROUNDING), None)
