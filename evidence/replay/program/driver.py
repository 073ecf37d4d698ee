"""The driver calls that a replay needs beyond those of `time`."""

from __future__ import annotations

import contextlib
import ctypes
import struct
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

from ...timing.program.driver import DriverError, Gpu

_GRANULE = 2**21
_RESERVATION = 2**25
"""The driver gives a wanted address only if it is a multiple of this."""
_PINNED = _ON_DEVICE = _LAZY_PEER_ACCESS = 1
_READ_WRITE, _ON_HOST_NODE, _STACK_LIMIT = 3, 3, 0
_STATIC_SMEM, _MORE_THAN_ROOM_FOR = 1, 7


class AddressTaken(DriverError):
    """This process happens to use an address that the program's memory has. Another process will not."""


class _IpcHandle(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 64),)


def spans(ranges: Sequence[tuple[int, int]], unit: int) -> list[tuple[int, int]]:
    """The whole units that hold the ranges. Both are addresses with sizes."""
    merged: list[list[int]] = []
    for address, size in sorted(ranges):
        start, end = address // unit * unit, -(-(address + size) // unit) * unit
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return [(start, end - start) for start, end in merged]


class ReplayGpu(Gpu):
    def __init__(self) -> None:
        super().__init__()
        self._held = contextlib.ExitStack()
        self.facts = self.describe()

    def release(self) -> None:
        """Gives back all that one replay took, so that the program has the card's memory again."""
        self._held.close()

    def allocate(self, size: int) -> int:
        address = super().allocate(size)
        self._held.callback(self._call, "cuMemFree_v2", c_uint64(address))
        return address

    def load(self, cubin: bytes) -> int:
        module = super().load(cubin)
        self._held.callback(self._call, "cuModuleUnload", c_void_p(module))
        return module

    def uuid(self) -> bytes:
        uuid = ctypes.create_string_buffer(16)
        self._call("cuDeviceGetUuid_v2", uuid, self._device)
        return uuid.raw

    def place_memory(self, on_device: Sequence[tuple[int, int]], pinned: Sequence[tuple[int, int]]) -> None:
        """At the program's own addresses, so that every pointer in its data holds."""
        for address, size in spans([*on_device, *pinned], _RESERVATION):
            wanted = c_size_t(size), c_size_t(0), c_uint64(address), c_uint64(0)
            if self._get(c_uint64, "cuMemAddressReserve", *wanted) != address:
                raise AddressTaken
            self._held.callback(self._call, "cuMemAddressFree", c_uint64(address), c_size_t(size))
        for ranges, location in ((on_device, (_ON_DEVICE, self._device)), (pinned, (_ON_HOST_NODE, 0))):
            for address, size in spans(ranges, _GRANULE):
                self._map(address, size, location)

    def _map(self, address: int, size: int, location: tuple[int, int]) -> None:
        properties = struct.pack("<4i16x", _PINNED, 0, *location)
        memory = self._get(c_uint64, "cuMemCreate", c_size_t(size), properties, c_uint64(0))
        self._call("cuMemMap", c_uint64(address), c_size_t(size), c_size_t(0), c_uint64(memory), c_uint64(0))
        self._call("cuMemRelease", c_uint64(memory))
        self._held.callback(self._call, "cuMemUnmap", c_uint64(address), c_size_t(size))
        access = struct.pack("<3i", _ON_DEVICE, self._device, _READ_WRITE)
        self._call("cuMemSetAccess", c_uint64(address), c_size_t(size), access, c_size_t(1))

    def open_shared(self, handle: bytes) -> int:
        address = self._get(c_uint64, "cuIpcOpenMemHandle_v2", _IpcHandle.from_buffer_copy(handle), _LAZY_PEER_ACCESS)
        self._held.callback(self._call, "cuIpcCloseMemHandle", c_uint64(address))
        return address

    def set_stack_limit(self, size: int) -> None:
        self._call("cuCtxSetLimit", _STACK_LIMIT, c_size_t(size))

    def static_smem(self, function: int) -> int:
        return self._get(c_int, "cuFuncGetAttribute", _STATIC_SMEM, c_void_p(function))

    def adopt_setting(self, function: int, setting: int, value: int) -> None:
        """The default limit of dynamic shared memory depends on the cubin. If a launch needs more, it says so."""
        self._library.cuFuncSetAttribute(c_void_p(function), setting, value)

    def copy(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyAsync", c_uint64(target), c_uint64(source), c_size_t(size), None)

    def timed_launch(
        self, function: int, shape: Sequence[int], attributes: Sequence[bytes], arguments: Sequence[bytes]
    ) -> Callable[[], None]:
        """Prepared here, so that the host adds as little as it can between the two events."""
        laid = ctypes.create_string_buffer(b"".join(attributes))
        config = struct.pack("@7IPPI4x", *shape, 0, ctypes.addressof(laid), len(attributes))
        pointers, handle = (c_char_p * len(arguments))(*arguments), c_void_p(function)

        def launch(_kept: object = laid) -> None:
            self._call("cuEventRecord", self._start, None)
            self._call("cuLaunchKernelEx", config, handle, pointers, None)
            self._call("cuEventRecord", self._stop, None)

        return launch

    def processes(self) -> int | None:
        """How many are using the card, this one included. None if NVML does not tell."""
        with contextlib.suppress(OSError, AttributeError):
            nvml, card, count = ctypes.CDLL("libnvidia-ml.so.1"), c_void_p(), c_uint(0)
            bus = ctypes.create_string_buffer(32)
            self._call("cuDeviceGetPCIBusId", bus, c_int(len(bus)), self._device)
            if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, byref(card)):
                return None
            if nvml.nvmlDeviceGetComputeRunningProcesses_v3(card, byref(count), None) in (0, _MORE_THAN_ROOM_FOR):
                return count.value or None
        return None
