"""Reads a compile database into the nvcc commands that it holds."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ...common.errors import InputError
from ...common.notices import warn
from ...common.text import counted
from . import kokkos
from .moved import Relocate, relocation

MOST_BYTES = 512 * 2**20
_DEEPEST_RESPONSE_FILE = 8
_MOST_WORDS = 100_000

# nvcc    nvcc-12.4    Kokkos' nvcc_wrapper
_NVCC = re.compile(r"nvcc(?:_wrapper|-[\d.]+)?(?:\.exe)?", re.IGNORECASE)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_CLANG_CUDA = re.compile(r"--cuda-gpu-arch|--offload-arch=sm_|-x ?cuda\b")
_OF_LAUNCHERS = ("-E", "--")
_SHELL_OPERATORS = ("&&", "||", ";", "|", ">", "2>", "2>&1", "&")
_OPTIONS_FILE = ("-optf", "--options-file")


@dataclass(frozen=True)
class NvccCommand:
    directory: Path
    file: Path
    words: tuple[str, ...]
    """After the compiler, with response files read."""


class JsonEntry(NamedTuple):
    directory: str
    file: str
    command: str | list[str]

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else " ".join(self.command)

    def words(self, database: Path) -> list[str]:
        return _split_command(self.command, database) if isinstance(self.command, str) else self.command


def read_entries(path: Path, project_folder: Path) -> tuple[list[NvccCommand], Relocate]:
    """Those of nvcc, and what finds here the paths that they name. Raises InputError if there are none."""
    commands: list[tuple[Path, Path, list[str]]] = []
    written, by_others = list(json_entries(path)), []
    for entry in written:
        may_run_nvcc = "nvcc" in entry.text.lower() or kokkos.DEPENDS_ON_KOKKOS in entry.text
        words = _nvcc_words(entry, path) if may_run_nvcc else None
        if words is not None:
            directory = Path(os.path.normpath(path.parent / entry.directory))
            commands.append((directory, Path(os.path.normpath(directory / entry.file)), words))
        elif _is_cuda_by_another_compiler(entry):
            by_others.append(entry.file)
    # Bear also lists nvcc's own calls of the host compiler, on the same files.
    by_others = sorted(set(by_others) - {str(file) for _, file, _ in commands})
    if by_others:
        others = f"{counted(len(by_others), 'CUDA file')}, such as {by_others[0]}, with another compiler than nvcc"
        if not commands:
            raise InputError(
                f"{path} compiles {others}. Configure a build folder for nvcc (-DCMAKE_CUDA_COMPILER=nvcc), "
                "or bring in clang's own figures with `ptxwatch import`."
            )
        warn(f"{path.name} compiles {others}. They are left out.")
    if not commands:
        raise InputError(
            f"none of the {counted(len(written), 'command')} in {path} runs nvcc. CMake lists CUDA files only with "
            "CUDA among its LANGUAGES, not with the old FindCUDA, and Bear only what a clean build compiles."
        )
    directories, files = [directory for directory, _, _ in commands], [file for _, file, _ in commands]
    relocate = relocation(path, project_folder, directories, files)
    entries = []
    for directory, file, words in commands:
        here = relocate(directory)
        entries.append(NvccCommand(here, relocate(file), tuple(with_response_files(words, here, relocate))))
    return entries, relocate


def first_nvcc(path: Path) -> str | None:
    """The compiler as the first command that runs nvcc itself names it."""
    for entry in json_entries(path):
        if "nvcc" in entry.text.lower():
            names = (word for word in entry.words(path) if _NVCC.fullmatch(word.rpartition("/")[2]))
            if nvcc := next((name for name in names if not name.endswith(kokkos.WRAPPER)), None):
                return nvcc
    return None


def with_response_files(words: Sequence[str], directory: Path, relocate: Relocate, depth: int = 0) -> list[str]:
    expanded: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in _OPTIONS_FILE:
            files = (value if equals else next(remaining, "")).split(",")
        elif word.startswith("@"):
            files = [word[1:]]
        else:
            expanded.append(word)
            continue
        for file in (relocate(Path(os.path.normpath(directory / file))) for file in files):
            if depth == _DEEPEST_RESPONSE_FILE or len(expanded) > _MOST_WORDS:
                limits = f"{_DEEPEST_RESPONSE_FILE} levels and {_MOST_WORDS:,} words"
                raise InputError(f"{file}: response files are limited to {limits}")
            if not file.is_file():
                raise InputError(
                    f"the response file {file} is missing, so the flags are unknown. Configure the project again here."
                )
            text = _content(file).decode("utf-8-sig", "surrogateescape")
            expanded += with_response_files(_split_command(text, file), directory, relocate, depth + 1)
    return expanded


def json_entries(path: Path) -> Iterator[JsonEntry]:
    try:
        entries: Any = json.loads(_content(path))
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    if not isinstance(entries, list):
        raise InputError(f"{path} is not a compile database, which is a list of commands")
    for number, entry in enumerate(entries, 1):
        fields: Any = entry if isinstance(entry, dict) else {}
        command = fields.get("arguments") or fields.get("command")
        directory, file = fields.get("directory"), fields.get("file")
        texts = [directory, file, *(command if isinstance(command, list) else [command])]
        if not all(isinstance(text, str) and "\0" not in text for text in texts):
            raise InputError(f"{path}: entry {number} needs `directory`, `file`, and `command` or `arguments`, as text")
        if _WINDOWS_PATH.match(directory):
            raise InputError(
                f"{path} was written on Windows ({directory}), and its commands are for MSVC. Configure the project "
                "under Linux or WSL, or bring in the Windows build's log with `ptxwatch import`."
            )
        yield JsonEntry(directory, file, command)


def _nvcc_words(entry: JsonEntry, path: Path) -> list[str] | None:
    """Past any launcher, as in `ccache nvcc` or `cmake -E env A=1 nvcc`. None if the compiler is another."""
    words = entry.words(path)
    for index, word in enumerate(words):
        if _NVCC.fullmatch(name := word.rpartition("/")[2]):
            arguments = _first_command(words[index + 1 :])
            return kokkos.unwrapped(arguments) if name == kokkos.WRAPPER else arguments
        if word.startswith("-") and word not in _OF_LAUNCHERS:
            return kokkos.unwrapped(_first_command(words[index:])) if kokkos.is_redirected(words) else None
    return None


def _first_command(words: Sequence[str]) -> list[str]:
    return list(takewhile(lambda word: word not in _SHELL_OPERATORS, words))


def _is_cuda_by_another_compiler(entry: JsonEntry) -> bool:
    return bool(_CLANG_CUDA.search(entry.text)) or (entry.file.endswith(".cu") and "__CUDACC__" not in entry.text)


def _split_command(text: str, path: Path) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{path}: {str(error).lower()} in the command {text[:200]!r}") from None


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
