"""Keeps the replaying process. A fault ruins it for good, and a hang can only be killed."""

from __future__ import annotations

import json
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from ...timing.program.measure import Json
from ...timing.program.supervise import Stopped
from .driver import AddressTaken

_WORKER = f"import sys; sys.path[:0] = sys.argv[1:2]; from {__package__}.worker import serve; serve(*sys.argv[1:])"
_HOST_SECONDS = 120
_TRIES_FOR_ADDRESSES = 4


class Supervisor:
    """One process serves launch after launch, since starting the driver takes longer than most replays."""

    def __init__(self, pack: Path) -> None:
        self._pack = pack
        # It gets ready while the program starts.
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = self._start()

    def replay(self, job: Json, timeout: float) -> Json:
        """After a cubin fails, the others start again without it. Raises Stopped for a failure that is nobody's."""
        failed: dict[int, Json] = {}
        collisions = 0
        while True:
            entries = [(row, entry) for row, entry in job["entries"] if row not in failed]
            result: Json = {"rows": dict(failed)}
            try:
                culprit = self._attempt({**job, "entries": entries}, timeout, result) if entries else None
            except AddressTaken:
                collisions += 1
                if collisions == _TRIES_FOR_ADDRESSES:
                    raise Stopped("the addresses of its memory could not be had in another process") from None
                continue
            if culprit is None:
                return result
            failed[culprit] = result["rows"][culprit]

    def leave_the_card(self) -> None:
        """Ends the process, and waits until its memory on the card is free. The next replay starts another."""
        if self._running:
            self.close()
            (child, _), self._running = self._running, None
            child.wait()

    def close(self) -> None:
        if self._running:
            child, connection = self._running
            child.kill()
            connection.close()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        """It is no fork, so that it has a new layout of addresses."""
        ours, theirs = Pipe()
        # Its output is dropped, or a kernel's printf would be repeated into the program's.
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WORKER, str(self._pack), str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        theirs.close()
        return child, ours

    def _attempt(self, job: Json, timeout: float, result: Json) -> int | None:
        """The row that failed, if one did."""
        child, connection = self._running = self._running or self._start()
        turn, patience = None, _HOST_SECONDS
        try:
            with suppress(ConnectionError):  # If it could not start, it has told why.
                connection.send_bytes(json.dumps(job).encode())
            while connection.poll(patience):
                kind, *facts = connection.recv()
                if kind == "turn":
                    turn = facts[0]
                    patience = _HOST_SECONDS if turn is None else timeout
                elif kind == "row":
                    result["rows"].setdefault(facts[0], {}).update(facts[1])
                elif kind == "facts":
                    result.update(facts[0])
                elif kind == "address taken":
                    self.leave_the_card()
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
        self.leave_the_card()
        if turn is None:
            raise Stopped(reason)
        result["rows"].setdefault(turn, {})["error"] = reason
        return turn
