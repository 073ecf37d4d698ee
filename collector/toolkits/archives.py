"""NVIDIA's redistributable archives, which hold the releases of nvcc that the other sources lack."""

import json
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...common.errors import WorkError
from .download import Absent, brief, chunks, save_checked
from .machine import this_machine
from .memory import recall
from .package import Package, Received

OLDEST = (11, 4)
NVCC_COMPONENT = "cuda_nvcc"

_VARIABLE = "PTXWATCH_NVIDIA_ARCHIVES"
_USUAL_ADDRESS = "https://developer.download.nvidia.com/compute/cuda/redist"
_MOST_UPDATES = 6
_SECONDS_TO_ANSWER = 15

Components = dict[str, dict[str, Any]]
"""By name, the fields of each one's Package."""


def address() -> str:
    given = os.environ.get(_VARIABLE) or _USUAL_ADDRESS
    return given.rstrip("/") if "://" in given else Path(given).expanduser().resolve().as_uri()


def updates(release: str, *, refresh: bool = False) -> tuple[dict[str, Components], str | None]:
    """The components of the release's updates by the version of their nvcc, and why they may be out of date."""
    question = ("archives", address(), this_machine().archive_platform, release)
    answer, problem = recall(question, lambda: _updates(release), refresh=refresh)
    return answer or {}, problem


def packages(release: str, nvcc: str, required: Iterable[str], optional: Iterable[str] = ()) -> list[Package]:
    """Those that were published with the nvcc of this version."""
    offered, problem = updates(release)
    components = offered.get(nvcc, {})
    if lacking := [name for name in required if name not in components]:
        raise WorkError(problem or f"NVIDIA's archives lack {lacking[0]} for nvcc {nvcc}")
    return [Package(name, **components[name]) for name in (*required, *optional) if name in components]


def fetch(package: Package, into: Path, received: Received) -> None:
    archive = into.with_name(package.url.rpartition("/")[2])
    save_checked(package, archive, received)
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(into, filter="data")
    except (tarfile.TarError, EOFError) as error:
        raise WorkError(f"{archive.name} could not be unpacked: {brief(error)}") from error
    archive.unlink()


def _updates(release: str) -> dict[str, Components]:
    """There is a manifest for each update, such as redistrib_11.4.4.json, and no index of them."""
    found = {}
    for update in range(_MOST_UPDATES):
        name = f"redistrib_{release}.{update}.json"
        try:
            components = _components(json.loads(b"".join(chunks(f"{address()}/{name}", name, _SECONDS_TO_ANSWER))))
        except Absent:
            continue
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise WorkError(f"{name} is not one of NVIDIA's manifests: {brief(error)}") from error
        if NVCC_COMPONENT in components:
            found[components[NVCC_COMPONENT]["version"]] = components
    return found


def _components(manifest: dict[str, Any]) -> Components:
    components = {}
    for name, component in manifest.items():
        archive = component.get(this_machine().archive_platform, {}) if isinstance(component, dict) else {}
        if "relative_path" in archive:
            components[name] = {
                "version": component["version"],
                "source": "archives",
                "size": int(archive["size"]),
                "url": f"{address()}/{archive['relative_path']}",
                "sha256": archive["sha256"],
            }
    return components
