"""Keeps agents (see agent.py) alive between commands, one for each command in flight."""

import json
import resource
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from ..common.errors import WorkError
from .runner import Command, CommandResult

AGENT_SCRIPT = Path(__file__).with_name("agent.py")
SPARE_AGENTS = 8
"""Kept beyond the most commands that were ever in flight, so that a matrix of images does not start one per build."""

_MOST_STARTING = 32
_OPEN_FILES = 16384
"""An agent takes two. The usual soft limit, 1024, is too low for a job on each core of a large machine."""

Kind = TypeVar("Kind", bound=Hashable)


class Agent(Protocol):
    def ask(self, request: bytes, timeout: float) -> bytes:
        """Send one line and wait for the line that answers it. Raises WorkError if the agent is gone."""
        ...

    def stop(self) -> None: ...


class AgentPool(Generic[Kind]):
    def __init__(
        self, start: Callable[[Kind], Agent], scratch: Path, family: Callable[[Kind], Hashable] = lambda kind: kind
    ) -> None:
        """An agent of a new kind takes over from an idle one of the same `family`."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
        self._start, self._scratch, self._family = start, scratch, family
        self._lock = threading.Lock()
        self._idle: list[Agent] = []
        self._kinds: dict[Agent, Kind] = {}
        self._in_flight = self._most_in_flight = 0
        self._closed = False
        # Ctrl-C interrupts only the main thread, so an agent that is started elsewhere is never left half made.
        self._starter = ThreadPoolExecutor(_MOST_STARTING, thread_name_prefix="agent")

    def run(self, command: Command, kind: Kind) -> CommandResult:
        request = {
            "argv": command.argv,
            "cwd": str(command.cwd),
            "env": dict(command.env),
            "timeout": command.timeout,
            "stdout": command.stdout and str(command.stdout),
            "scratch": str(self._scratch),
        }
        with self._lock:
            self._in_flight += 1
            self._most_in_flight = max(self._most_in_flight, self._in_flight)
        try:
            reply = self._ask(self._take(kind), json.dumps(request).encode() + b"\n", command.timeout)
        finally:
            with self._lock:
                self._in_flight -= 1
        if "error" in reply:
            raise WorkError(f"could not run {command.argv[0]}: {reply['error']}")
        return CommandResult(**reply)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._starter.shutdown()
        with self._lock:
            agents, self._kinds, self._idle = list(self._kinds), {}, []
        stopping = [threading.Thread(target=agent.stop) for agent in agents]
        for thread in stopping:
            thread.start()
        for thread in stopping:
            thread.join()

    def _ask(self, agent: Agent, request: bytes, timeout: float) -> dict:
        try:
            reply = json.loads(agent.ask(request, timeout))
        except WorkError:
            with self._lock:
                ours = agent in self._kinds
                self._kinds.pop(agent, None)
            if ours:
                agent.stop()
            raise
        with self._lock:
            if not self._closed:
                self._idle.append(agent)
        return reply

    def _take(self, kind: Kind) -> Agent:
        with self._lock:
            if self._closed:
                raise WorkError("the runner was stopped")
            for agent in reversed(self._idle):
                if self._kinds[agent] == kind:
                    self._idle.remove(agent)
                    return agent
            starting = self._starter.submit(self._replace, self._least_useful(kind), kind)
        return starting.result()

    def _least_useful(self, kind: Kind) -> Agent | None:
        outdated = [agent for agent in self._idle if self._family(self._kinds[agent]) == self._family(kind)]
        crowded = len(self._idle) + self._in_flight > self._most_in_flight + SPARE_AGENTS
        if outdated:
            agent = outdated[0]
        elif crowded and self._idle:
            agent = self._idle[0]
        else:
            return None
        self._idle.remove(agent)
        del self._kinds[agent]
        return agent

    def _replace(self, old: Agent | None, kind: Kind) -> Agent:
        if old:
            old.stop()
        agent = self._start(kind)
        with self._lock:
            self._kinds[agent] = kind
        return agent
