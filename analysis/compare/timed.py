"""What replays measured across a move. It is judged as a finding about run time or output is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ...db.builds import load_builds
from ...db.finding_record import Measured
from ...db.kernel_times import KernelTimes, replayed_revisions
from ...db.kernels import load_kernels
from ...db.metrics import RunFigures
from ...db.schema import builds
from ...db.toolkits import load_toolkits
from ..findings.contexts import Contexts
from ..findings.lanes import Point
from ..findings.replayed import figures_across, replayed_points, times_by_history
from ..rules import Step, judge_step
from .queries import BuildPair


class ReplayedPair(NamedTuple):
    """One kernel in two builds."""

    builds: BuildPair
    history: str
    kernel: str
    steps: Sequence[Step]
    """One for each card and launch on which the two are known to be alike or to differ."""
    measured: Measured | None
    """The worst of those."""
    fault: str | None
    """Why the second build's cubin did not run."""
    is_in_doubt: bool
    """Whether a difference in time was seen, and not confirmed."""


def replayed_pairs(connection: Connection, pairs: Sequence[BuildPair]) -> Iterator[ReplayedPair]:
    replayed, contexts = replayed_revisions(connection), Contexts(connection)
    by_revision = defaultdict(list)
    for pair in pairs:
        if pair.before.revision_id == pair.after.revision_id and pair.after.revision_id in replayed:
            by_revision[pair.after.revision_id].append(pair)
    for revision_id, of_revision in by_revision.items():
        kernels = load_kernels(connection, replayed[revision_id])
        labels = {kernel.history: kernel.label for kernel in kernels.values()}
        stored = load_builds(connection, load_toolkits(connection), builds.c.revision_id == revision_id)
        by_key = {build.key: build for build in stored}
        for history, of_kernel in times_by_history(connection, revision_id, kernels).items():
            for pair in of_revision:
                found = [each for times in of_kernel for each in _across(times, replayed_points([times], by_key), pair)]
                context = contexts.of(pair.after.case_id, history, pair.after.arch)
                steps = [judge_step(before, after, context) for before, after in found]
                fault = next(filter(None, (_new_fault(times, pair) for times in of_kernel)), None)
                direct = (times.step(pair.before.key, pair.after.key) for times in of_kernel)
                in_doubt = any(step and step.verdict == "unconfirmed" for step in direct)
                if steps or fault or in_doubt:
                    yield ReplayedPair(pair, history, labels[history], steps, _worst(found, pair), fault, in_doubt)


def _across(times: KernelTimes, points: Sequence[Point], pair: BuildPair) -> list[tuple[RunFigures, RunFigures]]:
    """Two builds that no one replay had are set against each other through those that it did have."""
    if step := times.step(pair.before.key, pair.after.key):
        return [] if step.verdict == "unconfirmed" else [figures_across(step, times.card)]
    before, after = ({p.producer: p.figures for p in points if p.build.id == side.id} for side in pair)
    joined = [(before[lane], after[lane]) for lane in before if lane in after]
    return [(old, new) for old, new in joined if isinstance(old, RunFigures) and isinstance(new, RunFigures)]


def _new_fault(times: KernelTimes, pair: BuildPair) -> str | None:
    return None if pair.before.key in times.faults else times.faults.get(pair.after.key)


def _worst(found: Sequence[tuple[RunFigures, RunFigures]], pair: BuildPair) -> Measured | None:
    versions = pair.before.toolkit.version, pair.after.toolkit.version
    measured = [
        Measured(after.milliseconds / before.milliseconds, after.card or "", pair.after.arch, *versions)
        for before, after in found
        if before.milliseconds and after.milliseconds
    ]
    return max(measured, key=lambda each: each.ratio, default=None)
