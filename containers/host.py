"""Runs commands on this machine."""

import contextlib
import subprocess
import sys

from ..common.errors import WorkError
from .agent_pool import AGENT_SCRIPT, AgentPool
from .runner import Command, CommandResult
from .scratch import Scratch


class HostRunner:
    name = "host"

    def __init__(self, scratch: Scratch | None = None) -> None:
        self._scratch = scratch or Scratch()
        self.scratch = self._scratch.path
        self._agents = AgentPool[None](lambda _: _HostAgent(), self.scratch)

    def run(self, command: Command) -> CommandResult:
        if command.image:
            raise WorkError(f"the toolkit in image {command.image} needs a container engine (--runner docker)")
        return self._agents.run(command, None)

    def close(self) -> None:
        self._agents.close()
        self._scratch.remove()


class _HostAgent:
    def __init__(self) -> None:
        # Its own session keeps Ctrl-C from reaching a compiler, whose death would look like a crash.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", AGENT_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def ask(self, request: bytes, timeout: float) -> bytes:
        with contextlib.suppress(OSError, ValueError):
            self._requests.write(request)
            self._requests.flush()
            if (reply := self._replies.readline()).endswith(b"\n"):
                return reply
        raise WorkError("the process that runs the compiler was stopped")

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        self._process.wait()
        self._replies.close()
