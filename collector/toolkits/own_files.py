"""The tools and headers of an nvcc that was given by its path, as it names them itself."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...common.errors import WorkError

_TOOLS = ("cudafe++", "cicc", "ptxas")
_TOOLS_OF_A_LINK = ("nvlink", "fatbinary")
# #$ NVVMIR_LIBRARY_DIR=/opt/cuda/bin/../nvvm/libdevice
_SETTING = re.compile(r"^#\$ (\w+)=(.*)$", re.MULTILINE)
_END_OF_ITS_PATH = "/ptxwatch-end"


def own_files(nvcc: Path) -> dict[str, Path]:
    """By names that do not depend on where it lies. Raises WorkError if a tool would come from another CUDA."""
    settings = _settings(nvcc)
    here = Path(settings.get("_HERE_", nvcc.parent))
    added = settings.get("PATH", "").partition(_END_OF_ITS_PATH)[0].split(":")
    search = ":".join(filter(None, [settings.get("CICC_PATH"), *added, str(here), str(nvcc.parent)]))
    files = {"launcher": nvcc, "nvcc": here / "nvcc", "nvcc.profile": here / "nvcc.profile"}
    for tool in (*_TOOLS, *_TOOLS_OF_A_LINK):
        if found := shutil.which(tool, path=search):
            files[tool] = Path(found)
        elif tool in _TOOLS:
            raise WorkError(f"it is damaged: {nvcc} has no {tool} of its own")
    words = shlex.split(f"{settings.get('INCLUDES', '')} {settings.get('SYSTEM_INCLUDES', '')}")
    folders = [word.removeprefix("-I") for word in words] + [settings.get("NVVMIR_LIBRARY_DIR", "")]
    for index, folder in enumerate([*folders, str(here / "crt"), str(here.parent / "nvvm" / "lib64")]):
        if folder.startswith("/"):
            files |= {f"{index}/{path.relative_to(folder)}": path for path in _files_in(folder)}
    return {name: path for name, path in sorted(files.items()) if path.is_file()}


def _settings(nvcc: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.ptx").touch()
        try:
            done = subprocess.run(
                [nvcc, "--dryrun", "-cubin", "empty.ptx"],
                cwd=folder,
                env={"PATH": f"{_END_OF_ITS_PATH}:{os.environ.get('PATH', os.defpath)}", "TMPDIR": folder},
                capture_output=True,
                errors="replace",
                timeout=60,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise WorkError(f"{nvcc} does not run: {error}") from error
    return dict(_SETTING.findall(done.stderr))


def _files_in(folder: str) -> Iterator[Path]:
    for parent, _, names in os.walk(folder, followlinks=True):
        yield from (Path(parent, name) for name in names)
