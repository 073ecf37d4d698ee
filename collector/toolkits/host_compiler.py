"""The gcc that downloaded toolkits share, so that a step between two of them is the toolkit's doing."""

import dataclasses
import json
import re
from pathlib import Path

from ...common.cache_locks import hold
from ...common.errors import WorkError
from ..compilers import Toolkit
from . import conda, store
from .contents import DownloadProgress, PackageSet
from .machine import this_machine
from .memory import remembered, write_json

_PREFERRED_MAJOR = 11
"""The newest that CUDA 11.4 to 12.0 all accept, and later releases still do."""
_PARTS = "parts.json"
_PACKAGES = re.compile(
    r"(gcc_impl|gxx_impl|binutils_impl|libstdcxx-devel|libgcc-devel|sysroot|kernel-headers)_.+"
    r"|libgcc|libstdcxx|zstd|libzlib"
)
# Only the preprocessor, the C++ compiler and the assembler ever run: nothing is linked for the host.
_FILES = (
    r"bin/[^/]+-(?:gcc|g\+\+|c\+\+|as)|[^/]+/bin/as|libexec/.+/(?:cc1plus|as)|lib/gcc/.+/specs"
    r"|(?:lib/gcc/.+|[^/]+-linux-gnu(?:/sysroot/usr)?)/include(?:-fixed)?/.+"
    r"|lib/lib(?:zstd|z|gcc_s|stdc\+\+)\.so\.[\d.]+"
)


def with_our_gcc(toolkit: Toolkit, progress: DownloadProgress | None = None) -> Toolkit:
    folder, parts = obtained(progress)
    return dataclasses.replace(
        toolkit,
        folders=(*toolkit.folders, folder),
        parts=toolkit.parts | parts,
        host_compiler_path=min(folder.glob("bin/*-g++")),
        host_libraries=folder / "lib",
    )


def obtained(progress: DownloadProgress | None = None, newer: int | None = None) -> tuple[Path, dict[str, str]]:
    """Its folder, and the version of each package in it. `newer` is the major version of another one beside it."""
    place = _install(progress, newer)
    return place, json.loads((place / _PARTS).read_bytes())


def repair(progress: DownloadProgress | None = None) -> None:
    """Fetches it again if it is there and damaged."""
    if folder().exists():
        _install(progress)


def still_to_download() -> PackageSet | None:
    return None if _installed() else _contents()


def folder() -> Path:
    return store.shared_folder("gcc")


def _installed() -> Path | None:
    return folder() if _is_whole(folder()) else None


def _is_whole(place: Path) -> bool:
    return (place / _PARTS).exists() and any(place.glob("bin/*-g++"))


def _install(progress: DownloadProgress | None, newer: int | None = None) -> Path:
    place = store.shared_folder(f"gcc-{newer}") if newer else folder()
    hold(place)

    def fill(draft: Path) -> None:
        contents = _contents(newer)
        contents.fetch(draft, f"gcc {newer}" if newer else "the host compiler", progress)
        write_json(draft / _PARTS, contents.parts)

    try:
        store.ensure(place, fill, _is_whole)
    except WorkError as error:
        raise WorkError(f"its host compiler could not be installed: {error}") from error
    return place


def _contents(newer: int | None = None) -> PackageSet:
    subdir = this_machine().conda_subdir
    name = f"gxx_impl_{subdir}"
    offered = remembered(("versions", conda.channel(), subdir, name), lambda: conda.versions([name])[name])
    majors = {int(version.partition(".")[0]) for version in offered}
    least = newer or _PREFERRED_MAJOR
    major = min((major for major in majors if major >= least), default=least)
    # Newer system headers use built-ins that older front ends do not know.
    solved = conda.solve(f"{name}={major}", f"sysroot_{subdir}<=2.28")
    return PackageSet([package for package in solved if _PACKAGES.fullmatch(package.name)], {_FILES: r"\g<0>"})
