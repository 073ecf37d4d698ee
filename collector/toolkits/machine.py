"""The kinds of machine that toolkits exist for."""

import platform
from dataclasses import dataclass

from ...common.errors import WorkError


@dataclass(frozen=True)
class Machine:
    processor: str
    conda_subdir: str
    cuda_target: str
    archive_platform: str


_MACHINES = {
    "x86_64": Machine("x86_64", "linux-64", "x86_64-linux", "linux-x86_64"),
    "aarch64": Machine("aarch64", "linux-aarch64", "sbsa-linux", "linux-sbsa"),
}


def glibc_version() -> str | None:
    name, version = platform.libc_ver()
    return version if name == "glibc" else None


def this_machine() -> Machine:
    system, processor = platform.system(), platform.machine()
    if system == "Linux" and processor in _MACHINES and glibc_version():
        return _MACHINES[processor]
    raise WorkError(
        f"CUDA toolkits can be downloaded only for x86-64 and Arm Linux with glibc, and this is {system} on "
        f"{processor}. Run ptxwatch in a Debian or Ubuntu container (on Windows, in WSL 2), or bring in build logs "
        "from elsewhere with `ptxwatch import`."
    )
