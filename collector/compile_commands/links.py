"""What a build device-links together, and how. A compile database has no links, so this reads the files beside it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError
from ..sources.flags import Flag, read_flags
from .entries import with_response_files
from .moved import Relocate

# src/CMakeFiles/solver.dir/grid.cu.o        src/libsolver.so.1.p/grid.cu.o
_TARGET_FOLDER = re.compile(r"(?:.*/)?CMakeFiles/([^/]+)\.dir/.*|(?:.*/)?([^/]+)\.p/[^/]+")
# build app: cuda_LINKER app.p/main.cu.o | libgrid.a || order_only
_NINJA_BUILD = re.compile(r"^build ((?:\$.|[^:$])+): (\S+)((?:\$.|[^$\n])*)((?:\n .*)*)", re.MULTILINE)
#   LINK_FLAGS = -dlto -maxrregcount=32
_NINJA_FLAGS = re.compile(r"^ +(?:\w*FLAGS|LINK_ARGS) = (.*)", re.MULTILINE)
_NINJA_WORD = re.compile(r"(?:\$.|[^$ ])+")
_DEVICE_LINK = re.compile(r"\w+_DEVICE_LINKER__.*|cuda_LINKER(?:_RSP)?")


class _Step(NamedTuple):
    output: Path
    inputs: list[Path]
    links_device_code: bool
    words: Sequence[str] = ()


class DeviceLink(NamedTuple):
    objects: list[Path]
    """Those of its static libraries among them."""
    flags: tuple[Flag, ...]


def target_of(output: Path | None) -> str | None:
    """As CMake and Meson name the folders of objects."""
    match = _TARGET_FOLDER.fullmatch(str(output or ""))
    return match and (match[1] or match[2])


def device_links(directories: Iterable[Path], outputs: Sequence[Path], relocate: Relocate) -> dict[str, DeviceLink]:
    """By target."""
    steps: list[_Step] = []
    for directory in dict.fromkeys(directories):
        steps += _ninja_steps(directory, relocate)
    folders = {parent for output in outputs for parent in output.parents if parent.parent.name == "CMakeFiles"}
    # A program of host code alone can have a device link, for its libraries.
    for folder in sorted({sibling for each in folders for sibling in each.parent.glob("*.dir")}):
        steps += _makefile_steps(folder, relocate)
    archives = {step.output: step.inputs for step in steps if step.output.suffix == ".a"}
    links = {}
    for step in steps:
        if step.links_device_code:
            objects = [member for path in step.inputs for member in archives.get(path, [path])]
            links[target_of(step.output) or step.output.name] = DeviceLink(objects, tuple(read_flags(step.words)))
    return links


def _ninja_steps(directory: Path, relocate: Relocate) -> Iterator[_Step]:
    def paths(text: str) -> list[Path]:
        words = (re.sub(r"\$(.)", r"\1", word) for word in _NINJA_WORD.findall(text) if word != "|")
        return [relocate(Path(os.path.normpath(directory / word))) for word in words]

    if (file := directory / "build.ninja").is_file():
        text = re.sub(r"\$\n *", "", os.fsdecode(file.read_bytes()))
        for outputs, rule, inputs, variables in _NINJA_BUILD.findall(text):
            if _DEVICE_LINK.fullmatch(rule):
                flags = re.sub(r"\$(.)", r"\1", " ".join(_NINJA_FLAGS.findall(variables)))
                words = _words(flags, file, directory, relocate)
                yield _Step(paths(outputs)[0], paths(inputs.partition("||")[0]), True, words)
            elif "LINKER" in rule:
                yield _Step(paths(outputs)[0], paths(inputs.partition("||")[0]), False)


def _words(command: str, file: Path, directory: Path, relocate: Relocate) -> list[str]:
    try:
        return with_response_files(shlex.split(command), directory, relocate)
    except ValueError as error:
        raise InputError(f"{file}: {str(error).lower()} in a link command") from None


def _makefile_steps(folder: Path, relocate: Relocate) -> Iterator[_Step]:
    directory = folder.parents[1]
    for name in ("link.txt", "dlink.txt"):
        if not (folder / name).is_file():
            continue
        try:
            words = _words(os.fsdecode((folder / name).read_bytes()), folder / name, directory, relocate)
        except InputError:
            if name == "dlink.txt":  # Without its options the figures may be wrong.
                raise
            continue
        paths = [relocate(Path(os.path.normpath(directory / word))) for word in words if word.endswith((".o", ".a"))]
        if name == "dlink.txt":
            yield _Step(folder / "cmake_device_link.o", paths, True, words)
        elif paths and paths[0].suffix == ".a":  # ar qc libgrid.a grid.cu.o
            yield _Step(paths[0], paths[1:], False)
