"""Compares memory on the device, and tells rounding from other differences."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from .driver import ReplayGpu

# In the order of native/compare.cu. Each has the share of the largest value that rounding explains, and its smallest
# normal number, below which small integers would pass for floats. A wrong element of a narrower format is too large a
# change for the next wider one.
_FORMATS = (("f64", 1e-8, 2.0**-1022), ("f32", 1e-3, 2.0**-126), ("f16", 1e-2, 2.0**-14), ("bf16", 4e-2, 2.0**-126))
_RECORD = struct.Struct("<2Q8d")
_BLOCK, _MOST_BLOCKS = 256, 2048


class Difference(NamedTuple):
    words: int
    checksum: int
    rounding: tuple[str, float] | None
    """The format in which rounding explains it, and the largest difference over the largest value."""


class Comparer:
    def __init__(self, gpu: ReplayGpu, cubin: bytes, most_pairs: int, formats: Sequence[str]) -> None:
        self._gpu, self._formats = gpu, formats
        self._kernel = gpu.function(gpu.load(cubin), "compare", 0)
        self._results = gpu.allocate(max(most_pairs, 1) * _RECORD.size)

    def compare(self, pairs: Sequence[tuple[int, int, int]]) -> dict[int, Difference]:
        """Each pair is the reference's address, the other's, and their size. By the index of those that differ."""
        if not pairs:
            return {}
        self._gpu.clear(self._results, len(pairs) * _RECORD.size)
        for index, (reference, other, size) in enumerate(pairs):
            arguments = [struct.pack("<Q", n) for n in (reference, other, size, self._results + index * _RECORD.size)]
            blocks = min(size // (8 * _BLOCK) + 1, _MOST_BLOCKS)
            self._gpu.launch(self._kernel, (blocks, 1, 1, _BLOCK, 1, 1, 0), arguments)
        records = _RECORD.iter_unpack(self._gpu.download(self._results, len(pairs) * _RECORD.size))
        return {
            index: Difference(words, checksum, self._rounding(figures[:4], figures[4:]))
            for index, (words, checksum, *figures) in enumerate(records)
            if words
        }

    def _rounding(self, largest: Sequence[float], scales: Sequence[float]) -> tuple[str, float] | None:
        for (name, share, least), gap, scale in zip(_FORMATS, largest, scales):  # noqa: B905
            if name in self._formats and (not gap or (scale >= least and gap <= share * scale)):
                return name, gap and gap / scale
        return None
