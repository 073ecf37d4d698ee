"""A pack: cubins, how to launch them, and the program that does it, in one zip file that python3 runs."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...db.blobs import content_hash
from .model import TimedComparison

_PROGRAM = Path(__file__).with_name("program")
_MAIN = """import sys
from pathlib import Path

if sys.version_info < (3, 8):
    sys.exit("This pack needs Python 3.8 or newer.")

from {} import main

sys.exit(main(Path(__file__).parent))
"""


def entry_point(module: str) -> bytes:
    """The `__main__.py` of a pack whose `main` is in that module."""
    return _MAIN.format(module).encode()


class PackedKernel(BaseModel, frozen=True):
    cubin: str
    """Its hash."""
    symbol: str


class BoundKernel(PackedKernel, frozen=True):
    """A kernel to time."""

    variables: tuple[str, ...]
    """Its module's `__device__` variables, which are restored between launches."""
    targets: tuple[PackedKernel, ...]
    """What each set-up step runs or writes."""


class PackedComparison(BaseModel, frozen=True):
    comparison: TimedComparison
    """With all that is known before the run."""
    entries: tuple[BoundKernel | None, ...]
    """One for each row. None where there is no cubin to run."""
    launch: dict[str, Any]


class PackSubject(BaseModel, frozen=True):
    """What was packed, in terms that mean the same in any copy of the database."""

    case: str
    variant: str
    revision: str
    finding: str | None = None
    sides: tuple[str, ...] = ()
    """The keys of the finding's builds."""
    fingerprints: dict[str, str] = {}
    """Of the builds that were stored when it was packed."""


class PackManifest(BaseModel, frozen=True):
    subject: PackSubject
    groups: tuple[PackedComparison, ...]


@dataclass(frozen=True)
class Pack:
    manifest: PackManifest
    cubins: Mapping[str, bytes]

    @property
    def id(self) -> str:
        return content_hash(self.manifest.model_dump_json().encode())

    def write(self, path: Path) -> None:
        files = {"__main__.py": entry_point("program.main"), "manifest.json": self.manifest.model_dump_json().encode()}
        files |= {f"program/{file.name}": file.read_bytes() for file in sorted(_PROGRAM.glob("*.py"))}
        files |= {f"cubins/{key}.cubin": image for key, image in self.cubins.items()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def is_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"__main__.py", "manifest.json"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False
