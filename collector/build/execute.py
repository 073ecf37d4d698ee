"""Runs a plan's jobs on this machine's cores."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import replace

from ...common.errors import WorkError
from ...containers.runner import Runner
from ...db.builds import BuildResult
from ..sources.snapshot import is_whole, snapshot
from .compile import build
from .order import starting_order
from .plan import BuildJob

Finished = tuple[BuildJob, BuildResult | WorkError]
Started = Callable[[BuildJob], None]
"""Told of each job as it begins, from any thread."""

MOST_FAULTS_IN_A_ROW = 8
"""After these, it is the machine that is broken."""


class Abandoned(WorkError):
    """No more jobs can be run. Those that ended before it stand."""


def execute(
    jobs: Sequence[BuildJob], runner: Runner, workers: int, started: Started
) -> Generator[Finished, None, None]:
    """Yields each job as it ends. Closing the iterator drops those not begun; closing the runner stops the rest."""
    faults_in_a_row = 0
    with closing(_in_threads(jobs, runner, workers, started)) as finished:
        for job, result in finished:
            yield job, result
            faults_in_a_row = faults_in_a_row + 1 if isinstance(result, WorkError) else 0
            if faults_in_a_row == MOST_FAULTS_IN_A_ROW:
                return


def _in_threads(
    jobs: Sequence[BuildJob], runner: Runner, workers: int, started: Started
) -> Generator[Finished, None, None]:
    def run(job: BuildJob) -> Finished:
        started(job)
        return run_job(job, runner)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="build")
    together = [job for job in jobs if not job.alone]
    order = starting_order([job.expected_seconds for job in together], workers)
    try:
        for future in as_completed(pool.submit(run, together[index]) for index in order):
            yield future.result()
        for job in jobs:
            if job.alone:
                yield run(job)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_job(job: BuildJob, runner: Runner) -> Finished:
    try:
        result = _build_from_whole_copy(job, runner)
    except WorkError as error:
        return job, error
    except OSError as error:
        return job, WorkError(str(error))
    return job, replace(result, provisional=bool(result.stopped_by) and not job.alone)


def _build_from_whole_copy(job: BuildJob, runner: Runner) -> BuildResult:
    recipe, content_of = job.revision.recipe, job.revision.contents.__getitem__
    sources = snapshot(recipe, content_of)
    result = build(runner, recipe, sources, job.toolkit, job.slot.arch, job.timeout, known_texts=job.known_texts).result
    if not is_whole(recipe, content_of, sources):
        raise WorkError(f"something changed the copy of the sources in {sources} while it was being compiled")
    return result
