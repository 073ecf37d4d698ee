"""One run's toolkits, sources and runners on one worker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import WorkError
from ...config.runners import RunnerChoice
from ...containers.runner import Runner
from ...db.builds import BuildResult, Slot
from ...db.recipe import Recipe
from ...db.records import ToolkitRecord
from ...db.same_text import KnownTexts
from ..build.execute import BuildJob, run_job
from ..build.runners import open_runner
from ..sources.revision import Revision
from ..sources.snapshot import snapshot
from ..toolkits import Toolkit, image, local, obtain
from ..toolkits.exact import published, require_same
from .worker_fingerprint import file_digest, library_versions

_WHOSE = "the coordinator has"


class Unlike(WorkError):
    """The worker is sound, but lacks something that this job needs."""


class Ended(WorkError):
    """The session is over, as when the worker is stopping or was restarted."""


@dataclass(frozen=True)
class RunnerSettings:
    choice: RunnerChoice = "auto"
    base_image: str | None = None
    memory_gb: float | None = None


class _Floor:
    """Lets in many builds, or one that must be alone, across all the runs that share this worker."""

    def __init__(self) -> None:
        self._door, self._changed, self._inside = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def entered(self, alone: bool) -> Iterator[None]:
        with self._door:
            if alone:
                with self._changed:
                    self._changed.wait_for(lambda: not self._inside)
                yield
                return
            with self._changed:
                self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()


_floor = _Floor()


class Session:
    def __init__(self, settings: RunnerSettings) -> None:
        self.closed = threading.Event()
        self._settings = settings
        self._lock = threading.Lock()
        self._runners: dict[object, Runner] = {}
        self._toolkits: dict[int, tuple[Toolkit, Runner]] = {}
        self._recipes: dict[str, tuple[Revision, dict[Path, str]]] = {}

    def equip(self, toolkit_id: int, record: ToolkitRecord, program: Path) -> list[str]:
        """Gets exactly the coordinator's toolkit, and a runner for it. Returns what the runner had to say."""
        toolkit = self._obtain(record, program)
        # A runner is chosen for its toolkits: an image needs no base image, and a path may not work in a container.
        kind = toolkit.program if toolkit.source == "path" else bool(toolkit.image)
        notices: list[str] = []
        with self._lock:
            self._require_open()
            if kind not in self._runners:
                how = self._settings
                self._runners[kind] = open_runner(
                    how.choice, how.base_image, notices.append, toolkits=[toolkit], memory_gb=how.memory_gb
                )
            self._toolkits[toolkit_id] = toolkit, self._runners[kind]
        return notices

    def receive(self, recipe: Recipe, contents: dict[str, bytes], outside: dict[Path, str]) -> None:
        _require_files(outside)
        snapshot(recipe, contents.__getitem__)
        self._recipes[recipe.hash] = Revision(recipe, contents), outside

    def build(
        self, slot: Slot, revision: str, timeout: float, alone: bool, libraries: list[str], known_texts: KnownTexts
    ) -> BuildResult:
        if slot.toolkit_id not in self._toolkits or revision not in self._recipes:
            raise Ended("the worker was restarted")
        (toolkit, runner), (frozen, outside) = self._toolkits[slot.toolkit_id], self._recipes[revision]
        recipe = frozen.recipe
        try:
            here = library_versions(toolkit, recipe)
        except WorkError as error:
            raise Unlike(str(error)) from error
        if here != libraries:
            names = ", ".join(recipe.libraries)
            raise Unlike(f"{_WHOSE} {', '.join(libraries)} of {names}, and this machine has {', '.join(here)}")
        _require_files(outside)
        with _floor.entered(alone):
            _, result = run_job(BuildJob(slot, frozen, toolkit, timeout, alone, known_texts=known_texts), runner)
        # A compiler that we killed looks like one that crashed.
        self._require_open()
        _require_files(outside)
        if isinstance(result, WorkError):
            raise result
        return result

    def close(self) -> None:
        self.closed.set()
        with self._lock:
            while self._runners:
                self._runners.popitem()[1].close()

    def _obtain(self, record: ToolkitRecord, program: Path) -> Toolkit:
        def stop_if_closed(*_: object) -> None:
            self._require_open()

        if record.source == "path":
            toolkit = obtain(local.wanted_at(str(program)), stop_if_closed)
        elif record.source == "image":
            toolkit = obtain(image.wanted_in(image.PREFIX + record.parts["image"]))
        else:
            toolkit = published(record, stop_if_closed)
        return require_same(toolkit, record, _WHOSE)

    def _require_open(self) -> None:
        if self.closed.is_set():
            raise Ended("the worker is stopping")


def _require_files(digests: dict[Path, str]) -> None:
    for path, expected in digests.items():
        if (found := file_digest(path)) != expected:
            raise Unlike(
                f"{path} is named by a macro with its absolute path, and is {'different' if found else 'missing'} here"
            )
