"""Finds the CUDA release that a project is built with today. A program that the project's files name is never run."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ...common.errors import InputError
from .local import wanted_at

# set(CMAKE_CUDA_COMPILER_VERSION "12.6.85")
_BY_CMAKE = re.compile(r'CMAKE_CUDA_COMPILER_VERSION "(\d\d\.\d\d?)\b')
# A project on Kokkos has no CUDA language, and its commands do not name nvcc.
# CUDAToolkit_NVCC_EXECUTABLE:FILEPATH=/usr/local/cuda/bin/nvcc
_FOUND_BY_CMAKE = re.compile(r"^CUDAToolkit_NVCC_EXECUTABLE:\w+=(/.+)", re.MULTILINE)
# #define CUDART_VERSION  12060
_BY_HEADER = re.compile(r"#define\s+CUDART_VERSION\s+(\d{5})\b")
# /usr/local/cuda-12.6/bin/nvcc    /opt/hpc_sdk/24.7/cuda/12.5/bin/nvcc    /usr/bin/nvcc-12.4
_BY_PATH = re.compile(r"(?:cuda|nvcc)[-_/]?v?(\d\d\.\d\d?)\b", re.IGNORECASE)


def release_of_build(build_folder: Path, nvcc: str) -> str | None:
    """`nvcc` is the compiler as a command in that folder names it."""
    notes = sorted(build_folder.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"), key=lambda path: path.lstat().st_mtime)
    if notes and (found := _BY_CMAKE.search(_text(notes[-1]))):
        return found[1]
    if not Path(nvcc).is_absolute():
        if not (found := _FOUND_BY_CMAKE.search(_text(build_folder / "CMakeCache.txt"))):
            return release_on_machine()
        nvcc = found[1]
    root = Path(os.path.realpath(nvcc)).parent.parent
    for header in (*root.glob("include/cuda_runtime_api.h"), *root.glob("targets/*/include/cuda_runtime_api.h")):
        if found := _BY_HEADER.search(_text(header)):
            return f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}"
    return next(reversed(_BY_PATH.findall(nvcc)), None)


def release_on_machine() -> str | None:
    """That of the nvcc that a build system would find."""
    for name in (os.environ.get("CUDACXX"), "nvcc", "/usr/local/cuda/bin/nvcc"):
        if name and (path := shutil.which(name)):
            with suppress(InputError):
                return wanted_at(path).release
    return None


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() and os.access(path, os.R_OK) else ""
