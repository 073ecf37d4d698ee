"""Says why a compiler command failed: the source's fault, the compiler's, a limit's, or the machine's."""

import re
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

from ...common.errors import WorkError
from ...containers.runner import Limit, Outcome
from ...db.records import Status
from ..toolkits import Toolkit

_LEAST_FREE_BYTES = 16 * 2**20
_LONGEST_REASON = 300

_QUOTED_SOURCE = re.compile(r"^[ \t].*\n?", re.MULTILINE)
# cc1plus: fatal error: when writing output to k.ii: No space left on device
_MACHINE_FAULT = re.compile(
    r"No space left on device|Disk quota exceeded|Too many open files|Input/output error|Read-only file system"
    r"|error while loading shared libraries|Resource temporarily unavailable|[Cc]annot fork|Stale file handle"
    r"|^sh: (?:\d+: |line \d+: )?\S+: (?:(?:command )?not found|Permission denied)",
    re.MULTILINE,
)
# nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)
_DIED = re.compile(r"died due to signal (\d+)")
# LLVM ERROR: out of memory        g++: fatal error: Killed signal terminated program cc1plus
_OUT_OF_MEMORY = re.compile(
    r"(?:ERROR|error|fatal)\s*: (?:out of memory|Memory allocation failure)|^cc1plus: out of memory|std::bad_alloc"
    r"|Killed signal terminated program|virtual memory exhausted|NVRTC_ERROR_OUT_OF_MEMORY",
    re.MULTILINE,
)
# k.cu(12): internal error: assertion failed at: "lower_il.c", line 10051
_CRASH = re.compile(
    r"^.*(?:: [Ii]nternal (?:[Cc]ompiler )?[Ee]rror|LLVM ERROR|died due to signal|Segmentation fault"
    r"|Floating point exception|NVRTC_ERROR_INTERNAL_ERROR).*",
    re.MULTILINE,
)
# k.cu(3): error: identifier "x" is undefined        nvlink error   : File uses too much global constant data
_ERROR = re.compile(r"^.*?\b(?:error|fatal)\b(?: #\d+(?:-D)?)?\s*:.*", re.MULTILINE | re.IGNORECASE)
# k.cu(1): catastrophic error: cannot open source file "cstdio"
_NEEDS_NVCC = re.compile(
    r"(?:cannot|could not) open source file|(?:not allowed|not supported) in JIT mode|not supported by NVRTC"
    r"|launch from __device__ or __global__ functions requires"
    # What nvcc's implicit cuda_runtime.h declares, and NVRTC leaves out.
    r'|identifier "(?:u?int(?:_least|_fast)?\d+_t|u?intptr_t|u(?:char|short|int|long)|ssize_t|NULL|INFINITY|NAN'
    r'|offsetof|HUGE_VALF?|M_[A-Z0-9_]+|[A-Z]+_(?:MAX|MIN|EPSILON|BIT)|cuda[A-Z]\w+|CUDART_\w+)" is undefined'
    r'|namespace "std" has no member|name followed by "::" must be a class or namespace name'
)
_STOPPED_FROM_OUTSIDE = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXFSZ}


class Failure(NamedTuple):
    status: Status
    reason: str
    stopped_by: Limit | None = None


def classify(outcome: Outcome, toolkit: Toolkit, out: Path, timeout: float) -> Failure:
    """Raises WorkError where the machine is to blame, which says nothing about the toolkit and must not be stored."""
    # Indented lines quote the source, which may hold any words.
    log = _QUOTED_SOURCE.sub("", outcome.output)
    killer = _signal(outcome)
    if outcome.limit == "time":
        return Failure("timeout", f"stopped after {timeout:g} s", "time")
    if fault := _MACHINE_FAULT.search(log):
        raise WorkError(f"the compiler could not work: {_line_at(log, fault.start())}")
    if shutil.disk_usage(out).free < _LEAST_FREE_BYTES:
        raise WorkError(f"the compiler could not work: no space is left on the disk that holds {out.parent}")
    if outcome.limit == "memory" or killer == signal.SIGKILL or _OUT_OF_MEMORY.search(log):
        return Failure("crashed", "ran out of memory, or was killed", "memory")
    if killer and killer in _STOPPED_FROM_OUTSIDE:
        raise WorkError(f"the compiler was stopped from outside: {signal.strsignal(killer)}")
    if crash := _CRASH.search(log):
        return Failure("crashed", _line_at(log, crash.start()))
    if killer:
        return Failure("crashed", f"the compiler died: {signal.strsignal(killer)}")
    error = _ERROR.search(log)
    reason = _line_at(log, error.start() if error else max(0, len(log.rstrip()) - 1))
    if toolkit.compiler == "nvrtc":
        if outcome.exit_code != 1:
            raise WorkError(f"NVRTC {toolkit.version} could not run: {reason}")
        if need := _NEEDS_NVCC.search(log):
            return Failure("unsupported", f"NVRTC has no headers or host code: {_line_at(log, need.start())}")
    return Failure("failed", reason or f"exit status {outcome.exit_code}")


def _signal(outcome: Outcome) -> int | None:
    if died := _DIED.search(outcome.output):
        return int(died[1])
    # nvcc starts its tools through a shell, which reports a death by signal N as status 128 + N.
    number = -outcome.exit_code if outcome.exit_code < 0 else outcome.exit_code - 128
    return number if 0 < number < signal.SIGRTMIN else None


def _line_at(log: str, position: int) -> str:
    line = log[log.rfind("\n", 0, position) + 1 :].partition("\n")[0]
    return " ".join(line.split())[:_LONGEST_REASON]
