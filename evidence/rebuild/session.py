"""What every step of an investigation works with: the regression, a runner, and both sides built again."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

from ...collector.build.compile import Compiled
from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import Toolkit
from ...collector.toolkits.contents import DownloadProgress
from ...common.machine import usable_cores
from ...config.runners import RunnerChoice
from ...containers.runner import Runner
from ...db.database import Database
from ...db.findings import load_finding
from .observation import Observation
from .regression import Regression, load_regression
from .stored_build import BuildInputs, rebuild, same_toolkit


@dataclass(frozen=True)
class Trial:
    toolkit: Toolkit
    compiled: Compiled
    observation: Observation

    @property
    def toolkit_as_run(self) -> Toolkit:
        """With the newer gcc, if the build needed one."""
        return self.compiled.toolkit or self.toolkit


@dataclass
class _Side:
    lock: Lock = field(default_factory=Lock)
    trial: Trial | None = None


@dataclass(frozen=True)
class RebuildSession:
    regression: Regression
    runner: Runner
    workers: int
    """How many compiles a step may run at once."""
    timeout: float = 600
    notice: Callable[[str], None] = lambda text: None
    downloading: DownloadProgress | None = None
    goal: Observation | None = None
    """Figures to reach, where no build is good. They then stand in for those of the good build."""
    _good: _Side = field(default_factory=_Side, init=False, repr=False, compare=False)
    _bad: _Side = field(default_factory=_Side, init=False, repr=False, compare=False)

    @property
    def good(self) -> Trial:
        """Built once, however many threads ask."""
        if self.goal:
            return replace(self.bad, observation=self.goal)
        return self._again(self._good, self.regression.good)

    @property
    def bad(self) -> Trial:
        return self._again(self._bad, self.regression.bad)

    def sides(self) -> tuple[Trial, Trial]:
        """`good` and `bad`, built side by side."""
        with self.threads() as threads:
            good, bad = threads.submit(lambda: self.good), threads.submit(lambda: self.bad)
            return good.result(), bad.result()

    def trial(self, toolkit: Toolkit, extra_flags: Sequence[str] = (), sources: Path | None = None) -> Trial:
        """The finding's revision and arch under any toolkit. `sources` is an edited copy of its files."""
        stored = self.regression.bad
        compiled = rebuild(self.runner, stored, toolkit, extra_flags, sources=sources, timeout=self.timeout)
        return Trial(toolkit, compiled, self.regression.observe(compiled.result))

    def was_cut_short(self, compiled: Compiled) -> bool:
        """Whether a limit of time or memory stopped it, other than one that the finding is about."""
        return compiled.result.stopped_by not in (None, self.bad.compiled.result.stopped_by)

    @contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        """An interrupt does not wait for the compiles in flight, which closing the runner stops."""
        pool = ThreadPoolExecutor(self.workers, thread_name_prefix="investigate")
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _again(self, side: _Side, stored: BuildInputs) -> Trial:
        with side.lock:
            side.trial = side.trial or self.trial(same_toolkit(stored, self.downloading))
            return side.trial


@contextmanager
def open_session(
    database: Database,
    finding: str,
    *,
    arch: str | None = None,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> Iterator[RebuildSession]:
    """Compiles nothing yet. Raises WorkError if the figures were imported, or a side's toolkit cannot be had."""
    with database.read() as connection:
        regression = load_regression(connection, load_finding(connection, finding), arch)
    toolkits = [same_toolkit(side, progress.downloading) for side in (regression.good, regression.bad)]
    # Sides that are images need no base image, but the other toolkits that the steps try do.
    named = [toolkit for toolkit in toolkits if not toolkit.image]
    with closing(configured_runner(progress, named, config=config, choice=runner)) as opened:
        workers = jobs or usable_cores()
        yield RebuildSession(regression, opened, workers, regression.time_limit, progress.notice, progress.downloading)
