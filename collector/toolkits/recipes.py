"""Which packages make a toolkit, and which of their files a compile needs."""

import re

from ...common.compilers import NVCC, NVRTC
from ...common.errors import WorkError
from ...common.versions import release_of
from . import archives, conda, wheels
from .catalogue import Offer
from .contents import PackageSet
from .machine import this_machine
from .package import Package

_SAME_PLACE = r"\g<0>"
_NVCC_FILES = r"(?:bin/.+|nvvm(?:/bin/.+|/libdevice/.+)?|include/.+|lib(?:64)?/libcudadevrt\.a)"
_NVRTC_FILES = r"(?:nvidia/[^/]+/)?((?:targets/[^/]+/)?lib/libnvrtc(?:-builtins)?\.so\.[\d.]+)"
# The solver also brings the libraries that a finished program would load.
_CONDA_NVCC_PACKAGES = re.compile(r"cuda-(nvcc|nvvm|crt|cccl|cudart-dev_|cudart-static_).*|libcurand-dev")


def contents_of(offer: Offer) -> PackageSet:
    return _RECIPES[offer.compiler, offer.source](offer)


def _conda_nvrtc(offer: Offer) -> PackageSet:
    return PackageSet(conda.alone(offer.package, offer.package_version), {_NVRTC_FILES: r"\1"})


def _wheel_nvrtc(offer: Offer) -> PackageSet:
    return PackageSet(wheels.packages({offer.package: offer.package_version}), {_NVRTC_FILES: r"\1"})


def _conda_nvcc(offer: Offer) -> PackageSet:
    release = release_of(offer.version)
    specs = (f"{offer.package}=={offer.package_version}", f"cuda-version={release}")
    curand: list[Package] = []
    try:
        solved = conda.solve(*specs, "libcurand-dev")
    except WorkError:
        solved = conda.solve(*specs)
        curand = wheels.packages(wheels.pins(release, ["curand"]))
    return PackageSet(
        [*(one for one in solved if _CONDA_NVCC_PACKAGES.fullmatch(one.name)), *curand],
        {
            rf"(?:targets/[^/]+/)?{_NVCC_FILES}": _SAME_PLACE,
            r"nvidia/[^/]+/(include/.+\.h)": rf"targets/{this_machine().cuda_target}/\1",
        },
    )


def _wheel_nvcc(offer: Offer) -> PackageSet:
    release, extras = release_of(offer.version), ["nvcc", "cccl", "cudart", "curand"]
    try:
        versions = wheels.pins(release, extras, naming={offer.package: offer.package_version})
    except WorkError:
        versions = wheels.pins(release, extras)
    # Neither nvcc's wheel nor every cuda-toolkit pins the front end, and `nvcc --version` would not tell.
    versions |= dict.fromkeys([offer.package, "nvidia-nvvm", "nvidia-cuda-crt"], offer.package_version)
    return PackageSet(wheels.packages(versions), {rf"nvidia/[^/]+/({_NVCC_FILES})": r"\1"})


def _archived_nvcc(offer: Offer) -> PackageSet:
    """nvcc's archive holds libnvvm too, and its profile looks for libraries in lib64."""
    required = (archives.NVCC_COMPONENT, "cuda_cudart")
    optional = ("cuda_cccl", "cccl", "cuda_crt", "libnvvm", "libcurand")
    return PackageSet(
        archives.packages(release_of(offer.version), offer.version, required, optional),
        {
            r"[^/]+/lib(?:64)?/(libcudadevrt\.a)": r"lib64/\1",
            r"[^/]+/((?:bin|include|nvvm/(?:bin|libdevice|lib64))/.+)": r"\1",
        },
    )


_RECIPES = {
    (NVCC, "archives"): _archived_nvcc,
    (NVCC, "conda-forge"): _conda_nvcc,
    (NVCC, "wheels"): _wheel_nvcc,
    (NVRTC, "conda-forge"): _conda_nvrtc,
    (NVRTC, "wheels"): _wheel_nvrtc,
}
