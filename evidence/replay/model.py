"""What a replay measured. It holds no device memory, and nothing of the program's arguments or environment."""

from typing import Literal

from pydantic import BaseModel

from ...db.timings import TimeStep
from ..timing.model import Device, Spread

Outputs = Literal["identical", "rounding", "unsteady", "different"]
"""Against the program's own. `unsteady`: launches of one cubin differ from each other by more than rounding."""


class ReplayedCubin(BaseModel, frozen=True):
    label: str
    toolkit: str
    build: str | None = None
    code_hash: str | None = None
    registers: int | None = None
    blocks_per_sm: int | None = None
    error: str | None = None
    """Why it did not run."""
    faulted: bool = False
    """It was loaded, and then faulted or hung, with nothing in the replay to excuse that."""
    batches: tuple[Spread, ...] = ()
    """Two where the first showed any difference. None if it did other work than the program's own launch."""
    outputs: Outputs | None = None
    rounding: tuple[str, float] | None = None
    """The floating-point format, and the largest difference over the largest value."""
    differing_bytes: int | None = None


class ReplayedLaunch(BaseModel, frozen=True):
    ordinal: int
    """Which of the kernel's launches it was, from 1."""
    stands_for: int
    """How many launches of about its size there were, from this one up to the next that was replayed."""
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_smem: int
    rows: tuple[ReplayedCubin, ...]
    control: ReplayedCubin
    """The first cubin that ran, loaded a second time."""
    shared: bool | None
    """Whether another process was using the card. None if that could not be told."""

    @property
    def milliseconds(self) -> float:
        """Of all the launches that it stands for."""
        return self.stands_for * next((row.batches[0].median for row in self.rows if row.batches), 0)


class ReplayedKernel(BaseModel, frozen=True):
    """A kernel that the program ran."""

    name: str
    case: str | None = None
    key: str | None = None
    arch: str | None = None
    launches: int | None = None
    share: float | None = None
    """Of the time that all the program's kernels took. Unknown if the program did not end normally."""
    covered: float = 1
    """The part of its time that went to launches of the sizes that were replayed."""
    replayed: tuple[ReplayedLaunch, ...] = ()
    skipped: tuple[str, ...] = ()
    """The reasons why launches were not replayed."""
    steps: tuple[TimeStep, ...] = ()
    """From each cubin to each later one."""
    added_seconds: float = 0

    @property
    def heaviest(self) -> ReplayedLaunch:
        return max(self.replayed, key=lambda launch: launch.milliseconds)


class Replay(BaseModel, frozen=True):
    device: Device
    time: str
    pack: str
    status: int
    """The program's."""
    kernels: tuple[ReplayedKernel, ...]
    """The largest share first."""
    problems: tuple[str, ...] = ()
    finding: str | None = None
    earlier_build: bool = False
