"""What replays measured of each kernel, read for the judge. `evidence/replay/model.py` has the stored form."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection

from .damage import decoding
from .fingerprints import fingerprints
from .timings import TimeStep

_REPLAYS_FOR_SHAPES = 10

_OF_REVISION = "SELECT result, fingerprints FROM timings WHERE revision_id = ? ORDER BY time, rowid"
_LATEST_OF_CASE = f"""
    SELECT result FROM timings WHERE rowid IN (
      SELECT t.rowid FROM revisions r CROSS JOIN timings t ON t.revision_id = r.id
      WHERE EXISTS (SELECT 1 FROM timings)  -- Or a project with no GPU would walk all its revisions for nothing.
        AND r.case_id = ? AND (r.position IS NOT NULL OR r.id IN (SELECT value FROM json_each(?)))
      ORDER BY time DESC LIMIT {_REPLAYS_FOR_SHAPES})
    ORDER BY time, rowid"""

Json = Mapping[str, Any]


class LaunchShape(NamedTuple):
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_smem: int

    @property
    def block_size(self) -> int:
        x, y, z = self.block
        return x * y * z


class SeenLaunch(NamedTuple):
    arch: str
    block_size: int
    dynamic_smem: int


@dataclass
class KernelTimes:
    """One kernel on one model of card, over all the replays that began with the same launch of it."""

    kernel_key: str
    card: str
    launch: LaunchShape
    steps: dict[tuple[str, str], TimeStep] = field(default_factory=dict)
    """By the keys of two builds, the older toolkit first. It is the latest step, unless that settled nothing."""
    faults: dict[str, str] = field(default_factory=dict)
    """By a build's key, why its cubin was loaded and then did not run."""

    def step(self, before: str, after: str) -> TimeStep | None:
        """In either direction."""
        backward = self.steps.get((after, before))
        return backward.reversed() if backward else self.steps.get((before, after))


def replayed_revisions(connection: Connection) -> dict[int, str]:
    """Those that anything was timed of, each with the name of its case."""
    query = """SELECT r.id, c.name FROM revisions r JOIN cases c ON c.id = r.case_id
        WHERE r.id IN (SELECT revision_id FROM timings)"""
    return {row.id: row.name for row in connection.exec_driver_sql(query)}


def load_kernel_times(connection: Connection, revision_id: int) -> list[KernelTimes]:
    """What was measured of a build that has other figures now is left out."""
    rows = connection.exec_driver_sql(_OF_REVISION, (revision_id,)).all()
    if not rows:
        return []
    ids = connection.exec_driver_sql("SELECT id FROM builds WHERE revision_id = ?", (revision_id,)).scalars().all()
    now = fingerprints(connection, ids)
    found: dict[tuple[str, str, LaunchShape], KernelTimes] = {}
    with decoding("a replay"):
        for row in rows:
            replay, then = from_json(row.result), from_json(row.fingerprints or "{}")
            unchanged = {key for key in then if then[key] == now.get(key)}
            for kernel in _replayed(replay):
                place = kernel["key"], card_name(replay["device"]["name"]), _shape(kernel["replayed"][0])
                _take_in(found.setdefault(place, KernelTimes(*place)), kernel, unchanged)
    return list(found.values())


def seen_launches(connection: Connection, case_id: int, experiments: Sequence[int] = ()) -> dict[str, SeenLaunch]:
    """By a kernel's key: of its latest replay, the launch that took the most time.

    Only the project's own revisions count, and those in `experiments`.
    """
    seen = {}
    with decoding("a replay"):
        for (result,) in connection.exec_driver_sql(_LATEST_OF_CASE, (case_id, json.dumps(list(experiments)))):
            for kernel in _replayed(from_json(result)):
                shape = _shape(max(kernel["replayed"], key=_milliseconds))
                seen[kernel["key"]] = SeenLaunch(kernel["arch"], shape.block_size, shape.dynamic_smem)
    return seen


def card_name(device: str) -> str:
    return device.removeprefix("NVIDIA ")


def _replayed(result: Json) -> Iterator[Json]:
    """The result of a declared launch has no kernels."""
    return (kernel for kernel in result.get("kernels", ()) if kernel["replayed"])


def _shape(launch: Json) -> LaunchShape:
    return LaunchShape(tuple(launch["grid"]), tuple(launch["block"]), launch["dynamic_smem"])


def _milliseconds(launch: Json) -> float:
    return launch["stands_for"] * next((row["batches"][0]["median"] for row in launch["rows"] if row["batches"]), 0)


def _take_in(times: KernelTimes, kernel: Json, unchanged: set[str]) -> None:
    for fields in kernel["steps"]:
        pair = fields["before_build"], fields["after_build"]
        if unchanged.issuperset(pair) and (fields["verdict"] != "unconfirmed" or pair not in times.steps):
            times.steps[pair] = TimeStep(**fields)
    rows = [row for launch in kernel["replayed"] for row in launch["rows"] if row["build"] in unchanged]
    for row in rows:
        times.faults.pop(row["build"], None)
    times.faults |= {row["build"]: row["error"] for row in rows if row.get("faulted")}
