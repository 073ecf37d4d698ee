"""What the collector measures and the database keeps. None always means unknown, never 0."""

from dataclasses import dataclass, field
from typing import Literal

from .advisories import meanings_text

Status = Literal["ok", "unsupported", "failed", "crashed", "timeout"]
Origin = Literal["built", "imported"]
Producer = Literal["ptxas", "nvlink", "cuobjdump", "cubin", "unlinked cubin"]
LOG_PRODUCERS = ("ptxas", "nvlink", "cuobjdump")
"""What an import has from these is only their text, with no cubin beside it."""

IMPORTED = "imported"
"""An origin, and the source of a toolkit that is known only from an import."""

DEFAULT_VARIANT = "default"

COMPILER_BANK = 2
"""The bank of constant memory in which ptxas keeps a kernel's literals."""

LINKED = "(linked)"
"""The name of the module that is the linked whole of the others."""


@dataclass(frozen=True, slots=True)
class KernelName:
    full: str
    """The whole demangled signature, less what changes with the toolkit, the arch or the checkout's path."""
    brief: str
    """A short form with no parameter list. Overloads share it."""
    short: str
    """A short form that differs whenever `full` does."""
    family: str | None = None
    """For a library's kernel: what stays the same when the library moves it or changes its tuning arguments."""


@dataclass(frozen=True)
class Function:
    """A device function that a kernel calls, directly or not."""

    symbol: str
    stack: int | None = None
    spill_stores: int | None = None
    spill_loads: int | None = None


@dataclass(frozen=True)
class Diagnostic:
    level: Literal["error", "warning", "advisory"]
    message: str
    code: str | None = None
    """As in C7510."""
    symbol: str | None = None


@dataclass(frozen=True)
class ModuleDiagnostic(Diagnostic):
    """One of a failed build, with the module that was being compiled: an error in a header does not name it."""

    module: str = ""


@dataclass(slots=True)  # A frozen one is slow to make, and a large import makes half a million.
class Measurement:
    """One kernel in one build."""

    symbol: str
    module: str
    producer: Producer
    registers: int | None = None
    stack: int | None = None
    """The kernel's own frame. After a link it is nvlink's stack, with the callees', wherever that total is known."""
    cumulative_stack: int | None = None
    """With the deepest chain of calls. Unknown under recursion."""
    spill_stores: int | None = None
    spill_loads: int | None = None
    callee_stack: int | None = None
    """The largest frame among `functions`."""
    callee_spill_stores: int | None = None
    """Summed over `functions`."""
    callee_spill_loads: int | None = None
    smem: int | None = None
    """Static shared memory, without the kilobyte that the driver reserves."""
    cmem: dict[int, int] | None = None
    """Bytes by bank."""
    barriers: int | None = None
    max_threads: int | None = None
    """From launch bounds; None if it has none."""
    required_threads: int | None = None
    """The one block size that it launches at (`.reqntid`); None if any will do."""
    min_blocks: int | None = None
    code_size: int | None = None
    code_hash: str | None = None
    functions: tuple[Function, ...] = ()
    advisories: tuple[Diagnostic, ...] = ()

    @property
    def cmem_bytes(self) -> int | None:
        return None if self.cmem is None else sum(self.cmem.values())

    @property
    def compiler_constants(self) -> int | None:
        return None if self.cmem is None else self.cmem.get(COMPILER_BANK, 0)

    @property
    def advisory_codes(self) -> str:
        """What its advisories mean, a line for each."""
        return meanings_text(each.message for each in self.advisories) if self.advisories else ""


@dataclass(frozen=True)
class Constant:
    """A `__constant__` variable."""

    symbol: str
    size: int
    from_library: bool = False


@dataclass(frozen=True)
class Module:
    name: str
    gmem: int | None = None
    cmem: dict[int, int] | None = None
    constant_bytes: int | None = None
    """What counts against the 64 KiB limit, also when a failed build reports it in its error."""
    constants: tuple[Constant, ...] = ()


@dataclass(frozen=True)
class Figures:
    """All that the readers get from one build's output."""

    measurements: tuple[Measurement, ...] = ()
    modules: tuple[Module, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class ToolkitRecord:
    version: str
    compiler: str
    host_compiler: str | None = None
    """As in `gcc 11.4.0`."""
    default_std: str | None = None
    parts: dict[str, str] = field(default_factory=dict)
    """The version of each package in it."""
    source: str | None = None
    """Where it came from: `conda-forge`, `wheels`, `path`, or an image's digest."""
    archs: tuple[str, ...] | None = None
