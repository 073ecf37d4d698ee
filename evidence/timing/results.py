"""Reads the result of a pack's run, checks it against the manifest that it carries, and judges the times."""

import statistics
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from ...common.errors import InputError
from ...db.blobs import content_hash
from ...db.timings import SHORT_MILLISECONDS
from .model import Device, GpuRun, OutputDifference, Spread, Timed, TimedComparison, Verdict
from .pack import BoundKernel, PackedComparison, PackManifest, PackSubject
from .program.main import best_arch
from .program.measure import LEAST_ROUNDS

MOST_BYTES = 2**27
LEAST_SHARE = 0.01
"""A steady kernel's spread can be narrower than the gap between two loads of the same code."""
LEAST_MILLISECONDS = 0.001
"""Two steps of a device event's clock."""

Samples = Annotated[list[Annotated[float, Field(gt=0, allow_inf_nan=False)]], Field(min_length=LEAST_ROUNDS)]


class _Row(BaseModel):
    cubin: str | None = None
    error: str | None = None
    registers: int | None = None
    blocks_per_sm: int | None = None
    samples: Samples | None = None
    differences: tuple[OutputDifference, ...] | None = None


class _GroupResult(BaseModel):
    rows: list[_Row]
    idle: bool = False
    not_finite: dict[str, int] = {}
    unsteady: tuple[OutputDifference, ...] = ()


class PackResult(BaseModel):
    """What every kind of pack writes."""

    pack: str
    time: AwareDatetime
    device: Device
    manifest: str


class _Result(PackResult):
    groups: dict[int, _GroupResult]


R = TypeVar("R", bound=PackResult)
M = TypeVar("M", bound=BaseModel)


def read_checked(path: Path, kind: type[R], kind_of_manifest: type[M]) -> tuple[R, M]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
        result = kind.model_validate_json(text)
        if content_hash(result.manifest.encode()) != result.pack:
            raise InputError(f"{path} does not belong to its pack: the manifest in it has been changed")
        return result, kind_of_manifest.model_validate_json(result.manifest)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a result, which is the JSON file that `python3 PACK` writes") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is not the whole result of a pack: {place + ': ' if place else ''}{problem['msg']}"
        ) from None


def read_result(path: Path) -> tuple[PackSubject, GpuRun]:
    result, manifest = read_checked(path, _Result, PackManifest)
    arch = best_arch({group.comparison.arch for group in manifest.groups}, result.device.arch)
    groups = {index: group for index, group in enumerate(manifest.groups) if group.comparison.arch == arch}
    if (
        not groups
        or groups.keys() != result.groups.keys()
        or not all(_ran(groups[i], result.groups[i]) for i in groups)
    ):
        raise InputError(f"{path} does not belong to its pack: it speaks of other cubins than those for its card")
    comparisons = tuple(_comparison(group, result.groups[i], result.device) for i, group in groups.items())
    time = result.time.astimezone(UTC).isoformat()
    return manifest.subject, GpuRun(device=result.device, time=time, pack=result.pack, comparisons=comparisons)


def spread(samples: Sequence[float]) -> Spread:
    low, *_, high = statistics.quantiles(samples, n=10, method="inclusive")
    return Spread(median=statistics.median(samples), low=low, high=high, launches=len(samples))


def verdict(baseline: Spread, other: Spread) -> Verdict:
    """A difference is real if the spreads lie apart, and the medians are further apart than either is wide."""
    gap = other.median - baseline.median
    apart = other.low > baseline.high or other.high < baseline.low
    widths = baseline.high - baseline.low, other.high - other.low
    if not apart or abs(gap) <= max(*widths, LEAST_SHARE * baseline.median, LEAST_MILLISECONDS):
        return "no difference"
    return "slower" if gap > 0 else "faster"


def _ran(group: PackedComparison, found: _GroupResult) -> bool:
    def same(entry: BoundKernel | None, row: _Row) -> bool:
        return row == _Row() if entry is None else row.cubin == entry.cubin and bool(row.error or row.samples)

    return len(found.rows) == len(group.entries) and all(map(same, group.entries, found.rows))


def _comparison(group: PackedComparison, found: _GroupResult, device: Device) -> TimedComparison:
    planned = group.comparison
    times = [spread(row.samples) if row.samples and not row.error else None for row in found.rows]
    rows = []
    for index, (ours, theirs, time) in enumerate(zip(planned.rows, found.rows, times, strict=True)):
        known = ours.model_dump() | {"error": ours.error or theirs.error, "time": time}
        known |= {"driver_registers": theirs.registers, "differences": theirs.differences}
        # Our occupancy is for the arch that was built. An sm_80 cubin also runs on sm_86, whose SMs are smaller.
        if planned.arch.rstrip("af") == device.arch:
            known["driver_blocks_per_sm"] = theirs.blocks_per_sm
        else:
            known["blocks_per_sm"] = theirs.blocks_per_sm
        if index and time and times[0]:
            known |= {"ratio": time.median / times[0].median, "verdict": verdict(times[0], time)}
        rows.append(Timed(**known))
    warnings = [f"{count:,} values of {name} are NaN or infinite." for name, count in found.not_finite.items() if count]
    if not any(buffer["output"] for buffer in group.launch["buffers"]):
        warnings.append("The launch marks no buffer as an output, so no results were compared.")
    if found.idle:
        warnings.append("The first cubin left every output as it was, so these inputs may give it no work.")
    if times[0] and times[0].median < SHORT_MILLISECONDS:
        warnings.append("The kernel is so short that much of this time is the launch itself. Give it more work.")
    return planned.model_copy(update={"rows": tuple(rows), "unsteady": found.unsteady, "warnings": tuple(warnings)})
