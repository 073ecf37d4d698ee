"""A pack for a replay: the project's cubins, the injected library, and the program that drives it."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ..timing.pack import entry_point

_ROOT = Path(__file__).parents[2]
_SHIPPED = ("evidence/replay/program/*.py", "evidence/timing/program/*.py", "collector/names/mangled.py")


class PackedCubin(BaseModel, frozen=True):
    """One kernel, as one toolkit built it."""

    label: str
    toolkit: str
    build: str | None = None
    """The key of the stored build. A workaround or a crossed build has none."""
    error: str | None = None
    """Why there is no cubin."""
    cubin: str | None = None
    symbol: str | None = None
    code_hash: str | None = None
    parameters: tuple[int, ...] = ()
    variables: tuple[str, ...] = ()


class PackedRevision(BaseModel, frozen=True):
    case: str
    variant: str
    hash: str
    fingerprints: dict[str, str]


class PackedKernel(BaseModel, frozen=True):
    revision: int
    """Its place among the manifest's revisions."""
    key: str
    name: str
    arch: str
    formats: tuple[str, ...] = ()
    """The floating-point formats in which rounding may explain a difference of its outputs."""
    is_tuned: bool = False
    """Whether a library chooses its launch, and may choose another under another toolkit."""
    excuse: str | None
    """Why another toolkit's cubin may do other work on the program's launch, with no fault of that toolkit's."""
    obstacle: str | None = None
    """Why it is never replayed."""
    rows: tuple[PackedCubin, ...]


class ReplayManifest(BaseModel, frozen=True):
    processor: str
    comparers: dict[str, str]
    """By arch, the cubin that compares outputs."""
    revisions: tuple[PackedRevision, ...]
    kernels: tuple[PackedKernel, ...]
    finding: str | None = None
    """The one that it investigates."""


@dataclass(frozen=True)
class ReplayPack:
    manifest: ReplayManifest
    cubins: Mapping[str, bytes]
    libraries: Mapping[str, bytes]

    def write(self, path: Path) -> None:
        files = {"__main__.py": entry_point("packed.evidence.replay.program.main")}
        files["manifest.json"] = self.manifest.model_dump_json().encode()
        for source in (source for pattern in _SHIPPED for source in sorted(_ROOT.glob(pattern))):
            name = "packed" / source.relative_to(_ROOT)
            files |= {f"{package}/__init__.py": b"" for package in name.parents[:-1]}
            files[str(name)] = source.read_bytes()
        files |= {f"cubins/{key}.cubin": image for key, image in self.cubins.items()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (files | dict(self.libraries)).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
