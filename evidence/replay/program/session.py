"""Answers the injected library: which launches to capture, and what becomes of each."""

from __future__ import annotations

import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ...timing.program.main import LEAST_ROUNDS
from ...timing.program.measure import Json
from ...timing.program.supervise import Stopped
from .replayer import CONTROL, shape_of
from .supervise import Supervisor
from .symbols import identity

NOT_PACKED = "it is in none of the cases that were built"
_SECONDS_FOR_A_KERNEL = 2
_MOST_NAMESAKES = 4
_HANG_FACTOR = 50


class Limits(NamedTuple):
    rounds: int
    seconds: float
    """For all the replays together."""
    timeout: float
    """For one launch, unless the program's own took long."""


class Session:
    def __init__(self, pack: Path, manifest: Json, arch: str, limits: Limits) -> None:
        self._supervisor, self._manifest, self._limits = Supervisor(pack), manifest, limits
        self._packed: dict[str, list[int]] = defaultdict(list)
        for index, kernel in enumerate(manifest["kernels"]):
            if kernel["arch"] == arch:
                for each in {identity(row["symbol"]) for row in kernel["rows"] if row["symbol"]}:
                    self._packed[each].append(index)
        self.kernels: dict[str, Json] = defaultdict(lambda: {"replays": [], "skipped": [], "added_seconds": 0})
        """By the program's symbol."""
        self.problems: list[str] = []
        self.ended = 0
        """How many of the program's processes told their totals."""
        self._reached: dict[object, tuple[int, float]] = {}

    def answer(self, process: object, message: Json) -> bool:
        kind = message["kind"]
        if kind == "failed":
            self.problems.append(f"CUPTI could not watch the program: {message['reason']}. Is a profiler running?")
        elif kind == "crowded":
            self._supervisor.stop()
        elif kind == "ended":
            self.ended += 1
            for symbol, (launches, nanoseconds) in message["totals"].items():
                kernel = self.kernels[symbol]
                kernel["launches"] = kernel.get("launches", 0) + launches
                kernel["nanoseconds"] = kernel.get("nanoseconds", 0) + nanoseconds
        elif kind == "reached":
            if self._wants(message["symbol"], message["ordinal"]):
                self._reached[process] = message["ordinal"], time.monotonic()
                return True
        else:
            ordinal, began = self._reached.pop(process, (0, time.monotonic()))
            if reason := message["reason"] if kind == "skipped" else self._replay(message, ordinal):
                self._skip(message["symbol"], reason)
            self.kernels[message["symbol"]]["added_seconds"] += time.monotonic() - began
        return False

    def finish(self) -> None:
        """Gives its reason to each kernel that ran and that the library never stopped at."""
        self._supervisor.stop()
        for symbol, kernel in self.kernels.items():
            if not kernel["replays"] and not kernel["skipped"]:
                packed = identity(symbol) in self._packed
                self._skip(symbol, "it ran only in a graph, or from another kernel" if packed else NOT_PACKED)

    @property
    def _seconds_left(self) -> float:
        return self._limits.seconds - sum(kernel["added_seconds"] for kernel in self.kernels.values())

    def _skip(self, symbol: str, reason: str) -> None:
        if reason not in self.kernels[symbol]["skipped"]:
            self.kernels[symbol]["skipped"].append(reason)

    def _wants(self, symbol: str, ordinal: int) -> bool:
        kernel = self.kernels[symbol]
        done = [replay["ordinal"] for replay in kernel["replays"]]
        obstacles = [self._manifest["kernels"][index]["obstacle"] for index in self._packed.get(identity(symbol), ())]
        if not obstacles:
            self._skip(symbol, NOT_PACKED)
        elif any(obstacles):
            self._skip(symbol, next(filter(None, obstacles)))
        elif self._seconds_left <= 0:
            self._skip(symbol, "the time of --budget was used up")
        elif ordinal not in done:
            # Always a second launch, since the first is often a warm-up. Later ones only while they are cheap.
            return ordinal <= 2 or kernel["added_seconds"] * 2 < _SECONDS_FOR_A_KERNEL
        return False

    def _replay(self, capture: Json, ordinal: int) -> str | None:
        """Why there is no time, if there is none. Kernels of several files can share a name: the outputs tell which."""
        reasons = []
        for index in self._packed[identity(capture["symbol"])][:_MOST_NAMESAKES]:
            try:
                replay = self._replay_as(self._manifest["kernels"][index], capture)
            except Stopped as stop:
                reasons.append(str(stop))
                continue
            self.kernels[capture["symbol"]]["replays"].append({"packed": index, "ordinal": ordinal, **replay})
            return None
        return reasons[0]

    def _replay_as(self, kernel: Json, capture: Json) -> Json:
        """Raises Stopped unless some cubin did the program's own work."""
        sizes = [len(argument) // 2 for argument in capture["arguments"]]
        rows: list[Json] = [{} for _ in kernel["rows"]]
        entries = []
        for row, entry in enumerate(kernel["rows"]):
            if entry["cubin"] and entry["parameters"] != sizes:
                rows[row] = {"error": "its parameters have other sizes than the program's"}
            elif entry["cubin"]:
                entries.append((row, entry))
        seconds = capture["microseconds"] / 1e6
        if seconds * (len(entries) + 1) * 2 * LEAST_ROUNDS > self._seconds_left:
            raise Stopped(f"a launch takes {seconds:.2g} s, too long for what is left of --budget")
        job = {"capture": capture, "entries": entries, "rounds": self._limits.rounds, "formats": kernel["formats"]}
        job["comparer"] = self._manifest["comparers"][kernel["arch"]]
        found = self._supervisor.replay(job, max(self._limits.timeout, _HANG_FACTOR * seconds))
        control = found["rows"].pop(CONTROL, None)
        for row, facts in found["rows"].items():
            rows[row] = facts
        outputs = {row["outputs"] for row in rows if "outputs" in row}
        if not outputs:
            cause = next(row["error"] for row in rows if "error" in row)
            hint = ". It may follow a pointer to code, or to memory that was not saved" if entries else ""
            raise Stopped(f"no cubin could run it: {cause}{hint}")
        if outputs == {"different"}:
            raise Stopped(
                "no cubin gave the program's own outputs. The program may be built from other sources or flags, "
                "or the kernel reads a clock or other state that is not saved"
            )
        return {"shape": shape_of(capture), "rows": rows, "control": control, "shared": found["shared"]}
