"""Fetching a set of packages into a folder, keeping only the files that are needed."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import archives, conda, wheels
from .package import Package

DownloadProgress = Callable[[str, int, int], None]
"""Told a label, the bytes that have arrived, and the bytes in all."""

_FETCHERS = {"conda-forge": conda.fetch, "wheels": wheels.fetch, "archives": archives.fetch}


@dataclass(frozen=True)
class PackageSet:
    packages: Sequence[Package]
    keep: Mapping[str, str]
    """From a pattern for a file's whole path in its package to its path in the folder, as for `re.sub`."""

    @property
    def size(self) -> int:
        return sum(package.size for package in self.packages)

    @property
    def parts(self) -> dict[str, str]:
        return {package.name: package.version for package in sorted(self.packages, key=lambda one: one.name)}

    def fetch(self, folder: Path, label: str, progress: DownloadProgress | None = None) -> None:
        done = 0

        def report(arrived: int) -> None:
            if progress:
                progress(label, min(done + arrived, self.size), self.size)

        report(0)
        for package in self.packages:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                unpacked = Path(scratch, "unpacked")
                _FETCHERS[package.source](package, unpacked, report)
                self._move_kept(unpacked, folder)
            done += package.size
            report(0)

    def _move_kept(self, unpacked: Path, folder: Path) -> None:
        for parent, subfolders, files in os.walk(unpacked):
            links = [name for name in subfolders if Path(parent, name).is_symlink()]
            for path in (Path(parent, name) for name in files + links):
                if place := self._place(path.relative_to(unpacked).as_posix()):
                    (folder / place).parent.mkdir(parents=True, exist_ok=True)
                    path.replace(folder / place)

    def _place(self, path: str) -> str | None:
        for pattern, place in self.keep.items():
            if match := re.fullmatch(pattern, path):
                return match.expand(place)
        return None
