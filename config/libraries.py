"""The CUDA libraries whose headers a case can ask for with `needs`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..common.errors import unknown


class Library(NamedTuple):
    title: str
    headers: str
    """A pattern for the names that sources include."""
    conda_package: str
    wheel: str
    """The wheel's name, less `nvidia-` and any `-cu12`."""
    extra: str
    """Of the `cuda-toolkit` wheel, which pins the version."""
    includes: tuple[str, ...] = ()
    """The libraries that its own headers include."""


LIBRARIES = {
    "cublas": Library("cuBLAS", r"cublas\w*\.h", "libcublas-dev", "cublas", "cublas"),
    "cufft": Library("cuFFT", r"cufft(?:Xt|w)?\.h|cudalibxt\.h", "libcufft-dev", "cufft", "cufft"),
    "cusparse": Library("cuSPARSE", r"cusparse(?:_v2)?\.h", "libcusparse-dev", "cusparse", "cusparse"),
    "cusolver": Library(
        "cuSOLVER", r"cusolver(?!Mp)\w*\.h", "libcusolver-dev", "cusolver", "cusolver", ("cublas", "cusparse")
    ),
    "npp": Library("NPP", r"npp\w*\.h", "libnpp-dev", "npp", "npp"),
    "nvtx": Library("NVTX", r"nvtx3/.+|nvToolsExt\w*\.h", "cuda-nvtx-dev", "nvtx", "nvtx"),
    "nvrtc": Library("NVRTC", r"nvrtc\.h", "cuda-nvrtc-dev", "cuda-nvrtc", "nvrtc"),
    "nvml": Library("NVML", r"nvml\.h", "cuda-nvml-dev", "nvml-dev", "nvml"),
    "profiler": Library(
        "the profiler API",
        r"cuda_profiler_api\.h|cudaProfiler\.h",
        "cuda-profiler-api",
        "cuda-profiler-api",
        "profiler",
    ),
}
"""Fetched when a case first needs them."""

RUNTIME = "runtime"
"""CUDA's own headers, such as cuda_fp16.h, and CCCL. Only an NVRTC has them fetched."""
FIRST_NVRTC_WITH_RUNTIME = (12, 0)

WITH_EVERY_NVCC = ("headers", "cccl", "curand", "driver", RUNTIME)


def parse_need(text: str) -> str:
    name = text.strip().lower()
    if name not in LIBRARIES and name not in WITH_EVERY_NVCC:
        raise unknown("library", text, [*LIBRARIES, *WITH_EVERY_NVCC])
    return name


def to_fetch(needs: Iterable[str]) -> tuple[str, ...]:
    needs = set(needs)
    included = {name for need in needs if need in LIBRARIES for name in LIBRARIES[need].includes}
    return tuple(sorted(included | needs & {*LIBRARIES, RUNTIME}))


def of_nvcc(fetched: Iterable[str]) -> list[str]:
    """Those that an nvcc does not come with."""
    return [name for name in fetched if name in LIBRARIES]


def library_of(header: str) -> str | None:
    return next((name for name, library in LIBRARIES.items() if re.fullmatch(library.headers, header)), None)
