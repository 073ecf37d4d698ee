"""Compiles with one toolkit's nvcc and another's headers."""

import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...collector.compilers import tool_command
from ...collector.toolkits import Toolkit
from ..rebuild.observation import Observation
from ..rebuild.session import RebuildSession
from .parts import is_conclusive, observed

# #$ INCLUDES="-I/usr/local/cuda/bin/../targets/x86_64-linux/include"
_INCLUDES = re.compile(r"^#\$ (?:SYSTEM_)?INCLUDES=(.*)", re.MULTILINE)
_LIBRARIES = ("cub", "thrust", "cuda", "nv", "curand*", "cooperative_groups*", "cuda_fp*", "cuda_bf16*", "mma.h")
_MISMATCH_IS_MEANT = "-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK"


class Swap(NamedTuple):
    observation: Observation
    whole: bool
    """False if only the libraries' headers were swapped, as the runtime's did not compile."""


def swap_headers(session: RebuildSession, compiler: Toolkit, donor: Toolkit) -> Swap | None:
    """Compiles with the donor's headers. None if they have no folder of their own, as in /usr/include."""
    with tempfile.TemporaryDirectory(dir=session.runner.scratch, ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        folders = _header_folders(session, donor, scratch)
        if not folders:
            return None
        readable = replace(compiler, folders=(*compiler.folders, *(() if donor.image else donor.folders)))

        def compiled_with(*include: Path) -> Observation:
            flags = [_MISMATCH_IS_MEANT, *(f"-I{folder}" for folder in include)]
            return observed(session, session.trial(readable, flags).compiled)

        whole = compiled_with(*folders)
        if is_conclusive(session, whole):
            return Swap(whole, whole=True)
        # The runtime's headers declare the compiler's built-in functions, so they may fit only their own nvcc.
        libraries = scratch / "libraries"
        libraries.mkdir()
        entries = {path.name: path for folder in folders for pattern in _LIBRARIES for path in folder.glob(pattern)}
        for entry, path in entries.items():
            (libraries / entry).symlink_to(path)
        return Swap(compiled_with(libraries), whole=False)


def _header_folders(session: RebuildSession, toolkit: Toolkit, scratch: Path) -> list[Path]:
    """The include folders that nvcc names. Those of an image are copied out of it."""
    (scratch / "empty.cu").touch()
    ask = tool_command(toolkit, ["--dryrun", "-E", "empty.cu"], cwd=scratch, out=scratch, timeout=session.timeout)
    words = [word for line in _INCLUDES.findall(session.runner.run(ask).output) for word in shlex.split(line)]
    folders = [Path(path) for word in words if (path := word.removeprefix("-I")).startswith("/")]
    if not toolkit.image:
        return [folder.resolve() for folder in folders]
    copies = [scratch / f"include-{index}" for index in range(len(folders))]
    for folder, copy in zip(folders, copies, strict=True):
        if not session.runner.run(replace(ask, argv=("cp", "-RL", str(folder), str(copy)))).succeeded:
            return []
    return copies
