"""Which compilers the package sources offer."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from ...common.compilers import NVCC, NVRTC, CompilerName
from ...common.errors import InputError, WorkError
from ...common.versions import version_order
from . import archives, conda, store, wheels
from .machine import this_machine
from .memory import recall
from .package import PackageSource

OLDEST = (11, 1)
"""11.0's NVRTC stops at PTX, so it has no true figures."""

_SECONDS_WHEN_HURRIED = 15

# In order of preference. cudatoolkit is last because its NVRTC comes with 600 MB of libraries.
_CARRIERS: tuple[tuple[CompilerName, PackageSource, str], ...] = (
    (NVCC, "conda-forge", "cuda-nvcc-impl"),
    (NVCC, "wheels", "nvidia-cuda-nvcc"),
    (NVRTC, "conda-forge", "cuda-nvrtc"),
    (NVRTC, "wheels", "nvidia-cuda-nvrtc"),
    (NVRTC, "wheels", "nvidia-cuda-nvrtc-cu12"),
    (NVRTC, "wheels", "nvidia-cuda-nvrtc-cu11"),
    (NVRTC, "conda-forge", "cudatoolkit"),
)

# cudatoolkit, which ended with 11.8, is numbered by update, not by compiler. This only lets a toolkit be asked for by
# its version before it is installed: what is recorded is always what the compiler reports.
_CUDATOOLKIT_COMPILERS = {
    "11.1.1": "11.1.105",
    "11.2.2": "11.2.152",
    "11.3.1": "11.3.109",
    "11.5.2": "11.5.119",
    "11.6.0": "11.6.55",
    "11.6.2": "11.6.124",
    "11.7.1": "11.7.99",
    "11.8.0": "11.8.89",
}


@dataclass(frozen=True)
class Offer:
    compiler: CompilerName
    version: str
    source: PackageSource
    package: str
    package_version: str

    @property
    def version_is_unknown(self) -> bool:
        """Its `version` is then only the update's number, until it has been installed."""
        return self.package == "cudatoolkit" and self.version == self.package_version


@dataclass(frozen=True)
class Catalogue:
    offers: tuple[Offer, ...]
    """The preferred source first."""
    problems: tuple[str, ...]
    """Why it may be out of date or incomplete."""


def catalogue(*, refresh: bool = False, hurried: bool = False) -> Catalogue:
    """`hurried` gives up soon on a silent network, as a cluster's compute nodes have."""
    try:
        subdir = this_machine().conda_subdir
    except WorkError as error:
        return Catalogue((), (str(error),))
    patience = {"patience": _SECONDS_WHEN_HURRIED} if hurried else {}
    names = [name for _, source, name in _CARRIERS if source == "conda-forge"]
    with ThreadPoolExecutor(len(_CARRIERS)) as threads:
        start = partial(threads.submit, recall, refresh=refresh)
        conda_listing = start(("versions", conda.channel(), subdir, names), partial(conda.versions, names, **patience))
        wheel_listings = {
            name: start(wheels.links_question(name), partial(wheels.links, name, **patience))
            for _, source, name in _CARRIERS
            if source == "wheels"
        }
    listed = dict(conda_listing.result()[0] or {})
    listed |= {name: listing.result()[0] or () for name, listing in wheel_listings.items()}
    wheel_problems = [problem for listing in wheel_listings.values() if (problem := listing.result()[1])]
    reported = {("cudatoolkit", update): version for update, version in _CUDATOOLKIT_COMPILERS.items()}
    for toolkit in store.installed():
        if toolkit.compiler == NVRTC:
            reported |= dict.fromkeys(toolkit.parts.items(), toolkit.version)
    offers = [
        Offer(compiler, reported.get((name, version)) or version, source, name, version)
        for compiler, source, name in _CARRIERS
        for version in listed.get(name, ())
        # 12.9.86
        if re.fullmatch(r"\d+\.\d+\.\d+", version) and version_order(version) >= OLDEST
    ]
    return Catalogue(tuple(offers), tuple(filter(None, [conda_listing.result()[1], *wheel_problems[:1]])))


def archived(release: str, *, refresh: bool = False) -> Catalogue:
    """The nvcc of one release in NVIDIA's archives."""
    if version_order(release) < archives.OLDEST:
        return Catalogue((), ())
    try:
        updates, problem = archives.updates(release, refresh=refresh)
    except WorkError as error:
        updates, problem = {}, str(error)
    offers = tuple(Offer(NVCC, version, "archives", archives.NVCC_COMPONENT, version) for version in updates)
    return Catalogue(offers, (f"NVIDIA's archives could not be read: {problem}",) if problem else ())


def refuse_too_old(version: str, subject: str) -> None:
    """`subject` begins the error, as in `image cuda:10.2 holds`."""
    if version_order(version) < OLDEST:
        raise InputError(f"{subject} CUDA {version}, and the oldest that ptxwatch measures is {OLDEST[0]}.{OLDEST[1]}.")
