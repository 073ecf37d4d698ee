"""The names of compilers, their order, and the one way to name a toolkit to a reader."""

from collections.abc import Mapping
from typing import Final, Literal

from .versions import release_of, version_order

CompilerName = Literal["nvcc", "nvrtc"]
"""Those that ptxwatch runs. Imported figures may be from others, such as `clang`."""

NVCC: Final = "nvcc"
NVRTC: Final = "nvrtc"


def compiler_title(compiler: str) -> str:
    return "NVRTC" if compiler == NVRTC else compiler


def compiler_order(compiler: str) -> int:
    """NVRTC stands in where nvcc cannot be had, so it comes first in a history, and last in preference."""
    return 0 if compiler == NVRTC else 1


def toolkit_order(version: str, compiler: str) -> tuple[tuple[int, ...], int]:
    return version_order(version), compiler_order(compiler)


def toolkit_title(name: str, compiler: str, *, brief: bool = False) -> str:
    """As in `nvcc 12.9.86` and `NVRTC 11.2`. `name` is a release, a version or a stored toolkit's label.

    With `brief`, nvcc goes without saying. Any other compiler is always named.
    """
    number = name.replace(f":{compiler}", "")
    if brief and compiler == NVCC:
        return number
    return f"{compiler_title(compiler)} {number}"


def title_among(name: str | None, other_compilers: Mapping[str, str]) -> str | None:
    """The brief title of a toolkit that a finding names. `other_compilers` has those that are not nvcc, by release."""
    if not name or not other_compilers:
        return name
    release = release_of(name.partition(" ")[0].partition(":")[0])
    return toolkit_title(name, other_compilers.get(release, NVCC), brief=True)
