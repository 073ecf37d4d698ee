"""The few calls of the CUDA driver that timing needs."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

_SM_COUNT, _COMPUTE_MODE, _L2_BYTES, _MAJOR, _MINOR = 16, 20, 38, 75, 76
_MAX_THREADS, _REGISTERS, _MAX_DYNAMIC_SMEM = 0, 4, 8
_NOT_FOUND = 500


class DriverError(Exception):
    pass


class Card:
    """The first visible device, to ask what it is. That takes none of its memory."""

    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise DriverError("NVIDIA's driver library, libcuda.so.1, is not installed") from None
        self._call("cuInit", 0)
        self._device = self._get(c_int, "cuDeviceGet", 0)

    def describe(self) -> dict[str, Any]:
        name = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", name, len(name), self._device)
        cuda = self._get(c_int, "cuDriverGetVersion")
        # The library's own file is named after the driver's version.
        loaded = re.search(r"libcuda\.so\.(\d+\.\d+(?:\.\d+)?)", Path("/proc/self/maps").read_text(errors="replace"))
        return {
            "name": name.value.decode(),
            "arch": f"sm_{self._attribute(_MAJOR)}{self._attribute(_MINOR)}",
            "sms": self._attribute(_SM_COUNT),
            "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
            "driver": loaded[1] if loaded and int(loaded[1].split(".")[0]) > 1 else None,
        }

    def is_exclusive(self) -> bool:
        """Whether only one process at a time may use it."""
        return self._attribute(_COMPUTE_MODE) != 0

    def _attribute(self, number: int) -> int:
        return self._get(c_int, "cuDeviceGetAttribute", number, self._device)

    def _get(self, kind: Any, name: str, *arguments: Any) -> Any:
        value = kind()
        self._call(name, byref(value), *arguments)
        return value.value

    def _call(self, name: str, *arguments: Any) -> None:
        self._check(name, getattr(self._library, name)(*arguments))

    def _check(self, name: str, status: int) -> None:
        if status:
            text = c_char_p()
            self._library.cuGetErrorString(status, byref(text))
            reason = (text.value or b"unknown error").decode()
            raise DriverError(f"{reason} (error {status} from {name.split('_')[0]})")


class Gpu(Card):
    """With a context. Addresses and handles are plain numbers, and all work goes to the default stream."""

    def __init__(self) -> None:
        super().__init__()
        self._call("cuCtxSetCurrent", c_void_p(self._get(c_void_p, "cuDevicePrimaryCtxRetain", self._device)))
        self._start, self._stop = (c_void_p(self._get(c_void_p, "cuEventCreate", 0)) for _ in range(2))
        self.l2_bytes = self._attribute(_L2_BYTES)

    def load(self, cubin: bytes) -> int:
        return self._get(c_void_p, "cuModuleLoadData", cubin)

    def function(self, module: int, symbol: str, dynamic_smem: int) -> int:
        function = self._get(c_void_p, "cuModuleGetFunction", c_void_p(module), symbol.encode())
        if dynamic_smem:
            self._call("cuFuncSetAttribute", c_void_p(function), _MAX_DYNAMIC_SMEM, dynamic_smem)
        return function

    def variable(self, module: int, symbol: str) -> tuple[int, int] | None:
        """Its address and size. None if the driver does not know it by name."""
        address, size = c_uint64(), c_size_t()
        status = self._library.cuModuleGetGlobal_v2(byref(address), byref(size), c_void_p(module), symbol.encode())
        if status == _NOT_FOUND:
            return None
        self._check("cuModuleGetGlobal", status)
        return address.value, size.value

    def registers(self, function: int) -> int:
        return self._get(c_int, "cuFuncGetAttribute", _REGISTERS, c_void_p(function))

    def largest_block(self, function: int) -> int:
        return self._get(c_int, "cuFuncGetAttribute", _MAX_THREADS, c_void_p(function))

    def blocks_per_sm(self, function: int, threads: int, dynamic_smem: int) -> int:
        name = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return self._get(c_int, name, c_void_p(function), threads, c_size_t(dynamic_smem))

    def allocate(self, size: int) -> int:
        return self._get(c_uint64, "cuMemAlloc_v2", c_size_t(size))

    def upload(self, address: int, data: bytes) -> None:
        self._call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self._call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def copy(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoDAsync_v2", c_uint64(target), c_uint64(source), c_size_t(size), None)

    def clear(self, address: int, size: int) -> None:
        self._call("cuMemsetD8Async", c_uint64(address), 0, c_size_t(size), None)

    def launch(self, function: int, shape: Sequence[int], arguments: Sequence[bytes], timed: bool = False) -> None:
        """`shape` is the grid, the block and the dynamic shared memory: seven numbers."""
        pointers = (c_char_p * len(arguments))(*arguments)
        if timed:
            self._call("cuEventRecord", self._start, None)
        self._call("cuLaunchKernel", c_void_p(function), *shape, None, pointers, None)
        if timed:
            self._call("cuEventRecord", self._stop, None)

    def wait(self) -> None:
        self._call("cuCtxSynchronize")

    def milliseconds(self) -> float:
        """The duration of the last timed launch, which must have ended."""
        return self._get(c_float, "cuEventElapsedTime", self._start, self._stop)
