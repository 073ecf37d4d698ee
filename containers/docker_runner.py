"""Runs commands in containers: one long-lived container for each command in flight."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..common.errors import WorkError
from . import confinement
from .agent_pool import AGENT_SCRIPT, AgentPool
from .confinement import ContainerSpec
from .container_agent import ContainerAgent
from .engine import Engine
from .runner import PYTHON, Command, CommandResult
from .scratch import Scratch, is_abandoned

CACHE_LABEL = "ptxwatch.cache"
SCRATCH_LABEL = "ptxwatch.scratch"

_SECONDS_TO_CHECK = 60


class DockerRunner:
    name = "docker"

    def __init__(
        self,
        engine: Engine,
        scratch: Scratch,
        base_image: str | None,
        python: Path,
        shared: Sequence[Path],
        memory: int | None = None,
    ) -> None:
        """Every container gets the `shared` folders, which hold `python`. `memory` is in bytes, for each container.

        With no `base_image` it runs only commands that name their own. `engine` and `scratch` stay the caller's.
        """
        self.scratch = scratch.path
        self._engine, self._base_image, self._python = engine, base_image, python
        self._shared = (*shared, AGENT_SCRIPT)
        self._user, identity = confinement.identity(engine.info)
        limits, self.missing_limits = confinement.limits(engine.info, memory)
        self._settings = identity | limits
        # Jobs in containers of their own can share an engine and a cache's path, and not its folder.
        parent = self.scratch.parent
        self._cache = f"{os.getuid()}:{parent.stat().st_ino}:{parent}"
        self._lock = threading.Lock()
        self._widest: dict[object, ContainerSpec] = {}
        self._agents = AgentPool[ContainerSpec](self._start, self.scratch, lambda spec: spec.family)
        self._clear_predecessors()

    def run(self, command: Command) -> CommandResult:
        if command.argv[0] == PYTHON and not command.image and (libraries := command.env.get("LD_LIBRARY_PATH")):
            # NVRTC needs libstdc++, which a base image may lack, and which lies beside the Python.
            variables = {"LD_LIBRARY_PATH": f"{libraries}:{self._python.parents[1] / 'lib'}"}
            command = replace(command, env={**command.env, **variables})
        return self._agents.run(command, self._spec_for(command))

    def check(self, image: str | None = None) -> None:
        """Raises WorkError unless a container starts, and shares the scratch folder with this process."""
        mark = self.scratch / "seen-from-container"
        mark.unlink(missing_ok=True)
        argv = (PYTHON, "-I", "-S", "-c", f"open({mark.name!r}, 'w')")
        unseen = f"the engine at {self._engine.address} cannot see this machine's folders"
        try:
            self.run(Command(argv, self.scratch, timeout=_SECONDS_TO_CHECK, image=image))
        except WorkError as error:
            if "source path does not exist" in str(error) or "statfs" in str(error):
                raise WorkError(f"{unseen} ({error})") from error
            if f"{self._python}: no such file" in str(error) or "process caused: no such file" in str(error):
                raise WorkError(f"the image needs glibc, and this machine's kind of processor ({error})") from error
            raise
        if not mark.exists():
            raise WorkError(unseen)

    def close(self) -> None:
        self._agents.close()

    def _spec_for(self, command: Command) -> ContainerSpec:
        """A family's mounts only grow, so that a container serves every case and toolkit that came before it."""
        image = command.image or self._base_image
        if image is None:
            raise WorkError("there is no base image for a toolkit that has none of its own")
        reads = (*command.reads, command.cwd)
        if command.image:
            reads = [path for path in reads if not confinement.is_system(path)]
        needed = ContainerSpec(image, frozenset(confinement.mounts_for(reads, (*self._shared, self.scratch))))
        with self._lock:
            widest = self._widest.get(needed.family, needed)
            if not needed.folders <= widest.folders:
                widest = ContainerSpec(image, widest.folders | needed.folders)
            self._widest[needed.family] = widest
            return widest

    def _start(self, spec: ContainerSpec) -> ContainerAgent:
        mounted = ContainerSpec(spec.image, confinement.outermost((*spec.folders, *self._shared)))
        host_settings = self._engine.api.create_host_config(
            **confinement.isolation(mounted, self.scratch),
            **self._settings,
            auto_remove=True,
            init=False,
            log_config={"Type": "none"},
        )
        settings = {
            "host_config": host_settings,
            "user": self._user,
            "labels": {CACHE_LABEL: self._cache, SCRATCH_LABEL: str(self.scratch)},
            "working_dir": "/",
            "stop_signal": "SIGKILL",
            "healthcheck": {"test": ["NONE"]},
            # NVIDIA's images ask for every GPU, and Docker's client adds the user's proxies, passwords and all.
            "environment": {"NVIDIA_VISIBLE_DEVICES": "void"},
            "use_config_proxy": False,
        }
        return ContainerAgent(self._engine, spec.image, [str(self._python), "-I", "-S", str(AGENT_SCRIPT)], settings)

    def _clear_predecessors(self) -> None:
        """A killed run's containers end by themselves, unless they were paused or not yet started."""
        with self._engine.asking("the engine's containers could not be listed"):
            ours = self._engine.api.containers(all=True, filters={"label": f"{CACHE_LABEL}={self._cache}"})
        for container in ours:
            scratch = Path(container["Labels"][SCRATCH_LABEL])
            if not scratch.is_dir() or is_abandoned(scratch):
                self._engine.remove(container["Id"])
