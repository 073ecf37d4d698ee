"""Where a run's jobs are compiled: on this machine's cores, or on a cluster."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from ...collector.build.execute import Started, execute
from ...collector.build.growth import Execute
from ...collector.build.pace import Pace
from ...collector.build.plan import BuildPlan
from ...collector.build.progress import Progress
from ...collector.build.runners import open_runner
from ...collector.cluster.address import Scheduler
from ...collector.toolkits import Toolkit
from ...common.machine import usable_cores
from .request import PreparedRun


class Executor(NamedTuple):
    runner: str
    execute: Execute


def open_executor(
    prepared: PreparedRun, toolkits: Sequence[Toolkit], progress: Progress, started: Started, opened: ExitStack
) -> Executor:
    """`toolkits` are as for `open_runner`."""
    if prepared.scheduler:
        return _on_cluster(prepared, prepared.scheduler, progress, started, opened)
    runner = open_runner(
        prepared.runner, prepared.base_image, progress.notice, toolkits=toolkits, memory_gb=prepared.container_memory_gb
    )
    opened.callback(runner.close)
    return Executor(runner.name, partial(execute, runner=runner, workers=workers_of(prepared), started=started))


@contextmanager
def executing(plan: BuildPlan, prepared: PreparedRun, progress: Progress) -> Generator[Execute, None, None]:
    """For a few more jobs, after the matrix is built."""
    pace = Pace(progress)
    pace.add(plan.jobs)
    with ExitStack() as opened:
        executor = open_executor(prepared, plan.busy_toolkits, progress, pace.started, opened)
        yield lambda jobs: pace.watched(executor.execute(jobs))


def workers_of(prepared: PreparedRun) -> int:
    """On this machine."""
    return prepared.request.jobs or usable_cores()


def _on_cluster(
    prepared: PreparedRun, scheduler: Scheduler, progress: Progress, started: Started, opened: ExitStack
) -> Executor:
    from ...collector.cluster.dispatch import Dispatcher
    from ...collector.cluster.link import Link
    from ...collector.cluster.session import RunnerSettings

    settings = RunnerSettings(prepared.runner, prepared.base_image, prepared.container_memory_gb)
    link = Link(scheduler, progress.notice)
    dispatcher = Dispatcher(link, settings, progress.notice, prepared.request.jobs, prepared.worker_wait)
    opened.callback(dispatcher.close)
    return Executor("cluster", partial(dispatcher.execute, started=started))
