"""The parts of a downloaded toolkit that only some cases need: libraries, their headers, and libnvvm for LTO.

They lie in the toolkit's folder and go with it, but are no part of its identity: a build sees only what it asked for.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ...common.compilers import NVRTC
from ...common.errors import WorkError
from ...common.versions import version_order
from ...config.libraries import LIBRARIES, RUNTIME, Library, of_nvcc
from ..compilers import Toolkit
from . import archives, conda, store, wheels
from .contents import DownloadProgress, PackageSet
from .machine import this_machine
from .memory import write_json
from .package import Package

_PARTS = "parts.json"
_TOP = r"(?:targets/[^/]+/|nvidia/[^/]+/|[^/]+-archive/)"
_RUNTIME = Library("the CUDA runtime", "", "cuda-cudart-dev", "cuda-runtime", "cudart")
_CURAND = Library("cuRAND", "", "libcurand-dev", "curand", "curand")
_LINKED = {"cublas", "cufft", "cusparse", "cusolver", "npp", "nvrtc"}
_LIBRARIES = {rf"{_TOP}lib(?:64)?/((?:stubs/)?lib[\w-]+\.so[\d.]*|lib(?:cudart_static|culibos)\.a)": r"lib/\1"}
_ALL_HEADERS = {rf"{_TOP}?(include/.+)": r"\1"}
_HEADERS = {rf"{_TOP}?(include/.+\.(?:h|hpp|cuh))": r"\1"}
_LIBNVVM = {r"(?:nvidia/[^/]+/)?(?:nvvm/)?lib(?:64)?/(libnvvm\.so[\d.]*)": r"\1"}
_HOLDERS_OF_LIBNVVM = ("nvidia-nvvm", "cuda-nvvm-impl", "cuda-nvcc-impl")


def header_folders(toolkit: Toolkit, libraries: Sequence[str], progress: DownloadProgress | None = None) -> list[Path]:
    """Fetched if need be. Raises WorkError."""
    folders = [folder / "include" for folder in _header_sets(toolkit, libraries, progress)]
    return [*folders, *(folder / "cccl" for folder in folders if (folder / "cccl").is_dir())]


def library_folders(toolkit: Toolkit, needs: Sequence[str], progress: DownloadProgress | None = None) -> list[Path]:
    """What a host program links: the runtime, and those of `needs` that are more than headers. Raises WorkError."""
    libraries = {"cudart": _RUNTIME} | {name: LIBRARIES[name] for name in needs if name in _LINKED}
    if "curand" in needs:
        libraries["curand"] = _CURAND
    for name, library in libraries.items():
        store.ensure(_folder(toolkit, f"lib{name}"), partial(_fill_libraries, toolkit, library, progress))
    return [_folder(toolkit, f"lib{name}") / "lib" for name in libraries]


def header_packages(toolkit: Toolkit, libraries: Sequence[str]) -> dict[str, str]:
    """The packages that `header_folders` came from, with their versions."""
    records = [folder / _PARTS for folder in _header_sets(toolkit, libraries, None)]
    return {name: version for record in records for name, version in json.loads(record.read_bytes()).items()}


def ensure_libnvvm(toolkit: Toolkit, progress: DownloadProgress | None = None) -> None:
    """nvlink loads it for link-time optimization, from a place that no option moves. Raises WorkError."""
    if toolkit.fetches_parts and toolkit.source != "archives":
        store.ensure(toolkit.folders[0] / "nvvm" / "lib64", partial(_fill_libnvvm, toolkit, progress))


def _folder(toolkit: Toolkit, library: str) -> Path:
    return toolkit.folders[0] / "on-demand" / library


def _header_sets(toolkit: Toolkit, libraries: Sequence[str], progress: DownloadProgress | None) -> list[Path]:
    fills: dict[str, Callable[[Path], None]] = {}
    if toolkit.fetches_parts:
        fills = {name: partial(_fill_headers, toolkit, LIBRARIES[name], progress) for name in of_nvcc(libraries)}
    elif toolkit.compiler == NVRTC and RUNTIME in libraries:
        fills = {RUNTIME: partial(_fill_runtime_headers, toolkit, progress)}
    for name, fill in fills.items():
        store.ensure(_folder(toolkit, name), fill)
    return [_folder(toolkit, name) for name in fills]


def _fill_runtime_headers(toolkit: Toolkit, progress: DownloadProgress | None, draft: Path) -> None:
    """The crt folder was a part of nvcc's package until it got one of its own."""
    release = version_order(toolkit.release)

    def from_conda() -> list[Package]:
        names = ("cuda-cudart-dev", "cuda-cccl", "cuda-crt-dev" if release >= (12, 2) else "cuda-nvcc-dev")
        return [package for name in names for package in _from_conda(toolkit, f"{name}_{this_machine().conda_subdir}")]

    def from_wheels() -> list[Package]:
        extras = ["cudart", "cccl", "crt" if release >= (13, 0) else "nvcc"]
        return wheels.packages(wheels.pins(toolkit.release, extras))

    sources = {"conda-forge": from_conda, "wheels": from_wheels}
    _fill(f"the runtime's headers for {toolkit.release}", sources, _ALL_HEADERS, progress, draft)


def _fill_headers(toolkit: Toolkit, library: Library, progress: DownloadProgress | None, draft: Path) -> None:
    # conda-forge packs headers on their own. A wheel has the whole library, of up to some hundred MB.
    sources = _sources(toolkit, library, [library.conda_package])
    _fill(f"the headers of {library.title} for {toolkit.release}", sources, _HEADERS, progress, draft)


def _fill_libraries(toolkit: Toolkit, library: Library, progress: DownloadProgress | None, draft: Path) -> None:
    stem = library.conda_package.removesuffix("-dev")
    names = list(dict.fromkeys([library.conda_package, stem]))
    if library is _RUNTIME:
        names = [f"{name}_{this_machine().conda_subdir}" for name in (*names, f"{stem}-static", "cuda-driver-dev")]
    _fill(f"{library.title} for {toolkit.release}", _sources(toolkit, library, names), _LIBRARIES, progress, draft)
    # A wheel has only libcudart.so.13, and linkers look for libcudart.so.
    for path in sorted(draft.glob("lib/*.so.*")):
        if not (plain := path.with_name(f"{path.name.partition('.so')[0]}.so")).is_symlink() and not plain.exists():
            plain.symlink_to(path.name)


def _sources(toolkit: Toolkit, library: Library, conda_names: Sequence[str]) -> dict[str, Callable[[], list[Package]]]:
    if toolkit.source == "archives":
        component = library.conda_package.replace("-", "_")
        names = [component, component.removesuffix("_dev")]
        return {"archives": partial(archives.packages, toolkit.release, toolkit.version, [], names)}
    return {
        "conda-forge": lambda: [package for name in conda_names for package in _from_conda(toolkit, name)],
        "wheels": partial(_pinned_wheel, toolkit, library),
    }


def _fill(
    label: str,
    sources: Mapping[str, Callable[[], list[Package]]],
    keep: Mapping[str, str],
    progress: DownloadProgress | None,
    draft: Path,
) -> None:
    causes = []
    for source, packages in sources.items():
        try:
            contents = PackageSet(packages(), keep)
            contents.fetch(draft, label, progress)
        except WorkError as error:
            causes.append(f"from {source}: {error}")
            continue
        if any(draft.iterdir()):
            return write_json(draft / _PARTS, contents.parts)
        causes.append(f"from {source}: no package holds them")
    raise WorkError(f"{label} could not be had: {'; '.join(causes)}")


def _from_conda(toolkit: Toolkit, name: str, version: str | None = None) -> list[Package]:
    return conda.alone(name, version, f"cuda-version={toolkit.release}")


def _pinned_wheel(toolkit: Toolkit, library: Library) -> list[Package]:
    pins = wheels.pins(toolkit.release, [library.extra])
    return wheels.packages(
        {name: pins[name] for name in pins if re.fullmatch(rf"nvidia-{library.wheel}(-cu\d+)?", name)}
    )


def _fill_libnvvm(toolkit: Toolkit, progress: DownloadProgress | None, draft: Path) -> None:
    label = f"libnvvm for {toolkit.release}"
    try:
        name = next((name for name in _HOLDERS_OF_LIBNVVM if name in toolkit.parts), None)
        if name is None:
            raise WorkError("none of its packages is known to hold it")
        version = toolkit.parts[name]
        is_wheel = toolkit.source == "wheels"
        packages = wheels.packages({name: version}) if is_wheel else _from_conda(toolkit, name, version)
        PackageSet(packages, _LIBNVVM).fetch(draft, label, progress)
        library = min((path for path in draft.iterdir() if path.is_file()), default=None)
        if library is None:
            raise WorkError(f"{name} {version} does not hold it")
    except WorkError as error:
        raise WorkError(f"{label}, which -dlto needs, could not be had: {error}") from error
    if library.name != "libnvvm.so":
        (draft / "libnvvm.so").symlink_to(library.name)
