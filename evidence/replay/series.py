"""One kernel's measured times over toolkits, for a plot: from replays, and from declared launches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ...common.compilers import toolkit_title
from ...common.text import counted
from ...db.finding_record import Finding
from ...db.kernel_times import card_name
from ...db.kernels import load_kernels
from ...db.timings import load_replays, load_timings
from ..timing.model import GpuRun, Spread, TimedComparison
from ..timing.report import against, shape_text
from ..timing.stored import timing_of_finding
from .model import Replay, ReplayedKernel

MOST_SERIES = 4


class TimePoint(NamedTuple):
    version: str
    compiler: str
    time: Spread | None
    remark: str | None
    """How it stands to the first point, or why it has no time."""


class TimeSeries(NamedTuple):
    """Times that were taken side by side, and so can be compared."""

    card: str
    launch: str
    time: str
    points: Sequence[TimePoint]

    @property
    def toolkits(self) -> set[tuple[str, str]]:
        return {(point.version, point.compiler) for point in self.points}


def time_series(
    connection: Connection, case: str, revision_id: int, history: str, findings: Sequence[Finding] = ()
) -> list[TimeSeries]:
    """The latest first, less those that a later one repeats, and those of builds whose figures have changed."""
    replays, runs = (
        load_replays(connection, revision_id),
        map(GpuRun.model_validate, load_timings(connection, revision_id)),
    )
    timings = (timing_of_finding(connection, finding) for finding in findings if finding.revision_id == revision_id)
    declared = [*runs, *(run for timing in timings if timing for run in timing.runs)]
    if not replays and not declared:
        return []
    members = [kernel for kernel in load_kernels(connection, case).values() if kernel.history == history]
    keys, names = {kernel.key for kernel in members}, {kernel.brief for kernel in members}
    found = [series for run in declared if not run.earlier_build for series in _declared(run, names)]
    for fields in (each for each in replays if not each["earlier_build"]):
        replay = Replay.model_validate(fields | {"kernels": [k for k in fields["kernels"] if k["key"] in keys]})
        found += [_replayed(replay, kernel) for kernel in replay.kernels if kernel.replayed]
    shown: list[TimeSeries] = []
    for series in sorted(found, key=lambda each: each.time)[::-1]:
        alike = [each for each in shown if (each.card, each.launch) == (series.card, series.launch)]
        if len(series.points) > 1 and not any(series.toolkits <= each.toolkits for each in alike):
            shown.append(series)
    return shown[:MOST_SERIES]


def _replayed(replay: Replay, kernel: ReplayedKernel) -> TimeSeries:
    first, points = kernel.replayed[0], []
    steps = {step.after: step for step in kernel.steps if step.before == first.rows[0].label}
    for index, row in enumerate(first.rows):
        compiler, version = row.toolkit.split()
        # The other rows are workarounds, crossed builds and other commits. Their labels may quote the source.
        if row.build or row.label == toolkit_title(version, compiler):
            step, time = steps.get(row.label), _mean(kernel, index)
            if time is None:
                ran = not any(launch.rows[index].error for launch in kernel.replayed)
                remark = "other outputs than the program's own" if ran else "it did not run"
            else:
                remark = step and (against(step.ratio, step.verdict) if step.is_settled else step.verdict)
            points.append(TimePoint(version, compiler, time, remark))
    launch = _launch_text(first.grid, first.block)
    if len(shapes := {(each.grid, each.block) for each in kernel.replayed}) > 1:
        launch += f", and {counted(len(shapes) - 1, 'other shape')}"
    return TimeSeries(card_name(replay.device.name), launch, replay.time, points)


def _mean(kernel: ReplayedKernel, index: int) -> Spread | None:
    """Over the program's launches, as a finding's time is."""
    if not all(launch.rows[index].batches for launch in kernel.replayed):
        return None
    times = [(launch.stands_for, launch.rows[index].batches[0]) for launch in kernel.replayed]
    count = sum(weight for weight, _ in times)
    means = {
        name: sum(weight * getattr(time, name) for weight, time in times) / count for name in ("median", "low", "high")
    }
    return Spread(**means, launches=sum(time.launches for _, time in times))


def _declared(run: GpuRun, names: set[str]) -> Iterator[TimeSeries]:
    for comparison in run.comparisons:
        if comparison.kernel in names and comparison.kind in ("sides", "toolkits"):
            launch = _launch_text(comparison.grid, comparison.block)
            yield TimeSeries(card_name(run.device.name), f"{launch}, as declared", run.time, list(_points(comparison)))


def _points(comparison: TimedComparison) -> Iterator[TimePoint]:
    for row in comparison.rows:
        compiler, version = row.toolkit.split()
        yield TimePoint(version, compiler, row.time, against(row.ratio, row.verdict) if row.time else "it did not run")


def _launch_text(grid: Sequence[int], block: Sequence[int]) -> str:
    return f"grid {shape_text(grid)}, block {shape_text(block)}"
