"""Checks and times the cubins of one comparison, on one set of buffers."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import Any, Callable  # noqa: UP035 - before 3.9, only this one can be subscripted

from . import contents
from .driver import DriverError, Gpu

WARM_UP_ROUNDS = 3
LEAST_ROUNDS = 10
_LEAST_FLUSH = 2**26

Json = Any
Tell = Callable[..., None]


def flush_size(gpu: Gpu) -> int:
    return max(4 * gpu.l2_bytes, _LEAST_FLUSH)


class Memory:
    """The launch's buffers, with a copy of each to restore it from."""

    def __init__(self, gpu: Gpu, buffers: list[Json]) -> None:
        self._gpu, self._buffers = gpu, buffers
        self.outputs = [buffer for buffer in buffers if buffer["output"]]
        self.address = {buffer["name"]: gpu.allocate(buffer["size"]) for buffer in buffers}
        self._copies = {buffer["name"]: gpu.allocate(buffer["size"]) for buffer in buffers}
        self._initial = {buffer["name"]: contents.initial(buffer) for buffer in buffers}
        self._flush_size = flush_size(gpu)
        self._flush = gpu.allocate(self._flush_size)

    def renew(self) -> None:
        """Fills the buffers again from the host, which a stray write on the device cannot have reached."""
        for name, data in self._initial.items():
            self._gpu.upload(self._copies[name], data)

    def restore(self) -> None:
        for buffer in self._buffers:
            self._gpu.copy(self.address[buffer["name"]], self._copies[buffer["name"]], buffer["size"])

    def flush(self) -> None:
        """Empties the L2 cache, and keeps the device busy while the launch is queued, so the host is not timed."""
        self._gpu.clear(self._flush, self._flush_size)

    def read(self) -> list[bytes]:
        return [contents.in_order(b, self._gpu.download(self.address[b["name"]], b["size"])) for b in self.outputs]

    def value(self, laid: Json) -> bytes:
        data = bytearray.fromhex(laid["data"])
        for offset, name in laid["pointers"]:
            data[offset : offset + 8] = self.address[name].to_bytes(8, "little")
        return bytes(data)

    def differences(self, reference: list[bytes], other: list[bytes]) -> list[Json]:
        return list(filter(None, map(contents.difference, self.outputs, reference, other)))


class Loaded:
    """One cubin, ready to launch."""

    def __init__(self, gpu: Gpu, memory: Memory, launch: Json, entry: Json, cubins: Mapping[str, bytes]) -> None:
        self._gpu, self._memory, self._launch = gpu, memory, launch
        module = gpu.load(cubins[entry["cubin"]])
        self.function = gpu.function(module, entry["symbol"], launch["shape"][6])
        self._arguments = list(map(memory.value, launch["arguments"]))
        self._variables = []
        for address, size in filter(None, (gpu.variable(module, symbol) for symbol in entry["variables"])):
            self._variables.append((address, gpu.allocate(size), size))
            gpu.copy(self._variables[-1][1], address, size)
        modules = {entry["cubin"]: module}
        for target in entry["targets"]:
            if target["cubin"] not in modules:
                modules[target["cubin"]] = gpu.load(cubins[target["cubin"]])
        self._steps = [
            self._step(step, modules[target["cubin"]], target["symbol"])
            for step, target in zip(launch["setup"], entry["targets"])  # noqa: B905
        ]

    def _step(self, step: Json, module: int, symbol: str) -> Callable[[], None]:
        gpu, memory = self._gpu, self._memory
        if "shape" in step:
            function = gpu.function(module, symbol, step["shape"][6])
            arguments = list(map(memory.value, step["arguments"]))
            return lambda: gpu.launch(function, step["shape"], arguments)
        variable = gpu.variable(module, symbol)
        if variable is None:
            raise DriverError(f"the driver finds no variable {symbol}")
        address = variable[0] + step["offset"]
        if "buffer" in step:
            return lambda: gpu.copy(address, memory.address[step["buffer"]], step["size"])
        data = memory.value(step["value"])
        return lambda: gpu.upload(address, data)

    def prepare(self) -> None:
        self._memory.restore()
        for address, copy, size in self._variables:
            self._gpu.copy(address, copy, size)
        for step in self._steps:
            step()

    def run(self) -> float:
        self.prepare()
        self._memory.flush()
        self._gpu.launch(self.function, self._launch["shape"], self._arguments, timed=True)
        self._gpu.wait()
        return self._gpu.milliseconds()


def measure(gpu: Gpu, group: Json, cubins: Mapping[str, bytes], rows: list[int], rounds: int, tell: Tell) -> None:
    """Tells what it learns as it goes, and whose turn it is, since a fault ends the process."""
    launch = group["launch"]
    memory = Memory(gpu, launch["buffers"])
    shape = launch["shape"]
    block_x, block_y, block_z = shape[3:6]
    threads = block_x * block_y * block_z
    loaded: dict[int, Loaded] = {}
    reference: list[bytes] | None = None
    for row in rows:
        memory.renew()
        tell("turn", row)
        each = Loaded(gpu, memory, launch, group["entries"][row], cubins)
        tell("row", row, {"cubin": group["entries"][row]["cubin"], "registers": gpu.registers(each.function)})
        if threads > (largest := gpu.largest_block(each.function)):
            tell("row", row, {"error": f"it launches at most {largest} threads a block, not {threads}"})
            continue
        tell("row", row, {"blocks_per_sm": gpu.blocks_per_sm(each.function, threads, shape[6])})
        each.run()
        tell("host")
        outputs = memory.read()
        loaded[row] = each
        if row == 0:
            reference = outputs
            tell("group", _about_baseline(each, memory, outputs))
        elif reference:
            tell("row", row, {"differences": memory.differences(reference, outputs)})
    memory.renew()
    samples: dict[int, list[float]] = {row: [] for row in loaded}
    order = random.Random(0)
    for _ in range(WARM_UP_ROUNDS + rounds):
        # A new order each round, so that neither a drifting clock nor a neighbour favours one cubin.
        for row in order.sample(list(loaded), len(loaded)):
            tell("turn", row)
            samples[row].append(loaded[row].run())
    for row, times in samples.items():
        tell("row", row, {"samples": times[WARM_UP_ROUNDS:]})


def _about_baseline(baseline: Loaded, memory: Memory, outputs: list[bytes]) -> Json:
    baseline.prepare()
    idle = bool(outputs) and memory.read() == outputs
    baseline.run()
    counts = {buffer["name"]: contents.not_finite(buffer, data) for buffer, data in zip(memory.outputs, outputs)}  # noqa: B905
    return {"idle": idle, "not_finite": counts, "unsteady": memory.differences(outputs, memory.read())}
