"""Chooses where compilers run: in containers, or on this machine. Docker's SDK is imported only when it is needed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from ...common.errors import WorkError, unknown
from ...config.runners import RunnerChoice
from ...containers.host import HostRunner
from ...containers.runner import Command, CommandResult, Runner
from ...containers.scratch import Scratch
from ..compilers import Toolkit
from ..toolkits.proof import confirm


@dataclass(frozen=True)
class RunnerOptions:
    base_image: str | None
    notify: Callable[[str], None]
    toolkits: Sequence[Toolkit]
    memory: int | None
    """Bytes for each container."""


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
    if choice not in RUNNERS:
        raise unknown("runner", choice, RUNNERS)
    memory = int(memory_gb * 1e9) if memory_gb else None
    return RUNNERS[choice](RunnerOptions(base_image, notify, toolkits, memory))


def require_engine() -> None:
    """Raises WorkError if none answers, which is better known before a long download than after it."""
    from ...containers.engine import Engine

    Engine().close()


def _containers_or_host(options: RunnerOptions) -> Runner:
    try:
        return _ContainerRunner(options)
    except WorkError as error:
        options.notify(f"Compiling on this machine, not in containers: {error}")
    return _HostRunnerWithImages(options)


def _containers_only(options: RunnerOptions) -> Runner:
    try:
        return _ContainerRunner(options)
    except WorkError as error:
        raise WorkError(f"cannot compile in containers: {error}") from error


RUNNERS: Mapping[RunnerChoice, Callable[[RunnerOptions], Runner]] = {
    "auto": _containers_or_host,
    "host": lambda options: HostRunner(),
    "docker": _containers_only,
}


class _ContainerRunner:
    """A Docker runner that has been checked, and that owns its engine and its scratch folder."""

    name = "docker"

    def __init__(self, options: RunnerOptions) -> None:
        from ...containers.engine import Engine
        from ..toolkits.contained import docker_runner

        notify, toolkits = options.notify, options.toolkits
        with ExitStack() as opened:
            engine = opened.enter_context(closing(Engine()))
            if toolkits and all(toolkit.image for toolkit in toolkits):
                base, named = None, "each toolkit's image"
            elif options.base_image:
                base, named = engine.image(options.base_image, notify).id, f"image {options.base_image}"
            else:
                base, named = engine.base_image(notify).id, "image ptxwatch-base"
            scratch = Scratch()
            opened.callback(scratch.remove)
            docker = opened.enter_context(closing(docker_runner(engine, scratch, base, notify, options.memory)))
            docker.check(None if base else toolkits[0].image)
            _confirm_those_by_path(docker, toolkits)
            notify(f"Compiling in containers of {named}, as an engine answers at {engine.address}")
            if docker.missing_limits:
                notify(f"This engine cannot limit a container's {' or '.join(docker.missing_limits)}")
            self.scratch, self._docker, self._opened = scratch.path, docker, opened.pop_all()

    def run(self, command: Command) -> CommandResult:
        return self._docker.run(command)

    def close(self) -> None:
        self._opened.close()


def _confirm_those_by_path(runner: Runner, toolkits: Sequence[Toolkit]) -> None:
    for toolkit in toolkits:
        if toolkit.source == "path":
            try:
                confirm(runner, toolkit)
            except WorkError as error:
                raise WorkError(f"{toolkit.program} needs more of this machine than its folder: {error}") from error


class _HostRunnerWithImages:
    """Runs commands on this machine, but a toolkit that is an image in its image."""

    name = "host"

    def __init__(self, options: RunnerOptions) -> None:
        self._options, self._scratch, self._opened = options, Scratch(), ExitStack()
        self._host = self._opened.enter_context(closing(HostRunner(self._scratch)))
        self.scratch = self._scratch.path
        self._lock = threading.Lock()
        self._closed = False
        self._docker: Runner | None = None

    def run(self, command: Command) -> CommandResult:
        runner = self._for_images() if command.image else self._host
        return runner.run(command)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._opened.close()

    def _for_images(self) -> Runner:
        from ...containers.engine import Engine
        from ..toolkits.contained import docker_runner

        with self._lock:
            if self._closed:
                raise WorkError("the runner was stopped")
            if self._docker is None:
                engine = self._opened.enter_context(closing(Engine()))
                docker = docker_runner(engine, self._scratch, None, self._options.notify, self._options.memory)
                self._docker = self._opened.enter_context(closing(docker))
            return self._docker
