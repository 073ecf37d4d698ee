"""What is judged of a case rather than of a kernel: whether it builds, and its modules' constant memory."""

import re

from ...db.metrics import CONSTANT_LIMIT, BuildOutcome, ModuleFigures
from .context import Context
from .verdicts import CRITICAL, MAJOR, MINOR, NONE, Change, Severity, arrow

# /usr/local/cuda-13.0/include/cccl/cuda/std/version:40:6: error: ...
_INCLUDE_FOLDER = re.compile(r"^/[^:(]*/include/")
_FAILURES = {"crashed": "the compiler crashes", "timeout": "the build times out"}


def constants_severity(before: ModuleFigures, after: ModuleFigures, context: Context) -> Severity:
    old, new = before.constant_bytes, after.constant_bytes
    if old is None or new is None or new <= old:
        return NONE
    return MAJOR if new > CONSTANT_LIMIT * context.constant_share else MINOR


def describe_constants(before: ModuleFigures, after: ModuleFigures, context: Context) -> Change:
    old, new = before.constant_bytes or 0, after.constant_bytes or 0
    return Change(arrow("constant memory", old, new, "bytes"), (room_left(new),), min(1, new / CONSTANT_LIMIT))


def room_left(constant_bytes: int) -> str:
    room = CONSTANT_LIMIT - constant_bytes
    return f"{room:,} bytes left of {CONSTANT_LIMIT:,}" if room >= 0 else f"{-room:,} bytes over the limit"


def build_severity(before: BuildOutcome, after: BuildOutcome, context: Context) -> Severity:
    if before.status != "ok":
        return NONE
    lost_its_kernels = before.has_kernels and not after.has_kernels
    return CRITICAL if after.status != "ok" or lost_its_kernels else NONE


def describe_build(before: BuildOutcome, after: BuildOutcome, context: Context) -> Change:
    if after.status != "ok":
        why = (_INCLUDE_FOLDER.sub("", after.reason),) if after.reason else ()
        return Change(_FAILURES.get(after.status, "no longer builds"), why, 1)
    if before.status != "ok":
        return Change("builds", size=1)
    return Change("has kernels" if after.has_kernels else "lost all its kernels", size=1)
