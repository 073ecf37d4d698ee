"""Replays one captured launch, in a process of its own: no cubin can reach the program's memory, or end its run."""

from __future__ import annotations

import math
import random
import statistics
import struct
import time
from collections.abc import Callable, Mapping

from ...timing.program.driver import DriverError
from ...timing.program.measure import LEAST_ROUNDS, Json, Tell, flush_size
from .driver import ReplayGpu
from .outputs import Comparer, Difference
from .symbols import same_variable

CONTROL = -1
"""The row of the first cubin, loaded a second time."""
_CHECKS = 2
"""The rounds of a batch after which outputs are compared."""
_BATCH_SECONDS_OF_A_CUBIN = 0.035
_WORTH_CONFIRMING = 1.01
_COOPERATIVE = 2
_COOPERATIVE_ATTRIBUTE = struct.Struct("<i4xi60x")
_ATTRIBUTES_OF_THE_WORK = (_COOPERATIVE, 4, 5, 11, 14)
"""With clusters and the carve-out. The others order a launch among its neighbours, and a replay has none."""
_OURS_AND_THE_PROGRAMS = 2


class Memory:
    """The program's memory at its own addresses, and its copies from before and after the program's own launch."""

    def __init__(self, gpu: ReplayGpu, capture: Json) -> None:
        self.regions = capture["regions"]
        allocations = [region for region in self.regions if not region["variable"]]
        gpu.place_memory(
            on_device=[(each["address"], each["size"]) for each in allocations if not each["pinned"]],
            pinned=[(each["address"], each["size"]) for each in allocations if each["pinned"]],
        )
        copies = gpu.open_shared(bytes.fromhex(capture["copies"]))
        self.sizes = [region["size"] for region in self.regions]
        self.before = [copies + region["offset"] for region in self.regions]
        self.after = [address + capture["copy_size"] for address in self.before]
        self.written: set[int] = set()
        """The regions that a launch has been seen to change. Only these need restoring."""
        self.flush_size = flush_size(gpu)
        self.flush = gpu.allocate(self.flush_size)


class Loaded:
    """One cubin, with the program's variables and arguments."""

    def __init__(self, gpu: ReplayGpu, memory: Memory, capture: Json, entry: Json, cubin: bytes) -> None:
        self._gpu, self._memory = gpu, memory
        module = gpu.load(cubin)
        self.function = gpu.function(module, entry["symbol"], 0)
        for setting, value in capture["settings"].items():
            gpu.adopt_setting(self.function, int(setting), value)
        self.places: dict[int, int] = {}
        """Where this cubin has each region. It may lack a variable."""
        for index, region in enumerate(memory.regions):
            if not region["variable"]:
                self.places[index] = region["address"]
            elif name := same_variable(region["variable"], entry["variables"]):
                address, size = gpu.variable(module, name) or (0, 0)
                if size == region["size"]:
                    self.places[index] = address
        attributes = [bytes.fromhex(each) for each in capture["attributes"]]
        attributes = [each for each in attributes if int.from_bytes(each[:4], "little") in _ATTRIBUTES_OF_THE_WORK]
        if capture["cooperative"]:
            attributes.append(_COOPERATIVE_ATTRIBUTE.pack(_COOPERATIVE, 1))
        self.is_cooperative = (_COOPERATIVE, 1) in map(_COOPERATIVE_ATTRIBUTE.unpack, attributes)
        arguments = [self._relocated(bytearray.fromhex(each)) for each in capture["arguments"]]
        self._launch = gpu.timed_launch(self.function, shape_of(capture), attributes, arguments)

    def _relocated(self, argument: bytearray) -> bytes:
        """A pointer to one of the module's variables must point to this cubin's."""
        regions = self._memory.regions
        moved = [(regions[index], place) for index, place in self.places.items() if regions[index]["variable"]]
        for at in range(0, len(argument) - 7, 8):
            (value,) = struct.unpack_from("<Q", argument, at)
            for region, place in moved:
                if 0 <= value - region["address"] < region["size"]:
                    struct.pack_into("<Q", argument, at, value - region["address"] + place)
        return bytes(argument)

    def restore(self, regions: set[int]) -> None:
        for index in regions & self.places.keys():
            self._gpu.copy(self.places[index], self._memory.before[index], self._memory.sizes[index])

    def run(self) -> float:
        self.restore(self._memory.written)
        self._gpu.clear(self._memory.flush, self._memory.flush_size)
        self._launch()
        self._gpu.wait()
        return self._gpu.milliseconds()


def shape_of(capture: Json) -> tuple[int, ...]:
    """The grid, the block and the dynamic shared memory."""
    return struct.unpack("<7I", bytes.fromhex(capture["shape"]))


class Replayer:
    """Tells what it learns as it goes, and whose turn it is, since a fault ends the process."""

    def __init__(self, gpu: ReplayGpu, job: Json, cubin: Callable[[str], bytes], tell: Tell) -> None:
        self._gpu, self._job, self._cubin, self._tell = gpu, job, cubin, tell
        self._memory = memory = Memory(gpu, job["capture"])
        gpu.set_stack_limit(job["capture"]["stack"])
        self._comparer = Comparer(gpu, cubin(job["comparer"]), len(memory.regions), job["formats"])
        memory.written.update(self._comparer.compare(list(zip(memory.after, memory.before, memory.sizes))))  # noqa: B905
        self._loaded: dict[int, Loaded] = {}
        self._checks: dict[int, list[dict[int, Difference]]] = {}

    def replay(self) -> None:
        shared = self._is_shared()
        self._load()
        if not self._loaded:
            return
        for row in self._loaded:  # A warm-up, which also shows what each cubin writes.
            self._run(row)
            self._check(row)
        batches = [self._batch(0, _CHECKS)]
        outputs_differ = any(map(any, self._checks.values()))
        medians = [statistics.median(times) for times in batches[0].values()]
        if outputs_differ or max(medians) > _WORTH_CONFIRMING * min(medians):
            batches.append(self._batch(1, _CHECKS if outputs_differ else 0))
        unsteady = self._unsteady()
        self._tell("turn", None)
        for row in self._loaded:
            self._tell("row", row, {"batches": [batch[row] for batch in batches], **self._outputs(row, unsteady)})
        self._tell("facts", {"shared": self._is_shared() or shared})

    def _is_shared(self) -> bool | None:
        count = self._gpu.processes()
        return None if count is None else count > _OURS_AND_THE_PROGRAMS

    def _load(self) -> None:
        capture, entries = self._job["capture"], dict(self._job["entries"])
        *_, x, y, z, dynamic_smem = shape_of(capture)
        for row in (*entries, CONTROL):
            if row == CONTROL and not self._loaded:
                return
            own = min(self._loaded) if row == CONTROL else row
            self._tell("turn", own)
            each = Loaded(self._gpu, self._memory, capture, entries[own], self._cubin(entries[own]["cubin"]))
            if misfit := self._misfit(each):
                self._tell("row", row, {"error": misfit})
                continue
            blocks = self._gpu.blocks_per_sm(each.function, x * y * z, dynamic_smem)
            self._tell("row", row, {"registers": self._gpu.registers(each.function), "blocks_per_sm": blocks})
            each.restore(set(each.places))
            self._loaded[row], self._checks[row] = each, []

    def _misfit(self, loaded: Loaded) -> str | None:
        """Why the program's launch does not suit a cubin."""
        gpu, capture = self._gpu, self._job["capture"]
        shape, largest = shape_of(capture), gpu.largest_block(loaded.function)
        blocks, threads = math.prod(shape[:3]), math.prod(shape[3:6])
        if self._job["is_tuned"] and [largest, gpu.static_smem(loaded.function)] != capture["tuning"]:
            return "its library tuned it for another block size or shared memory"
        if threads > largest:
            return f"it launches at most {largest} threads a block, not {threads}"
        most = gpu.facts["sms"] * gpu.blocks_per_sm(loaded.function, threads, shape[6])
        if loaded.is_cooperative and blocks > most:
            return f"its cooperative launch has room for {most} blocks, not {blocks}"
        return None

    def _run(self, row: int) -> float:
        self._tell("turn", min(self._loaded.keys() - {CONTROL}) if row == CONTROL else row)
        return self._loaded[row].run()

    def _check(self, row: int) -> None:
        """What the row's last launch left."""
        memory, places = self._memory, self._loaded[row].places
        indexes = list(places)
        found = self._comparer.compare([(memory.after[i], places[i], memory.sizes[i]) for i in indexes])
        self._checks[row].append({indexes[position]: difference for position, difference in found.items()})
        memory.written.update(self._checks[row][-1])

    def _batch(self, seed: int, checks: int) -> dict[int, list[float]]:
        rows, order = list(self._loaded), random.Random(seed)
        times: dict[int, list[float]] = {row: [] for row in rows}
        end = time.monotonic() + _BATCH_SECONDS_OF_A_CUBIN * len(rows)
        for done in range(self._job["rounds"]):
            if done >= LEAST_ROUNDS and time.monotonic() > end:
                break
            for row in order.sample(rows, len(rows)):
                times[row].append(self._run(row))
                if done < checks:
                    self._check(row)
        return times

    def _unsteady(self) -> set[int]:
        """The regions in which two launches of the control differ by more than rounding, as after a race."""
        checks = self._checks[CONTROL] + self._checks[min(self._loaded.keys() - {CONTROL})]
        suspects = {index for check in checks for index, difference in check.items() if not difference.rounding}
        unsteady = set()
        for index in suspects:
            outcomes = [check.get(index) for check in checks]
            if any(each is None or each.rounding for each in outcomes) or (
                len(set(outcomes)) > 1 and self._differs_from_itself(index)
            ):
                unsteady.add(index)
        return unsteady

    def _differs_from_itself(self, index: int) -> bool:
        place, size = self._loaded[CONTROL].places[index], self._memory.sizes[index]
        first = self._gpu.allocate(size)
        self._run(CONTROL)
        self._gpu.copy(first, place, size)
        for _ in range(2 * _CHECKS):
            self._run(CONTROL)
            if any(not each.rounding for each in self._comparer.compare([(first, place, size)]).values()):
                return True
        return False

    def _outputs(self, row: int, unsteady: set[int]) -> Mapping[str, Json]:
        """Against the program's own. They differ only if they did in every launch of both batches."""
        checks = self._checks[row]
        wrong = [[index for index, each in check.items() if not each.rounding] for check in checks]
        if all(set(indexes) - unsteady for indexes in wrong):
            words = sum(checks[0][index].words for index in set(wrong[0]) - unsteady)
            return {"outputs": "different", "differing_bytes": 8 * words}
        if any(wrong):
            return {"outputs": "unsteady"}
        roundings = [each.rounding for check in checks for each in check.values() if each.rounding]
        if roundings:
            return {"outputs": "rounding", "rounding": max(roundings, key=lambda each: each[1])}
        return {"outputs": "identical"}


def replay(gpu: ReplayGpu, job: Json, cubin: Callable[[str], bytes], tell: Tell) -> None:
    if gpu.uuid().hex() != job["capture"]["card"]:
        raise DriverError("it ran on another card than the first of CUDA_VISIBLE_DEVICES")
    Replayer(gpu, job, cubin, tell).replay()
