"""A toolkit that is ready to compile."""

from dataclasses import dataclass, field
from pathlib import Path

from ...common.compilers import NVCC, CompilerName, toolkit_title
from ...common.versions import release_of
from ...db.records import ToolkitRecord


@dataclass(frozen=True)
class Toolkit:
    version: str
    """As its compiler reports it: 11.2.152."""
    compiler: CompilerName
    program: Path
    """nvcc, or the NVRTC library."""
    folders: tuple[Path, ...]
    """All that it and its host compiler read. Headers in them belong to the toolkit, not to a case."""
    archs: tuple[str, ...]
    """Those that it really builds, with their `a` and `f` forms."""
    default_std: str
    """As in `c++17`: what a build with no -std flag gets."""
    libraries: frozenset[str]
    """The header sets that it has, of `headers` (the runtime's and the system's), `cccl`, `curand` and so on."""
    parts: dict[str, str]
    source: str
    host_compiler: str | None = None
    """As in `gcc 11.4.0`."""
    host_compiler_path: Path | None = None
    image: str | None = None
    host_environment: dict[str, str] = field(default_factory=dict)
    """What the machine's own host compiler needs in order to start."""
    host_libraries: Path | None = None
    """The C++ runtime that came with our host compiler, for machines that have none."""
    newer_gcc: str | None = None
    """As in `gcc 14.3.0`: what stands in for `host_compiler` in a build whose standard needs it."""

    @property
    def release(self) -> str:
        return release_of(self.version)

    @property
    def title(self) -> str:
        return toolkit_title(self.version, self.compiler)

    @property
    def host_compiler_used(self) -> str | None:
        return self.newer_gcc or self.host_compiler

    @property
    def fetches_parts(self) -> bool:
        """Whether libraries' headers and libnvvm are fetched for it. One given by path or image has what it has."""
        return self.compiler == NVCC and self.source in ("conda-forge", "wheels", "archives")

    @property
    def record(self) -> ToolkitRecord:
        return ToolkitRecord(
            self.version, self.compiler, self.host_compiler, self.default_std, self.parts, self.source, self.archs
        )
