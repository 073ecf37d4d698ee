"""Makes a buffer's contents, and compares outputs."""

from __future__ import annotations

import math
import random
import struct
from collections.abc import Iterator, Sequence
from typing import Any

PERIOD = 1_000_003
"""Random contents repeat after this many elements. It is prime, so that no row or block lines up with it."""
_CHUNK = 2**16


def initial(buffer: dict[str, Any]) -> bytes:
    """The same on every machine: `random()` after a text seed is the part of `random` that Python keeps stable."""
    code, count = buffer["format"], buffer["count"]
    number = float if code in "efd" else int
    if buffer["sequence"]:
        first, step = map(number, buffer["sequence"])
        starts = range(0, count, _CHUNK)
        return b"".join(_pack(code, [first + step * i for i in range(at, min(at + _CHUNK, count))]) for at in starts)
    if buffer["random"]:
        (low, high), draw = map(number, buffer["random"]), random.Random(buffer["seed"]).random
        period = _pack(code, [low + number((high - low) * draw()) for _ in range(min(count, PERIOD))])
        return (period * -(-count // PERIOD))[: buffer["size"]]
    return _pack(code, [number(buffer["fill"] or 0)]) * count


def in_order(buffer: dict[str, Any], data: bytes) -> bytes:
    """An output as it is compared."""
    if buffer["output"] != "unordered":
        return data
    # By bit pattern, which orders NaN too.
    code = {1: "B", 2: "H", 4: "I", 8: "Q"}[buffer["size"] // buffer["count"]]
    return _pack(code, sorted(struct.unpack(f"<{buffer['count']}{code}", data)))


def difference(buffer: dict[str, Any], reference: bytes, other: bytes) -> dict[str, Any] | None:
    """How two outputs differ, or None if they are the same bit for bit."""
    if reference == other:
        return None
    differing, largest, scale, comparable = 0, 0.0, 0.0, True
    for ours, theirs in zip(_chunks(buffer, reference), _chunks(buffer, other)):  # noqa: B905
        scale = max(scale, max(map(abs, filter(math.isfinite, ours)), default=0))
        if ours != theirs:
            # A NaN on both sides is no difference.
            gaps = [abs(a - b) for a, b in zip(ours, theirs) if a != b and (a == a or b == b)]  # noqa: B905
            differing += len(gaps)
            comparable = comparable and all(map(math.isfinite, gaps))
            largest = max(largest, max(gaps, default=0))
    figures = {"differing": differing, "largest": largest if comparable else None, "scale": scale}
    return {"buffer": buffer["name"], "count": buffer["count"], **figures}


def not_finite(buffer: dict[str, Any], data: bytes) -> int:
    if buffer["format"] not in "efd":
        return 0
    suspects = (chunk for chunk in _chunks(buffer, data) if not math.isfinite(sum(chunk)))
    return sum(not math.isfinite(value) for chunk in suspects for value in chunk)


def _chunks(buffer: dict[str, Any], data: bytes) -> Iterator[Sequence[float]]:
    code, count = buffer["format"], buffer["count"]
    for at in range(0, count, _CHUNK):
        yield struct.unpack_from(f"<{min(_CHUNK, count - at)}{code}", data, at * (buffer["size"] // count))


def _pack(code: str, values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}{code}", *values)
