"""Runs one command at a time for a runner: a JSON request per line in, a JSON reply per line out.

It stands alone on the standard library, so that it also runs inside a container. It is a process of its own because
Linux counts a parent's memory into its child's peak, and because it outlives a killed caller just long enough to see
its input close and stop the compiler.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any

MOST_OUTPUT_BYTES = 256 * 2**20

# cgroup v2, then v1. Each has a line such as "oom_kill 2".
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
# nvcc starts its tools through a shell, which reports a death by signal N as status 128 + N.
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)
_OWNS_CONTAINER = os.getpid() == 1

_running: set[int] = set()


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _empty_container() -> None:
    """Also ends those that left their process group, and collects orphans, which count against the process limit."""
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        while True:
            os.kill(-1, signal.SIGKILL)
            os.wait()


def _memory_kills() -> int | None:
    """How many of the container's processes the kernel has killed for memory."""
    if not _OWNS_CONTAINER:
        return None
    for path in _MEMORY_EVENTS:
        with contextlib.suppress(OSError, KeyError), open(path) as events:  # noqa: PTH123
            return int(dict(line.split() for line in events)["oom_kill"])
    return None


def _run(request: dict[str, Any]) -> dict[str, Any]:
    argv = request["argv"]
    if argv[0] == "{python}":
        argv[0] = sys.executable
    with contextlib.ExitStack() as files:
        output = files.enter_context(tempfile.TemporaryFile(dir=request["scratch"]))
        stdout = files.enter_context(open(request["stdout"], "wb")) if request["stdout"] else output  # noqa: PTH123
        memory_kills = _memory_kills()
        started = time.monotonic()
        process = subprocess.Popen(
            argv,
            cwd=request["cwd"],
            env=request["env"],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=output,
            start_new_session=True,
        )
        _running.add(process.pid)
        deadline = threading.Timer(request["timeout"], _kill_group, [process.pid])
        deadline.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        deadline.cancel()
        _kill_group(process.pid)
        if _OWNS_CONTAINER:
            _empty_container()
        _running.discard(process.pid)
        process.returncode = os.waitstatus_to_exitcode(status)
        if os.fstat(output.fileno()).st_size > MOST_OUTPUT_BYTES:
            return {"error": f"it printed more than {MOST_OUTPUT_BYTES // 2**20} MB"}
        limit = None
        if process.returncode == -signal.SIGKILL and seconds >= request["timeout"]:
            limit = "time"
        elif process.returncode and _memory_kills() != memory_kills:
            limit = "memory"
        elif process.returncode in _KILLED and memory_kills is not None:
            return {"error": "it was killed from outside, and not for its memory"}
        output.seek(0)
        return {
            "exit_code": process.returncode,
            "output": output.read().decode(errors="replace"),
            "seconds": seconds,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_memory": usage.ru_maxrss * 1024,
            "limit": limit,
        }


def _read_requests(requests: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    for pid in list(_running):
        _kill_group(pid)
    os._exit(0)


def main() -> None:
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=[requests], daemon=True).start()
    while True:
        try:
            reply = _run(json.loads(requests.get()))
        except OSError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
