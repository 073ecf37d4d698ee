"""Says why a compiler command failed: the source's fault, the compiler's, a limit's, or the machine's."""

import re
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

from ...common.errors import WorkError
from ...containers.runner import CommandResult, Limit
from ...db.records import Status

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
_STOPPED_FROM_OUTSIDE = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXFSZ}


class Failure(NamedTuple):
    status: Status
    reason: str
    stopped_by: Limit | None = None


def classify(outcome: CommandResult, out: Path, timeout: float) -> Failure:
    """Raises WorkError where the machine is to blame, which says nothing about the toolkit and must not be stored."""
    log = messages_of(outcome)
    killer = _signal(outcome)
    if outcome.limit == "time":
        return Failure("timeout", f"stopped after {timeout:g} s", "time")
    if fault := _MACHINE_FAULT.search(log):
        raise WorkError(f"the compiler could not work: {line_at(log, fault.start())}")
    if shutil.disk_usage(out).free < _LEAST_FREE_BYTES:
        raise WorkError(f"the compiler could not work: no space is left on the disk that holds {out.parent}")
    if outcome.limit == "memory" or killer == signal.SIGKILL or _OUT_OF_MEMORY.search(log):
        return Failure("crashed", "ran out of memory, or was killed", "memory")
    if killer and killer in _STOPPED_FROM_OUTSIDE:
        raise WorkError(f"the compiler was stopped from outside: {signal.strsignal(killer)}")
    if crash := _CRASH.search(log):
        return Failure("crashed", line_at(log, crash.start()))
    if killer:
        return Failure("crashed", f"the compiler died: {signal.strsignal(killer)}")
    return Failure("failed", first_error(log) or f"exit status {outcome.exit_code}")


def messages_of(outcome: CommandResult) -> str:
    """The output without its indented lines. They quote the source, which may hold any words."""
    return _QUOTED_SOURCE.sub("", outcome.output)


def first_error(log: str) -> str:
    """The first line that reports an error, else the last line."""
    if error := _ERROR.search(log):
        return line_at(log, error.start())
    return line_at(log, len(log.rstrip()))


def _signal(outcome: CommandResult) -> int | None:
    if died := _DIED.search(outcome.output):
        return int(died[1])
    # nvcc starts its tools through a shell, which reports a death by signal N as status 128 + N.
    number = -outcome.exit_code if outcome.exit_code < 0 else outcome.exit_code - 128
    return number if 0 < number < signal.SIGRTMIN else None


def line_at(log: str, position: int) -> str:
    line = log[log.rfind("\n", 0, position) + 1 :].partition("\n")[0]
    return " ".join(line.split())[:_LONGEST_REASON]
