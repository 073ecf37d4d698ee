"""Investigations, exports and compiles for a kernel's page, in the background, one at a time."""

import logging
import queue
import secrets
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ..analysis.kernels.kernel_builds import builds_by_id
from ..collector.build.progress import Progress
from ..common.errors import InputError, PtxwatchError
from ..config.runners import RunnerChoice
from ..containers.scratch import Scratch
from ..db.database import Database
from ..db.lines import LineReport
from ..evidence.bundle.export import export
from ..evidence.diff.two_builds import KernelDiff, diff_builds
from ..evidence.investigate.steps import investigate
from ..evidence.lines.stored import kernel_lines

FindingAction = Literal["investigate", "export", "export-ptx"]

MOST_WAITING = 20
MOST_KEPT = 50


class FindingTask(BaseModel, frozen=True, extra="forbid"):
    task: FindingAction
    finding: str
    arch: str | None = None

    @property
    def filename(self) -> str:
        return f"ptxwatch-{self.finding}-{self.arch}{'-ptx' if self.task == 'export-ptx' else ''}.zip"


class KernelTask(BaseModel, frozen=True, extra="forbid"):
    task: Literal["lines", "diff"]
    history: str
    build: int
    against: int | None = None
    """The first side of a diff."""

    @property
    def builds(self) -> list[int]:
        return [self.against or self.build, self.build] if self.task == "diff" else [self.build]


Task = FindingTask | KernelTask


@dataclass(eq=False)
class Job(Progress):
    task: Task
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["waiting", "running", "done", "incomplete", "failed"] = "waiting"
    steps: list[str] = field(default_factory=list)
    download: tuple[str, int, int] | None = None
    """The toolkit that is being fetched, with bytes done and in all."""
    messages: list[str] = field(default_factory=list)
    """Why it failed, or what to know about its result."""
    bundle: Path | None = None
    result: LineReport | KernelDiff | None = None

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def notice(self, text: str) -> None:
        self.download = None
        self.steps.append(text)

    def downloading(self, label: str, done: int, total: int) -> None:
        self.download = (label, done, total) if done < total else None


class Jobs:
    def __init__(self, database: Database, runner: RunnerChoice | None = None, config: Path | None = None) -> None:
        self._database = database
        self._where: dict[str, Any] = {"runner": runner, "config": config}
        self._jobs: list[Job] = []
        self._lock = threading.Lock()
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._worker: threading.Thread | None = None
        self._bundles: Scratch | None = None

    def submit(self, task: Task) -> Job:
        """Asking again for a job that has not ended gives that job."""
        with self._lock:
            active = [job for job in self._jobs if job.active]
            if same := [job for job in active if job.task == task]:
                return same[0]
            if len(active) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} jobs are waiting already. Try again when some have ended.")
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, daemon=True)
                self._worker.start()
            for old in self._jobs[:-MOST_KEPT]:
                if old.bundle:
                    old.bundle.unlink(missing_ok=True)
            job = Job(task)
            self._jobs = [*self._jobs[-MOST_KEPT:], job]
            self._queue.put(job)
            return job

    def get(self, id_: str) -> Job | None:
        return next((job for job in self._jobs if job.id == id_), None)

    def latest(self, task: Task) -> Job | None:
        return next((job for job in reversed(self._jobs) if job.task == task), None)

    def stamp(self) -> int:
        """Changes whenever a job has something new to show."""
        return hash(tuple((job.id, job.state, len(job.steps), job.download) for job in self._jobs))

    def close(self) -> None:
        self._queue.put(None)
        if self._bundles:
            self._bundles.remove()

    def _work(self) -> None:
        while job := self._queue.get():
            job.state = "running"
            try:
                job.state = "done" if self._run(job) else "incomplete"
            except (PtxwatchError, OSError) as error:
                job.messages, job.state = [str(error)], "failed"
            except Exception as error:
                logging.getLogger(__name__).exception("%s failed", job.task)
                job.messages, job.state = [f"a fault in ptxwatch: {error!r}"], "failed"

    def _run(self, job: Job) -> bool:
        """Whether it was done in full."""
        how: dict[str, Any] = {**self._where, "progress": job}
        if isinstance(job.task, KernelTask):
            return self._compile_kernel(job, job.task, how)
        if job.task.task == "investigate":
            return self._investigate(job, job.task, how)
        return self._export(job, job.task, how)

    def _compile_kernel(self, job: Job, task: KernelTask, how: dict[str, Any]) -> bool:
        if task.task == "lines":
            job.result = kernel_lines(self._database, task.build, task.history, **how)
            return True
        with self._database.read() as connection:
            before, after = builds_by_id(connection, task.history, task.builds)
        job.result = diff = diff_builds(self._database, before, after, **how)
        job.messages = [diff.problem] if diff.problem else []
        return not diff.problem

    def _investigate(self, job: Job, task: FindingTask, how: dict[str, Any]) -> bool:
        result = investigate(self._database, task.finding, arch=task.arch, **how)
        job.messages = [f"Not done in full, {step}: {why}" for step, why in result.problems.items()]
        if result.missed_toolkits:
            job.messages.append("The list of toolkits could not be read, so only those at hand were tried.")
        return not job.messages

    def _export(self, job: Job, task: FindingTask, how: dict[str, Any]) -> bool:
        # Bundles hold the user's source. If the server is killed outright, the next run sweeps them away.
        self._bundles = self._bundles or Scratch()
        path, no_source = self._bundles.path / f"{job.id}.zip", task.task == "export-ptx"
        done = export(self._database, task.finding, path, arch=task.arch, no_source=no_source, **how)
        holds = f"It holds these sources: {', '.join(done.sources)}." if done.sources else "It holds no source."
        job.messages, job.bundle = [holds, *done.notes], done.path
        return True
