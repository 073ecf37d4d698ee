"""nvdisasm, fetched when it is first needed. No compile needs it, so toolkits are installed without."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...common.cache_locks import hold
from ...common.errors import WorkError
from ...common.versions import version_order
from ..compilers import Toolkit
from . import conda, store, wheels
from .contents import DownloadProgress, PackageSet
from .machine import this_machine
from .memory import recall
from .package import PackageSource

_CONDA_PACKAGE, _WHEEL = "cuda-nvdisasm", "nvidia-cuda-nvdisasm"
_OLDEST_PUBLISHED_MAJOR = 12
"""Neither source has an nvdisasm of CUDA 11, whose cubins those of 12 read."""


@dataclass(frozen=True)
class Disassembler:
    program: Path
    version: str


def obtain_disassembler(toolkit: Toolkit, progress: DownloadProgress | None = None) -> Disassembler:
    """The toolkit's own, else a fitting one from the cache, else the nearest on offer. Raises WorkError."""
    if not toolkit.image and (own := toolkit.program.with_name("nvdisasm")).is_file():
        return Disassembler(own, toolkit.version)
    hold(store.shared_folder("nvdisasm"))
    folders = store.shared_folder("nvdisasm").glob("[0-9]*/nvdisasm")
    if installed := fitting(toolkit.version, [program.parent.name for program in folders]):
        return _in_cache(installed[0])
    offers, causes = _offers()
    for version in fitting(toolkit.version, list(offers))[:2]:
        for source in offers[version]:
            wanted = _in_cache(version)
            try:
                store.ensure(wanted.program.parent, partial(_fill, source, version, progress), _is_whole)
            except WorkError as error:
                causes.append(f"from {source}: {error}")
            else:
                return wanted
    raise WorkError(f"no nvdisasm for CUDA {toolkit.release} could be had: {'; '.join(causes) or 'none is offered'}")


def fitting(version: str, candidates: list[str]) -> list[str]:
    """Nearest first. An older one lacks new archs; one of the next major lacks old archs, and drops live ranges."""
    major, minor = version_order(version)[:2]
    first = max((major, minor), (_OLDEST_PUBLISHED_MAJOR, 0))
    fit = [each for each in candidates if first <= version_order(each)[:2] < (first[0] + 1, 0)]
    return sorted(fit, key=lambda each: (version_order(each)[:2], -version_order(each)[-1]))


def _in_cache(version: str) -> Disassembler:
    return Disassembler(store.shared_folder("nvdisasm") / version / "nvdisasm", version)


def _is_whole(folder: Path) -> bool:
    return (folder / "nvdisasm").is_file()


def _offers() -> tuple[dict[str, list[PackageSource]], list[str]]:
    """The sources of each version, and why a source could not be asked."""
    question = ("versions", conda.channel(), this_machine().conda_subdir, [_CONDA_PACKAGE])
    listed, conda_problem = recall(question, partial(conda.versions, [_CONDA_PACKAGE]))
    links, wheel_problem = recall(wheels.links_question(_WHEEL), partial(wheels.links, _WHEEL))
    by_source: dict[PackageSource, list[str]] = {
        "conda-forge": (listed or {}).get(_CONDA_PACKAGE, []),
        "wheels": links or [],
    }
    offers: dict[str, list[PackageSource]] = {}
    for source, versions in by_source.items():
        for version in versions:
            # 12.9.88
            if re.fullmatch(r"\d+\.\d+\.\d+", version):
                offers.setdefault(version, []).append(source)
    return offers, [problem for problem in (conda_problem, wheel_problem) if problem]


def _fill(source: PackageSource, version: str, progress: DownloadProgress | None, draft: Path) -> None:
    packages = wheels.packages({_WHEEL: version}) if source == "wheels" else conda.alone(_CONDA_PACKAGE, version)
    PackageSet(packages, {r"(?:nvidia/[^/]+/)?bin/(nvdisasm)": r"\1"}).fetch(draft, f"nvdisasm {version}", progress)
    if not _is_whole(draft):
        raise WorkError(f"the package of nvdisasm {version} holds no nvdisasm")
