"""What a build's container may see and do."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..common.errors import WorkError

MOST_PROCESSES = 1024

_SYSTEM = Path("/usr")
_WITH_SYSTEM = (Path("/etc/alternatives"), Path("/etc/ld.so.cache"))
_NEVER_MOUNTED = ("/dev", "/proc", "/sys")


@dataclass(frozen=True)
class ContainerSpec:
    """A kind of container."""

    image: str
    folders: frozenset[Path]
    """Mounted read-only, each at its own path."""

    @property
    def family(self) -> tuple[str, frozenset[Path]]:
        """Specs of one family give the same results. A folder in /usr may hide the image's own, so it counts."""
        return self.image, frozenset(filter(is_system, self.folders))


def is_system(path: Path) -> bool:
    return path.is_relative_to(_SYSTEM)


def mounts_for(reads: Iterable[Path], visible: Iterable[Path]) -> set[Path]:
    """What must be mounted, besides the folders that are `visible` in any case, for a command to read `reads`."""
    covered = (*visible, *map(Path, _NEVER_MOUNTED))
    folders = {Path(os.path.normpath(path)) for path in reads}
    folders = {folder for folder in folders if not any(map(folder.is_relative_to, covered))}
    if Path("/") in folders:
        raise WorkError("a container cannot be given a file in /. Move it into a folder, or use --runner host")
    folders.update([target for folder in folders for target in _linked_files(folder)])
    if _SYSTEM in folders:
        if not Path("/lib").is_symlink():
            raise WorkError("this machine's g++ cannot run in a container, as /lib is not a link into /usr")
        folders.update(_WITH_SYSTEM)
    return folders


def outermost(folders: Iterable[Path]) -> frozenset[Path]:
    present = {folder for folder in folders if folder.exists()}
    return frozenset(folder for folder in present if present.isdisjoint(folder.parents))


def identity(engine_info: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The user that stands for the caller inside, and the host settings that make it so."""
    features = {option.split(",")[0] for option in engine_info.get("SecurityOptions") or ()}
    # Under WSL 2, Docker Desktop mounts folders with their owners as they are.
    in_wsl = "microsoft" in engine_info.get("KernelVersion", "").lower()
    if "name=rootless" in features or (engine_info.get("OperatingSystem") == "Docker Desktop" and not in_wsl):
        # There the caller is user 0. The caller's own number would be a stranger, who cannot write to scratch.
        return "0:0", {}
    settings: dict[str, Any] = {"group_add": [str(group) for group in os.getgroups()]}
    if "name=userns" in features:
        settings["userns_mode"] = "host"
    return f"{os.getuid()}:{os.getgid()}", settings


def limits(engine_info: Mapping[str, Any], memory: int | None) -> tuple[dict[str, int], list[str]]:
    """The host settings, and the names of the limits that this engine cannot set."""
    memory = memory or engine_info["MemTotal"] * 3 // 4
    wanted = {
        "MemoryLimit": {"mem_limit": memory},
        "SwapLimit": {"memswap_limit": memory},
        "PidsLimit": {"pids_limit": MOST_PROCESSES},
    }
    settings: dict[str, int] = {}
    for feature, setting in wanted.items():
        if engine_info.get(feature):
            settings |= setting
    names = {"MemoryLimit": "memory", "PidsLimit": "processes"}
    return settings, [name for feature, name in names.items() if not engine_info.get(feature)]


def isolation(spec: ContainerSpec, scratch: Path) -> dict[str, Any]:
    """The host settings that hold on every engine."""
    return {
        "network_mode": "none",
        "read_only": True,
        "cap_drop": ["ALL"],
        # With SELinux, the other way to read a home folder is to relabel it.
        "security_opt": ["no-new-privileges", "label=disable"],
        "ipc_mode": "none",
        "mounts": [
            {"Type": "bind", "Source": str(folder), "Target": str(folder), "ReadOnly": folder != scratch}
            for folder in sorted({*spec.folders, scratch})
        ],
    }


@cache
def _linked_files(folder: Path) -> tuple[Path, ...]:
    """A header may be a link to a file elsewhere, as in a build system's tree of links."""
    links = [path for path in folder.glob("*") if path.is_symlink() and path.is_file()]
    return tuple(Path(os.path.normpath(folder / link.readlink())) for link in links)
