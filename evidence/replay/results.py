"""Reads what a replay's pack wrote, and judges it."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, PositiveInt

from ...collector.names import kernel_name
from ...common.errors import InputError
from ..timing.results import PackResult, Samples, read_checked, spread
from .judge import steps_of
from .model import Outputs, Replay, ReplayedCubin, ReplayedKernel, ReplayedLaunch
from .pack import PackedCubin, PackedKernel, ReplayManifest


class _Row(BaseModel):
    error: str | None = None
    registers: int | None = None
    blocks_per_sm: int | None = None
    batches: list[Samples] = []
    outputs: Outputs | None = None
    rounding: tuple[str, float] | None = None
    differing_bytes: int | None = None


class _Launch(BaseModel):
    packed: NonNegativeInt
    ordinal: PositiveInt
    shape: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt, PositiveInt, PositiveInt, NonNegativeInt]
    rows: list[_Row]
    control: _Row
    shared: bool | None


class _Kernel(BaseModel):
    replays: list[_Launch]
    skipped: list[str]
    added_seconds: NonNegativeFloat
    launches: NonNegativeInt | None = None
    nanoseconds: NonNegativeInt | None = None


class _Result(PackResult):
    status: int
    has_totals: bool
    problems: list[str]
    kernels: dict[str, _Kernel]


class _AnyManifest(BaseModel):
    comparers: dict[str, str] | None = None


def is_replay_result(path: Path) -> bool:
    """False for the result of `time --pack`. Raises InputError for a file that is neither."""
    return read_checked(path, PackResult, _AnyManifest)[1].comparers is not None


def read_replay(path: Path) -> tuple[ReplayManifest, Replay]:
    result, manifest = read_checked(path, _Result, ReplayManifest)
    if not all(_fits(launch, manifest) for kernel in result.kernels.values() for launch in kernel.replays):
        raise InputError(f"{path} does not belong to its pack: it speaks of other cubins than those packed")
    total = sum(kernel.nanoseconds or 0 for kernel in result.kernels.values()) if result.has_totals else 0
    kernels = [each for symbol, found in result.kernels.items() for each in _kernels(symbol, found, manifest, total)]
    return manifest, Replay(
        device=result.device,
        time=result.time.astimezone(UTC).isoformat(),
        pack=result.pack,
        status=result.status,
        kernels=tuple(sorted(kernels, key=lambda kernel: (-(kernel.share or 0), kernel.name))),
        problems=tuple(dict.fromkeys(result.problems)),
        finding=manifest.finding,
    )


def _fits(launch: _Launch, manifest: ReplayManifest) -> bool:
    if launch.packed >= len(manifest.kernels):
        return False
    kernel, ran = manifest.kernels[launch.packed], [row for row in launch.rows if row.outputs]
    return (
        kernel.revision < len(manifest.revisions)
        and len(launch.rows) == len(kernel.rows)
        and all(ours.cubin or theirs == _Row() for ours, theirs in zip(kernel.rows, launch.rows, strict=True))
        and {len(row.batches) for row in (*ran, launch.control)} in ({1}, {2})
        and any(row.outputs != "different" for row in ran)
    )


def _kernels(symbol: str, found: _Kernel, manifest: ReplayManifest, total: int) -> Iterator[ReplayedKernel]:
    """One, unless the symbol stood for kernels of several files. Their shares cannot be told apart."""
    groups = [list(group) for _, group in groupby(sorted(found.replays, key=_place), lambda launch: launch.packed)]
    known: dict[str, Any] = {"skipped": tuple(found.skipped), "added_seconds": found.added_seconds}
    if len(groups) <= 1:
        known |= {"launches": found.launches, "share": (found.nanoseconds or 0) / total if total else None}
    if not groups:
        yield ReplayedKernel(name=kernel_name(symbol).brief, **known)
    for group in groups:
        packed = manifest.kernels[group[0].packed]
        launches = tuple(_launches(packed, group, known.get("launches") or 0))
        case = manifest.revisions[packed.revision].case
        where = {"name": packed.name, "case": case, "key": packed.key, "arch": packed.arch}
        yield ReplayedKernel(**where, **known, replayed=launches, steps=tuple(steps_of(launches)))


def _place(launch: _Launch) -> tuple[int, int]:
    return launch.packed, launch.ordinal


def _launches(packed: PackedKernel, found: Sequence[_Launch], count: int) -> Iterator[ReplayedLaunch]:
    ends = [*(launch.ordinal for launch in found[1:]), count + 1]
    for launch, end in zip(found, ends, strict=True):
        twin = next(ours for ours, theirs in zip(packed.rows, launch.rows, strict=True) if theirs.outputs)
        yield ReplayedLaunch(
            ordinal=launch.ordinal,
            stands_for=max(end - launch.ordinal, 1),
            grid=launch.shape[:3],
            block=launch.shape[3:6],
            dynamic_smem=launch.shape[6],
            rows=tuple(
                _cubin(ours, theirs, packed.excuse) for ours, theirs in zip(packed.rows, launch.rows, strict=True)
            ),
            control=_cubin(twin, launch.control, packed.excuse),
            shared=launch.shared,
        )


def _cubin(ours: PackedCubin, theirs: _Row, excuse: str | None) -> ReplayedCubin:
    known = ours.model_dump(include={"label", "toolkit", "build", "code_hash"})
    known |= theirs.model_dump(exclude={"batches"}) | {"error": ours.error or theirs.error}
    if theirs.outputs == "different" and excuse:
        known |= {"outputs": None, "differing_bytes": None, "error": f"it gave other outputs, but {excuse}"}
    known["faulted"] = bool(theirs.error) and theirs.registers is not None and not excuse
    did_the_work = known["outputs"] not in (None, "different")
    return ReplayedCubin(**known, batches=tuple(map(spread, theirs.batches)) if did_the_work else ())
