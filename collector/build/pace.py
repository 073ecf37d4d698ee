"""Tells how many builds are done, which are being compiled, and how long the rest will take."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from ...common.text import counted, rough_time
from .execute import Finished
from .plan import BuildJob
from .progress import Progress

_SECONDS_IF_UNKNOWN = 1
"""For each file of a case that was never built."""
_SECONDS_WORTH_A_FORECAST = 60


class Pace:
    def __init__(self, progress: Progress, seconds_to_download: Callable[[], float] = lambda: 0) -> None:
        self._progress, self._seconds_to_download = progress, seconds_to_download
        self._lock = threading.Lock()
        self._left: dict[str, float] = {}
        """The seconds that each job is expected to take, by its slot's key."""
        self._running: dict[str, tuple[BuildJob, float]] = {}
        self._done = self._to_come = self._most_at_once = 0
        self._expected_of_all = self._expected_of_done = self._taken_by_done = 0.0
        self._has_history, self._announced = True, False

    def add(self, jobs: Sequence[BuildJob], to_come: int = 0) -> None:
        """`to_come` is about how many more the toolkits that are on their way will bring."""
        with self._lock:
            added = {job.slot.key: _expected_seconds(job) for job in jobs}
            self._left |= added
            self._expected_of_all += sum(added.values())
            self._has_history &= all(job.expected_seconds for job in jobs)
            self._to_come = to_come

    def announce(self, workers: int | None) -> None:
        """`workers` is None for a cluster, whose size is not known yet. Only the first call with work says anything."""
        count = len(self._left) + self._to_come
        if self._announced or not count:
            return
        self._announced = True
        text = f"Compiling {'about ' if self._to_come else ''}{counted(count, 'build')}"
        text += " as the toolkits arrive" if self._to_come else ""
        if workers and (seconds := self._expected_of_rest() / workers) >= _SECONDS_WORTH_A_FORECAST:
            basis = "going by earlier builds" if self._has_history and self._left else "if a file takes a second"
            text += f": {rough_time(seconds)} with {workers} at a time, {basis}"
        self._progress.notice(text)
        self._progress.building(0, count)

    def started(self, job: BuildJob) -> None:
        with self._lock:
            self._running[job.slot.key] = job, time.monotonic()
            self._most_at_once = max(self._most_at_once, len(self._running))
            self._tell_work()

    def watched(self, finished: Generator[Finished, None, None]) -> Generator[Finished, None, None]:
        with closing(finished):
            for job, result in finished:
                self._ended(job)
                yield job, result
                self._progress.building(self._done, self._done + len(self._left) + self._to_come)

    def drop(self, jobs: Sequence[BuildJob]) -> None:
        with self._lock:
            self._expected_of_all -= sum(self._left.pop(job.slot.key, 0) for job in jobs)

    def _ended(self, job: BuildJob) -> None:
        with self._lock:
            _, began = self._running.pop(job.slot.key, (job, time.monotonic()))
            if (expected := self._left.pop(job.slot.key, None)) is not None:
                self._done += 1
                self._expected_of_done += expected
                self._taken_by_done += time.monotonic() - began
            self._tell_work()

    def _expected_of_rest(self) -> float:
        planned = self._done + len(self._left)
        each_to_come = self._expected_of_all / planned if planned else _SECONDS_IF_UNKNOWN
        return self._expected_of_all - self._expected_of_done + self._to_come * each_to_come

    def _tell_work(self) -> None:
        seconds = None
        if self._done or self._has_history:
            slowness = self._taken_by_done / self._expected_of_done if self._done else 1
            seconds = slowness * self._expected_of_rest() / max(self._most_at_once, 1)
            seconds = max(seconds, self._seconds_to_download())
        self._progress.working([job.title for job, _ in self._running.values()], seconds)


def _expected_seconds(job: BuildJob) -> float:
    return job.expected_seconds or _SECONDS_IF_UNKNOWN * len(job.revision.recipe.units)
