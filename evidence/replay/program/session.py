"""Answers the injected library: which launches to capture, and what becomes of each."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import NamedTuple

from ...timing.program.measure import LEAST_ROUNDS, Json
from ...timing.program.supervise import Stopped
from .replayer import CONTROL, shape_of
from .supervise import Supervisor
from .symbols import identity

NOT_PACKED = "none of the cubins has it. Its file is in no case, or it is a library's, or another toolkit named it"
OTHER_OUTPUTS = (
    "no cubin gave the program's own outputs. The program may be built from other sources or flags or by another "
    "toolkit, or the kernel reads a clock or other state that is not saved"
)
_SECONDS_FOR_A_CUBIN = 1
_SHARE_FOR_REPEATS = 0.65
"""The rest is kept for launches of a new size."""
_SPARE = 2
"""A replay may take this much longer than the last, as when it needs a second batch."""
_MOST_NAMESAKES = 4
_HANG_FACTOR = 50


class Limits(NamedTuple):
    rounds: int
    seconds: float
    """For all the replays together."""
    timeout: float
    """For one launch, unless the program's own took long."""


class Session:
    def __init__(self, supervisor: Supervisor, manifest: Json, arch: str, limits: Limits) -> None:
        self._supervisor, self._manifest, self._limits = supervisor, manifest, limits
        self._packed: dict[str, list[int]] = defaultdict(list)
        for index, kernel in enumerate(manifest["kernels"]):
            if kernel["arch"] == arch:
                for each in {identity(row["symbol"]) for row in kernel["rows"] if row["symbol"]}:
                    self._packed[each].append(index)
        self.kernels: dict[str, Json] = defaultdict(
            lambda: {"replays": [], "skipped": [], "totals": {}, "added_seconds": 0}
        )
        """By the program's symbol."""
        self.problems: list[str] = []
        self.ended = 0
        """How many of the program's processes told their totals."""
        self._reached: dict[object, tuple[Json, float]] = {}
        self._last_seconds: dict[str, float] = {}

    def answer(self, process: object, message: Json) -> bool:
        kind = message["kind"]
        if kind == "failed":
            self.problems.append(f"CUPTI could not watch the program: {message['reason']}. Is a profiler running?")
        elif kind == "crowded":
            self._supervisor.leave_the_card()
        elif kind == "ended":
            self._add_totals(message["totals"])
        elif kind == "reached":
            if self._wants(message["symbol"], message["which"]):
                self._reached[process] = message["which"], time.monotonic()
                return True
        elif kind == "skipped":
            _, began = self._reached.pop(process, ({}, time.monotonic()))
            self._skip(message["symbol"], message["reason"])
            self._charge(message["symbol"], began)
        else:
            # The wait for the program's own work, before and in this launch, is no added time.
            began = time.monotonic() - (message["microseconds_with_copies"] - message["microseconds"]) / 1e6
            self._replay(message, self._reached.pop(process)[0])
            self._charge(message["symbol"], began)
        return False

    def finish(self) -> None:
        """Gives its reason to each kernel that ran and that the library never stopped at."""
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

    def _charge(self, symbol: str, began: float) -> None:
        self._last_seconds[symbol] = time.monotonic() - began
        self.kernels[symbol]["added_seconds"] += self._last_seconds[symbol]

    def _add_totals(self, totals: Json) -> None:
        self.ended += 1
        for symbol, by_size in totals.items():
            for size, (launches, nanoseconds) in by_size.items():
                total = self.kernels[symbol]["totals"].setdefault(size, {"launches": 0, "nanoseconds": 0})
                total["launches"] += launches
                total["nanoseconds"] += nanoseconds

    def _wants(self, symbol: str, which: Json) -> bool:
        kernel = self.kernels[symbol]
        packed = [self._manifest["kernels"][index] for index in self._packed.get(identity(symbol), ())]
        if not packed:
            self._skip(symbol, NOT_PACKED)
            return False
        if obstacle := next((each["obstacle"] for each in packed if each["obstacle"]), None):
            self._skip(symbol, obstacle)
            return False
        if self._seconds_left <= 0:
            self._skip(symbol, "the time of --budget was used up")
            return False
        if OTHER_OUTPUTS in kernel["skipped"] and not kernel["replays"]:
            return False  # A later launch may only write what is there already, which a wrong cubin would pass.
        if any(
            each["size_class"] == which["size_class"] and each["place"] == which["place"] for each in kernel["replays"]
        ):
            return False  # Another process of the program was there first.
        if which["ordinal"] <= 2:
            return True  # The first is often a warm-up.
        allowed = _SECONDS_FOR_A_CUBIN * len(packed[0]["rows"]) * (1 if which["place"] == 1 else _SHARE_FOR_REPEATS)
        return kernel["added_seconds"] + _SPARE * self._last_seconds.get(symbol, 0) < allowed

    def _replay(self, capture: Json, which: Json) -> None:
        """Kernels of several files can share a name: the outputs tell which this is."""
        symbol, reasons = capture["symbol"], []
        for index in self._packed[identity(symbol)][:_MOST_NAMESAKES]:
            try:
                replay = self._replay_as(self._manifest["kernels"][index], capture)
            except Stopped as stop:
                reasons.append(str(stop))
                continue
            self.kernels[symbol]["replays"].append({"packed": index, **which, **replay})
            return
        self._skip(symbol, OTHER_OUTPUTS if OTHER_OUTPUTS in reasons else reasons[0])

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
        job.update(comparer=self._manifest["comparers"][kernel["arch"]], is_tuned=kernel["is_tuned"])
        found = self._supervisor.replay(job, max(self._limits.timeout, _HANG_FACTOR * seconds))
        control = found["rows"].pop(CONTROL, None)
        for row, facts in found["rows"].items():
            rows[row] = facts
        outputs = {row["outputs"] for row in rows if "outputs" in row}
        if not outputs:
            cause = next(row["error"] for row in rows if "error" in row)
            launched = any("error" in row and "registers" in row for row in rows)
            hint = ". It may follow a pointer to code, or to memory that was not saved" if launched else ""
            raise Stopped(f"no cubin could run it: {cause}{hint}")
        if outputs == {"different"}:
            raise Stopped(OTHER_OUTPUTS)
        return {"shape": shape_of(capture), "rows": rows, "control": control, "shared": found["shared"]}
