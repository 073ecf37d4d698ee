"""Makes a downloaded toolkit serve CMake and other build systems, which also link host programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...common.compilers import NVCC
from ...common.errors import InputError, WorkError
from ...config.libraries import to_fetch
from ...config.project import Project
from ..compilers import Toolkit
from .contents import DownloadProgress
from .install import obtain
from .newer_gcc import newest_accepted
from .on_demand import header_folders, library_folders
from .specs import resolve
from .wanted import Wanted

_OLDEST_GCC = 7


def variables_for(
    project: Project, spec: str | None, needs: Sequence[str], progress: DownloadProgress | None = None
) -> dict[str, str]:
    toolkit = obtain(nvcc_to_configure_with([spec] if spec else project.toolkits), progress)
    of_project = project.compile_commands.needs if project.compile_commands else ()
    return _variables(toolkit, [*of_project, *needs], progress)


def nvcc_to_configure_with(specs: Sequence[str]) -> Wanted:
    """The first that is named singly: the newest may drop an arch, or bring flags that the others lack."""
    singly = [wanted[0] for spec in specs if len(wanted := resolve([spec])) == 1]
    usable = [each for each in (*singly, *reversed(resolve(specs))) if each.compiler == NVCC and not each.image]
    if not usable:
        raise InputError("a build system needs an nvcc on this machine. Name one, as in --toolkit 12.9.")
    return usable[0]


def _variables(toolkit: Toolkit, needs: Sequence[str], progress: DownloadProgress | None) -> dict[str, str]:
    """What build systems look for CUDA by. The runtime, and the libraries in `needs`, are fetched if need be."""
    root = toolkit.folders[0]
    if toolkit.fetches_parts:
        root = min(root.glob("targets/*"), default=root)
        for folder in library_folders(toolkit, [*needs, *to_fetch(needs)], progress):
            _link_into(root / "lib", folder)
        if not (root / "lib64").exists():
            _link(root / "lib64", root / "lib")
    # Not linked in like the libraries, as a case must see only the headers that it asks for.
    headers = [*map(str, header_folders(toolkit, to_fetch(needs), progress)), *filter(None, [os.environ.get("CPATH")])]
    return dict.fromkeys(("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME"), str(root)) | {
        "PATH": os.pathsep.join([str(toolkit.program.parent), os.environ.get("PATH", os.defpath)]),
        "CPATH": os.pathsep.join(headers),
        "CUDACXX": str(toolkit.program),
        "CUDAHOSTCXX": os.environ.get("CUDAHOSTCXX") or _machines_gcc(toolkit),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
    }


def run_with(variables: dict[str, str], command: Sequence[str]) -> int:
    try:
        status = subprocess.run(command, env=os.environ | variables).returncode
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    return status if status >= 0 else 128 - status


def _machines_gcc(toolkit: Toolkit) -> str:
    """Ours cannot link, and the project's host code needs the machine's libraries in any case."""
    limit = newest_accepted(toolkit) or 99
    for name in ("g++", *(f"g++-{major}" for major in range(limit, _OLDEST_GCC - 1, -1))):
        if path := shutil.which(name):
            printed = subprocess.run([path, "-dumpversion"], capture_output=True, errors="replace").stdout
            if (major := re.match(r"\d+", printed)) and int(major[0]) <= limit:
                return path
    raise WorkError(f"{toolkit.title} needs g++ {limit} or older to link. Install one, or set CUDAHOSTCXX.")


def _link_into(folder: Path, fetched: Path) -> None:
    """nvcc and CMake look for libraries in the toolkit's own folder."""
    for path in fetched.glob("*"):
        if not (folder / path.name).exists():
            _link(folder / path.name, path)


def _link(link: Path, target: Path) -> None:
    try:
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(os.path.relpath(target, link.parent))
    except FileExistsError:
        pass
    except OSError as error:
        raise WorkError(f"could not write to {link.parent}: {error.strerror}") from error
