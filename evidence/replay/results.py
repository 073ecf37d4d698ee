"""Reads what a replay's pack wrote, and judges it."""

from collections.abc import Iterator, Mapping, Sequence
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
    size_class: NonNegativeInt
    place: PositiveInt
    """Among the launches of its size class."""
    shape: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt, PositiveInt, PositiveInt, NonNegativeInt]
    rows: list[_Row]
    control: _Row
    shared: bool | None


class _Total(BaseModel):
    launches: NonNegativeInt
    nanoseconds: NonNegativeInt


class _Kernel(BaseModel):
    replays: list[_Launch]
    skipped: list[str]
    added_seconds: NonNegativeFloat
    totals: dict[int, _Total]
    """By size class."""

    @property
    def nanoseconds(self) -> int:
        return sum(total.nanoseconds for total in self.totals.values())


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
    total = sum(kernel.nanoseconds for kernel in result.kernels.values()) if result.has_totals else 0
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
    totals = found.totals if len(groups) <= 1 else {}
    if totals:
        known["launches"] = sum(each.launches for each in totals.values())
    if totals and total and found.nanoseconds:
        sizes = {launch.size_class for launch in found.replays}
        covered = sum(each.nanoseconds for size, each in totals.items() if size in sizes)
        known |= {"share": found.nanoseconds / total, "covered": covered / found.nanoseconds}
    if not groups:
        yield ReplayedKernel(name=kernel_name(symbol).brief, **known)
    for group in groups:
        packed = manifest.kernels[group[0].packed]
        launches = tuple(_launches(packed, group, totals))
        case = manifest.revisions[packed.revision].case
        where = {"name": packed.name, "case": case, "key": packed.key, "arch": packed.arch}
        yield ReplayedKernel(**where, **known, replayed=launches, steps=tuple(steps_of(launches)))


def _place(launch: _Launch) -> tuple[int, int]:
    return launch.packed, launch.ordinal


def _launches(packed: PackedKernel, found: Sequence[_Launch], totals: Mapping[int, _Total]) -> Iterator[ReplayedLaunch]:
    # A launch may write only what is there already, and a cubin that does less would pass it.
    strayed = [any(row.outputs == "different" for row in rows) for rows in zip(*(e.rows for e in found), strict=True)]
    for launch in found:
        later = [each.place for each in found if each.size_class == launch.size_class and each.place > launch.place]
        end = min(later, default=totals[launch.size_class].launches + 1 if launch.size_class in totals else 0)
        twin = next(ours for ours, theirs in zip(packed.rows, launch.rows, strict=True) if theirs.outputs)
        yield ReplayedLaunch(
            ordinal=launch.ordinal,
            stands_for=max(end - launch.place, 1),
            grid=launch.shape[:3],
            block=launch.shape[3:6],
            dynamic_smem=launch.shape[6],
            rows=tuple(
                _cubin(ours, theirs, packed.excuse, did_other_work)
                for ours, theirs, did_other_work in zip(packed.rows, launch.rows, strayed, strict=True)
            ),
            control=_cubin(twin, launch.control, packed.excuse, launch.control.outputs == "different"),
            shared=launch.shared,
        )


def _cubin(ours: PackedCubin, theirs: _Row, excuse: str | None, did_other_work: bool) -> ReplayedCubin:
    known = ours.model_dump(include={"label", "toolkit", "build", "code_hash"})
    known |= theirs.model_dump(exclude={"batches"}) | {"error": ours.error or theirs.error}
    faulted = bool(theirs.error) and theirs.registers is not None
    known["faulted"] = faulted and not excuse
    if excuse and (did_other_work or faulted):
        error = f"{theirs.error or 'it gave other outputs'}, but {excuse}"
        known |= {"outputs": None, "rounding": None, "differing_bytes": None, "error": error}
    return ReplayedCubin(**known, batches=() if did_other_work else tuple(map(spread, theirs.batches)))
