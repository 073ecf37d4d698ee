"""A kernel's figures, and the one table of metrics. It drives storage, judging, baselines and display."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_type_hints


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str = ""
    kind: str = ""
    """The kind of finding that it feeds."""
    judged: Literal["as a cost", "as a size", "never"] = "never"
    """A cost makes a kernel hurt or helped. A size is a minor finding and no more. The rest is only shown."""
    in_baseline: bool = False
    absent: int | None = None
    """Its value in a baseline that leaves it out. A new metric keeps None, since older files do not know it."""
    worse: int = +1
    """The direction in which it gets worse."""
    name: str = ""
    """The field of KernelFigures and of Measurement, the column, and the key in JSON output."""


def _cost(label: str, unit: str, kind: str) -> Metric:
    return Metric(label, unit, kind, "as a cost", in_baseline=True, absent=0)


Count = int | None


class KernelFigures(NamedTuple):
    """All that is judged of one kernel in one build. None means unknown, never 0."""

    registers: Annotated[Count, _cost("registers", "", "registers")] = None
    stack: Annotated[Count, _cost("stack frame", "bytes", "local memory")] = None
    cumulative_stack: Annotated[Count, _cost("cumulative stack", "bytes", "local memory")] = None
    spill_stores: Annotated[Count, _cost("spill stores", "bytes", "local memory")] = None
    spill_loads: Annotated[Count, _cost("spill loads", "bytes", "local memory")] = None
    callee_stack: Annotated[Count, _cost("largest callee frame", "bytes", "local memory")] = None
    callee_spill_stores: Annotated[Count, _cost("callee spill stores", "bytes", "local memory")] = None
    callee_spill_loads: Annotated[Count, _cost("callee spill loads", "bytes", "local memory")] = None
    smem: Annotated[Count, _cost("shared memory", "bytes", "shared memory")] = None
    cmem_bytes: Annotated[Count, Metric("kernel constant memory", "bytes", "constant memory", "as a size")] = None
    compiler_constants: Annotated[
        Count, Metric("compiler-made constants", "bytes", "compiler constants", "as a cost", in_baseline=True)
    ] = None
    barriers: Annotated[Count, _cost("barriers", "", "barriers")] = None
    code_size: Annotated[Count, Metric("code size", "bytes", "code size", "as a size")] = None
    max_threads: Count = None
    required_threads: Count = None
    advisory_codes: str | None = None
    """What its advisories mean, a line for each. `db/advisories.py` reads it."""
    from_log: bool = False
    """A log does not show launch bounds, so the kernel may have some that are not known."""

    @property
    def total_stack(self) -> Count:
        """With its deepest chain of calls. Under recursion that is unknown, and this is the least that it can be."""
        if self.cumulative_stack is not None:
            return self.cumulative_stack
        return _known_sum(self.stack, self.callee_stack)

    @property
    def launch_bounds(self) -> Count:
        """The largest block that it is declared for."""
        return self.required_threads or self.max_threads

    @property
    def total_spill_stores(self) -> Count:
        return _known_sum(self.spill_stores, self.callee_spill_stores)

    @property
    def total_spill_loads(self) -> Count:
        return _known_sum(self.spill_loads, self.callee_spill_loads)


def _known_sum(own: Count, of_callees: Count) -> Count:
    return None if own is None and of_callees is None else (own or 0) + (of_callees or 0)


class ModuleFigures(NamedTuple):
    """All that is judged of one module in one build."""

    constant_bytes: Count = None


class BuildOutcome(NamedTuple):
    """All that is judged of a build as a whole."""

    status: str = "ok"
    has_kernels: bool = True
    reason: str | None = None


class CompileCost(NamedTuple):
    """What a build that succeeded took of the machine."""

    cpu_seconds: float | None = None
    peak_memory: Count = None
    """Of its largest process, in bytes."""
    repeated_alone: bool = False


class RunFigures(NamedTuple):
    """What replays found of one kernel in one build. Only those of one lane can be set against each other."""

    milliseconds: float | None = None
    """The mean over the program's launches. A difference from the lane's fastest counts only if it was confirmed."""
    other_outputs: bool | None = None
    """Whether they differ from those of the lane's first build, by more than rounding."""
    card: str | None = None


Record = TypeVar("Record", bound=KernelFigures | ModuleFigures | BuildOutcome | CompileCost | RunFigures)


def pick(record: type[Record], values: Mapping[str, Any]) -> Record:
    """A record of figures from the values that it has a field for. The fields that are left out are unknown."""
    return record(**{name: values[name] for name in record._fields if name in values})


METRICS: dict[str, Metric] = {
    name: replace(hint.__metadata__[0], name=name)
    for name, hint in get_type_hints(KernelFigures, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}

SIZES = tuple(name for name, metric in METRICS.items() if metric.judged == "as a size")

TITLES = {name: ", ".join(filter(None, (metric.label, metric.unit))) for name, metric in METRICS.items()}
TITLES |= {"occupancy": "occupancy", "max_block_size": "largest block"}
"""Every figure that can be shown over toolkits."""

BUILD_TITLES = {
    "compile_seconds": "compile time of the build, seconds",
    "cpu_seconds": "CPU time of the build, seconds",
    "peak_memory": "peak memory of the build, bytes",
}
"""What a kernel's whole build cost, which `show` can give beside TITLES."""

CONSTANT_LIMIT = 65_536

OCCUPANCY_KINDS = ("registers", "shared memory", "barriers")
"""The kinds of finding that can cost occupancy."""


def kinds_of(figure: str) -> tuple[str, ...]:
    """The kinds of finding that one of TITLES shows."""
    return (METRICS[figure].kind,) if figure in METRICS else OCCUPANCY_KINDS


def worse_direction(figure: str) -> int:
    return METRICS[figure].worse if figure in METRICS else -1
