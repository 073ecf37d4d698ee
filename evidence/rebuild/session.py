"""What every step of an investigation works with: the problem, a runner, and both sides built again."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from ...collector.build.compile import Compiled
from ...collector.toolkits import Toolkit
from ...collector.toolkits.contents import Progress
from ...containers.runner import Runner
from .regression import Observation, Problem
from .stored_build import StoredBuild, rebuild, same_toolkit


@dataclass(frozen=True)
class Trial:
    toolkit: Toolkit
    compiled: Compiled
    observation: Observation


@dataclass
class _Side:
    lock: Lock = field(default_factory=Lock)
    trial: Trial | None = None


@dataclass(frozen=True)
class Bench:
    problem: Problem
    runner: Runner
    workers: int
    """How many compiles a step may run at once."""
    timeout: float = 600
    notice: Callable[[str], None] = lambda text: None
    downloading: Progress | None = None
    _good: _Side = field(default_factory=_Side, init=False, repr=False, compare=False)
    _bad: _Side = field(default_factory=_Side, init=False, repr=False, compare=False)

    @property
    def good(self) -> Trial:
        """Built once, however many threads ask."""
        return self._again(self._good, self.problem.good)

    @property
    def bad(self) -> Trial:
        return self._again(self._bad, self.problem.bad)

    def sides(self) -> tuple[Trial, Trial]:
        """`good` and `bad`, built side by side."""
        with self.threads() as threads:
            good, bad = threads.submit(lambda: self.good), threads.submit(lambda: self.bad)
            return good.result(), bad.result()

    def trial(self, toolkit: Toolkit, extra_flags: Sequence[str] = (), sources: Path | None = None) -> Trial:
        """The finding's revision and arch under any toolkit. `sources` is an edited copy of its files."""
        stored = self.problem.bad
        compiled = rebuild(self.runner, stored, toolkit, extra_flags, sources=sources, timeout=self.timeout)
        return Trial(toolkit, compiled, self.problem.observe(compiled.result))

    def was_cut_short(self, compiled: Compiled) -> bool:
        """By a limit of time or memory, which depends on load, unless that limit is what the finding is about."""
        return compiled.result.stopped_by not in (None, self.bad.compiled.result.stopped_by)

    @contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        """An interrupt does not wait for the compiles in flight, which closing the runner stops."""
        pool = ThreadPoolExecutor(self.workers, thread_name_prefix="investigate")
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _again(self, side: _Side, stored: StoredBuild) -> Trial:
        with side.lock:
            side.trial = side.trial or self.trial(same_toolkit(stored, self.downloading))
            return side.trial
