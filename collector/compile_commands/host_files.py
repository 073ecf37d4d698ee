"""The C and C++ files of a compile database, with the flags that bear on their syntax."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..sources.flags import FOR_HOST, HOST_PATHS, MACRO, Flag, passing
from ..sources.revision import Source, anchored
from .command import compile_of
from .entries import json_entries, read_entries, with_response_files
from .moved import Relocate

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_WITH_VALUE = re.compile(f"({'|'.join([*HOST_PATHS, MACRO, '-U'])})=?(.*)", re.DOTALL)
_OF_THE_LANGUAGE = re.compile(
    r"-std=[\w+]+|-pthread|-f(?:openmp|permissive|coroutines|(?:no-)?(?:exceptions|rtti|char8_t))"
    r"|-m(?:arch=[\w.+-]+|avx\w*|sse[\d.]*|ssse3|fma|f16c|bmi2?)"
)


class HostFiles(NamedTuple):
    sources: list[Source]
    archs: list[str]
    """Those that the project's own nvcc commands build."""


def host_files(path: Path, project_folder: Path) -> HostFiles:
    """A file that is compiled in several ways is taken in the first."""
    commands, relocate = read_entries(path, project_folder)
    compiles = [found for command in commands if (found := compile_of(command, relocate))]
    as_cuda = {each.source for each in compiles}
    sources: dict[Path, Source] = {}
    for entry in json_entries(path):
        written = Path(os.path.normpath(path.parent / entry.directory))
        directory, file = relocate(written), relocate(Path(os.path.normpath(written / entry.file)))
        if file.suffix in _SUFFIXES and file not in as_cuda and file not in sources and file.is_file():
            flags = _syntax_flags(with_response_files(entry.words(path), directory, relocate), relocate)
            sources[file] = Source(file, anchored(flags, directory))
    return HostFiles(list(sources.values()), list(dict.fromkeys(arch for each in compiles for arch in each.archs)))


def _syntax_flags(words: Sequence[str], relocate: Relocate) -> Iterator[Flag]:
    """As nvcc takes them."""
    remaining = iter(words)
    for word in remaining:
        if _OF_THE_LANGUAGE.fullmatch(word):
            yield passing(FOR_HOST, word)
        elif match := _WITH_VALUE.fullmatch(word):
            name, value = match[1], match[2] or next(remaining, "")
            if name in HOST_PATHS:
                yield Flag(HOST_PATHS[name], str(relocate(Path(value))) if value.startswith("/") else value)
            else:
                yield Flag(name, value.replace(",", "\\,"))
