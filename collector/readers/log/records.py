"""What a log says of kernels, functions and modules. A figure that is not printed is None."""

from dataclasses import dataclass, field
from typing import Literal

from ....db.records import Diagnostic, Function

Tool = Literal["ptxas", "nvlink", "cuobjdump"]

NAMELESS = ""
"""The symbol of a record whose first line is missing or damaged."""


@dataclass(slots=True)
class LoggedKernel:
    tool: Tool
    symbol: str
    arch: str | None
    registers: int | None = None
    """None if its line of figures never came, or cannot be told from another kernel's."""
    barriers: int | None = None
    stack: int | None = None
    """Its own frame, which only ptxas prints."""
    cumulative_stack: int | None = None
    """The stack of nvlink and cuobjdump is this one."""
    spill_stores: int | None = None
    spill_loads: int | None = None
    smem: int | None = None
    """As printed: nvlink and cuobjdump can count the driver's reserve."""
    cmem: dict[int, int] = field(default_factory=dict)
    cut: bool = field(default=False, compare=False)
    """Its line of figures may have gone on, so one that is missing need not be zero."""


@dataclass(slots=True)
class LoggedFunction:
    function: Function
    arch: str | None
    after: str | None
    """The kernel last named in this module. The log alone does not say whether that kernel calls it."""


@dataclass(slots=True)
class LoggedModule:
    tool: Tool
    arch: str | None
    gmem: int
    cmem: dict[int, int]


Logged = LoggedKernel | LoggedFunction | LoggedModule | Diagnostic
