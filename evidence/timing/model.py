"""What was measured on a GPU, and exactly which code ran."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

STEP = "timing"

Kind = Literal["sides", "reassembled", "workarounds", "toolkits", "variants"]
"""`reassembled` is both sides' PTX through one ptxas. In all others a cubin is its toolkit's own."""

Verdict = Literal["slower", "faster", "no difference"]


class Device(BaseModel, frozen=True):
    name: str
    arch: Annotated[str, Field(pattern=r"^sm_[0-9]{2,3}$")]
    sms: int
    cuda: str
    """The newest release that the driver knows."""
    driver: str | None = None


class OutputDifference(BaseModel, frozen=True):
    """How one output buffer differs between two launches."""

    buffer: str
    differing: int
    count: int
    largest: float | None
    """None where a NaN or an infinity stands against another value."""
    scale: float
    """The largest finite magnitude in the reference."""


class Spread(BaseModel, frozen=True):
    """In milliseconds. `low` and `high` are the 10th and 90th percentiles."""

    median: float
    low: float
    high: float
    launches: int


class Timed(BaseModel, frozen=True):
    """One cubin."""

    label: str
    toolkit: str
    registers: int | None = None
    blocks_per_sm: int | None = None
    driver_registers: int | None = None
    driver_blocks_per_sm: int | None = None
    error: str | None = None
    """Why it has no time."""
    time: Spread | None = None
    ratio: float | None = None
    """Its median over that of its comparison's first row."""
    verdict: Verdict | None = None
    differences: tuple[OutputDifference, ...] | None = None
    """From the first row's outputs: empty if identical, None if they were not compared."""


class TimedComparison(BaseModel, frozen=True):
    """Cubins of one kernel that ran on the same inputs. The first is the baseline."""

    kind: Kind
    kernel: str
    launch: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    arch: str
    """The one that the cubins were built for."""
    ptx_arch: str | None = None
    assembler: str | None = None
    """With `ptx_arch`, only for `reassembled`."""
    shows_regression: bool | None = None
    """Whether the second cubin's figures are worse than the first's, as the finding's are. For `workarounds`, whether
    the first's are worse than the good side's."""
    rows: tuple[Timed, ...]
    unsteady: tuple[OutputDifference, ...] = ()
    """How two launches of the baseline itself differ, as they do after atomic additions."""
    warnings: tuple[str, ...] = ()


class GpuRun(BaseModel, frozen=True):
    device: Device
    time: str
    pack: str
    """The hash of the pack's manifest."""
    finding_archs: tuple[str, ...] = ()
    comparisons: tuple[TimedComparison, ...]
    earlier_build: bool = False
    """Whether the stored figures have changed since its cubins were packed."""


class Timing(BaseModel, frozen=True):
    runs: tuple[GpuRun, ...]
    """The latest on each model of card."""

    @model_validator(mode="before")
    @classmethod
    def _mark_each_run(cls, stored: Any) -> Any:
        """The database marks a step as a whole, but a later run on one card renews only that card's."""
        if isinstance(stored, dict) and stored.get("earlier_build"):
            return {"runs": [run | {"earlier_build": True} for run in stored["runs"]]}
        return stored

    def with_run(self, run: GpuRun) -> "Timing":
        if any(old.device.name == run.device.name and _merit(old) > _merit(run) for old in self.runs):
            return self
        others = [old for old in self.runs if old.device.name != run.device.name]
        return Timing(runs=tuple(sorted([*others, run], key=lambda each: each.device.name)))


def _merit(run: GpuRun) -> tuple[bool, str]:
    return not run.earlier_build, run.time
