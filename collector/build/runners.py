"""Chooses where compilers run: in containers, or on this machine."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, get_args

from ...common.errors import WorkError, unknown
from ...config.runners import RunnerChoice
from ...containers.host import HostRunner
from ...containers.runner import Command, CommandResult, Runner
from ...containers.scratch import Scratch
from ..toolkits import Toolkit
from ..toolkits.proof import confirm

if TYPE_CHECKING:
    from ...containers.docker_runner import DockerRunner
    from ...containers.engine import Engine


def open_runner(
    choice: RunnerChoice = "auto",
    base_image: str | None = None,
    notify: Callable[[str], None] = lambda text: None,
    *,
    toolkits: Sequence[Toolkit] = (),
    memory_gb: float | None = None,
) -> Runner:
    """The caller closes it. `auto` tells `notify` which it took and why; `docker` raises WorkError, and never the host.

    Pass the `toolkits` if they are known: images need no base image, and a toolkit given by path is tried first.
    """
    if choice not in get_args(RunnerChoice):
        raise unknown("runner", choice, get_args(RunnerChoice))
    if choice == "host":
        return HostRunner()
    runner = _ChosenRunner(notify, int(memory_gb * 1e9) if memory_gb else None)
    try:
        try:
            runner.use_containers(base_image, toolkits)
        except WorkError as error:
            if choice == "docker":
                raise WorkError(f"cannot compile in containers: {error}") from error
            runner.use_host()
            notify(f"Compiling on this machine, not in containers: {error}")
    except BaseException:
        runner.close()
        raise
    return runner


def require_engine() -> None:
    """Raises WorkError if none answers, which is better known before a long download than after it."""
    from ...containers.engine import Engine

    Engine().close()


class _ChosenRunner:
    """Even where the host was chosen, a toolkit that is an image runs in its image."""

    def __init__(self, notify: Callable[[str], None], memory: int | None) -> None:
        self.name = "docker"
        self._notify, self._memory = notify, memory
        self._opened = ExitStack()
        self._scratch = Scratch()
        self._opened.callback(self._scratch.remove)
        self.scratch = self._scratch.path
        self._lock = threading.Lock()
        self._closed = False
        self._host: HostRunner | None = None
        self._docker: DockerRunner | None = None

    def use_containers(self, base_image: str | None, toolkits: Sequence[Toolkit]) -> None:
        from ...containers.engine import Engine

        engine = self._opened.enter_context(closing(Engine()))
        if toolkits and all(toolkit.image for toolkit in toolkits):
            base, named = None, "each toolkit's image"
        else:
            base = (engine.image(base_image, self._notify) if base_image else engine.base_image(self._notify)).id
            named = f"image {base_image or 'ptxwatch-base'}"
        docker = self._connect(engine, base)
        docker.check(None if base else toolkits[0].image)
        for toolkit in toolkits:
            if toolkit.source == "path":
                try:
                    confirm(docker, toolkit)
                except WorkError as error:
                    raise WorkError(f"{toolkit.program} needs more of this machine than its folder: {error}") from error
        self._notify(f"Compiling in containers of {named}, as an engine answers at {engine.address}")
        if docker.missing_limits:
            self._notify(f"This engine cannot limit a container's {' or '.join(docker.missing_limits)}")

    def use_host(self) -> None:
        self.name = "host"
        self._host = self._opened.enter_context(closing(HostRunner(self._scratch)))

    def run(self, command: Command) -> CommandResult:
        if self._host and not command.image:
            return self._host.run(command)
        with self._lock:
            if self._closed:
                raise WorkError("the runner was stopped")
            if self._docker is None:
                from ...containers.engine import Engine

                self._docker = self._connect(self._opened.enter_context(closing(Engine())), None)
        return self._docker.run(command)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._opened.close()

    def _connect(self, engine: "Engine", base_image: str | None) -> "DockerRunner":
        from ..toolkits.contained import docker_runner

        self._docker = self._opened.enter_context(
            closing(docker_runner(engine, self._scratch, base_image, self._notify, self._memory))
        )
        return self._docker
