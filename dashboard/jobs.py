"""Investigations and exports in the background, one at a time."""

import logging
import queue
import secrets
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..collector.build.progress import Progress
from ..common.errors import InputError, PtxwatchError
from ..config.runners import RunnerChoice
from ..containers.scratch import Scratch
from ..db.database import Database
from ..db.lines import LineReport

Task = Literal["investigate", "export", "export-ptx"]

MOST_WAITING = 20
MOST_KEPT = 50


@dataclass(eq=False)
class Job(Progress):
    task: Task | Literal["lines"]
    finding: str
    """For `lines`, BUILD:HISTORY."""
    arch: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["waiting", "running", "done", "incomplete", "failed"] = "waiting"
    steps: list[str] = field(default_factory=list)
    download: tuple[str, int, int] | None = None
    """The toolkit that is being fetched, with bytes done and in all."""
    messages: list[str] = field(default_factory=list)
    """Why it failed, or what to know about its result."""
    bundle: Path | None = None
    lines: LineReport | None = None

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def filename(self) -> str:
        return f"ptxwatch-{self.finding}-{self.arch}{'-ptx' if self.task == 'export-ptx' else ''}.zip"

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

    def submit(self, task: Task | Literal["lines"], finding: str, arch: str) -> Job:
        """Asking again for a job that has not ended gives that job."""
        with self._lock:
            active = [job for job in self._jobs if job.active]
            if same := [job for job in active if (job.task, job.finding, job.arch) == (task, finding, arch)]:
                return same[0]
            if len(active) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} jobs are waiting already. Try again when some have ended.")
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, daemon=True)
                self._worker.start()
            for old in self._jobs[:-MOST_KEPT]:
                if old.bundle:
                    old.bundle.unlink(missing_ok=True)
            job = Job(task, finding, arch)
            self._jobs = [*self._jobs[-MOST_KEPT:], job]
            self._queue.put(job)
            return job

    def get(self, id_: str) -> Job | None:
        return next((job for job in self._jobs if job.id == id_), None)

    def of(self, finding: str, arch: str) -> list[Job]:
        """The latest of each task."""
        return list({job.task: job for job in self._jobs if (job.finding, job.arch) == (finding, arch)}.values())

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
                logging.getLogger(__name__).exception("%s %s failed", job.task, job.finding)
                job.messages, job.state = [f"a fault in ptxwatch: {error!r}"], "failed"

    def _run(self, job: Job) -> bool:
        """Whether it was done in full."""
        # These load the toolkit installer and the container client, which browsing does not need.
        from ..evidence.bundle.export import export
        from ..evidence.investigate.steps import investigate
        from ..evidence.lines.stored import kernel_lines

        how: dict[str, Any] = {**self._where, "progress": job}
        if job.task == "lines":
            build, _, history = job.finding.partition(":")
            job.lines = kernel_lines(self._database, int(build), history, **how)
        elif job.task == "investigate":
            result = investigate(self._database, job.finding, arch=job.arch, **how)
            job.messages = [f"Not done in full, {step}: {why}" for step, why in result.problems.items()]
            return not result.problems
        else:
            # Bundles hold the user's source. If the server is killed outright, the next run sweeps them away.
            self._bundles = self._bundles or Scratch()
            path, no_source = self._bundles.path / f"{job.id}.zip", job.task == "export-ptx"
            done = export(self._database, job.finding, path, arch=job.arch, no_source=no_source, **how)
            holds = f"It holds these sources: {', '.join(done.sources)}." if done.sources else "It holds no source."
            job.messages, job.bundle = [holds, *done.notes], done.path
        return True
