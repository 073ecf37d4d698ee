"""Starts the replaying processes. A fault ruins its process for good, and a hang can only be killed."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import zipfile
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from ...timing.program.driver import DriverError
from ...timing.program.measure import Json
from ...timing.program.supervise import Stopped
from .driver import AddressTaken
from .replayer import replay

REPLAYER = "--replayer"
_HOST_SECONDS = 120
_TRIES_FOR_ADDRESSES = 6


def replay_launch(pack: Path, job: Json, timeout: float) -> Json:
    """After a cubin fails, the others start again without it. Raises Stopped for a failure that is nobody's."""
    failed: dict[int, Json] = {}
    collisions = 0
    while True:
        entries = [(row, entry) for row, entry in job["entries"] if row not in failed]
        result: Json = {"rows": dict(failed)}
        try:
            culprit = _attempt(pack, {**job, "entries": entries}, timeout, result) if entries else None
        except AddressTaken:
            collisions += 1
            if collisions == _TRIES_FOR_ADDRESSES:
                raise Stopped("the addresses of its memory could not be had in another process") from None
            continue
        if culprit is None:
            return result
        failed[culprit] = result["rows"][culprit]


def _attempt(pack: Path, job: Json, timeout: float, result: Json) -> int | None:
    """The row that failed, if one did. The process is no fork, so that it has a new layout of addresses."""
    ours, theirs = Pipe()
    # Its standard output is dropped, or a kernel's printf would be repeated into the program's.
    child = subprocess.Popen(
        [sys.executable, "-I", "-S", str(pack), REPLAYER, str(theirs.fileno())],
        pass_fds=[theirs.fileno()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    theirs.close()
    turn, patience = None, _HOST_SECONDS
    try:
        ours.send_bytes(json.dumps(job).encode())
        while ours.poll(patience):
            kind, *facts = ours.recv()
            if kind == "turn":
                turn, patience = facts[0], timeout
            elif kind == "host":
                turn, patience = None, _HOST_SECONDS
            elif kind == "row":
                result["rows"].setdefault(facts[0], {}).update(facts[1])
            elif kind == "launch":
                result.update(facts[0])
            elif kind == "address taken":
                raise AddressTaken
            elif kind == "failed":
                reason = facts[0]
                break
            else:
                return None
        else:
            reason = f"it did not end within {patience:.3g} s"
    except (EOFError, ConnectionError):
        reason = f"its process died with status {child.wait()}"
    finally:
        child.kill()
        child.wait()
        ours.close()
    if turn is None:
        raise Stopped(reason)
    result["rows"][turn] = {"error": reason}
    return turn


def replayer_main(pack: Path, descriptor: int) -> None:
    connection = Connection(descriptor)
    job = json.loads(connection.recv_bytes())
    try:
        with zipfile.ZipFile(pack) as archive:
            replay(job, lambda key: archive.read(f"cubins/{key}.cubin"), lambda *facts: connection.send(facts))
        connection.send(("done",))
    except AddressTaken:
        connection.send(("address taken",))
    except DriverError as error:
        connection.send(("failed", str(error)))
    os._exit(0)
