"""Turns what replays found between pairs of cubins into series, which the judge follows like any other figure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ...db.builds import StoredBuild
from ...db.kernel_times import KernelTimes, load_kernel_times
from ...db.kernels import StoredKernel
from ...db.metrics import RunFigures
from ...db.timings import TimeStep
from ..rules import Context, Step, judge_step
from ..rules.run_time import SLOWDOWN
from .lanes import Point


class _Link(NamedTuple):
    """An earlier point of a lane, and what a replay found from it to the build that is to be placed."""

    figures: RunFigures
    step: TimeStep


_Lane = dict[str, RunFigures]
"""By a build's key, oldest first."""


def judge_time_step(step: TimeStep, card: str, context: Context) -> Step:
    return judge_step(*figures_across(step, card), context)


def figures_across(step: TimeStep, card: str) -> tuple[RunFigures, RunFigures]:
    """Two cubins of one replay, as a lane of their own."""
    before = RunFigures(step.before_ms or None, False, card)
    after = RunFigures(step.before_ms * step.ratio or None, step.verdict == "other outputs", card)
    return before, after


def replayed_series(
    connection: Connection, builds: Iterable[StoredBuild], kernels: Mapping[int, StoredKernel]
) -> dict[str, dict[str, list[Point]]]:
    """By history and arch, oldest toolkit first. `builds` are all those of one revision."""
    by_key = {build.key: build for build in builds}
    revision_id = next((build.revision_id for build in by_key.values()), 0)
    by_history = times_by_history(connection, revision_id, kernels)
    series: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for history, of_kernel in by_history.items():
        for point in replayed_points(of_kernel, by_key):
            series[history][point.build.arch].append(point)
    return dict(series)


def times_by_history(
    connection: Connection, revision_id: int, kernels: Mapping[int, StoredKernel]
) -> dict[str, list[KernelTimes]]:
    found = load_kernel_times(connection, revision_id)
    histories = {kernel.key: kernel.history for kernel in kernels.values()} if found else {}
    by_history = defaultdict(list)
    for times in found:
        if times.kernel_key in histories:
            by_history[histories[times.kernel_key]].append(times)
    return by_history


def replayed_points(kernels: Sequence[KernelTimes], builds: Mapping[str, StoredBuild]) -> list[Point]:
    """Points have the same producer only if replays set them against each other."""
    lanes = [lane for times in kernels for lane in _lanes_of(times, builds)]
    points = [Point(builds[key], lane[key], str(number)) for number, lane in enumerate(lanes) for key in lane]
    return sorted(points, key=lambda point: point.build.toolkit.order)


def _lanes_of(times: KernelTimes, builds: Mapping[str, StoredBuild]) -> Iterator[_Lane]:
    order = sorted({key for pair in times.steps for key in pair}, key=lambda key: builds[key].toolkit.order)
    timed = {pair: step for pair, step in times.steps.items() if step.verdict != "other outputs"}
    yield from _follow(order, timed, lambda step: RunFigures(step.before_ms, card=times.card), _next_time)
    yield from _follow(order, times.steps, lambda _: RunFigures(other_outputs=False, card=times.card), _next_outputs)


def _follow(
    order: Sequence[str],
    steps: Mapping[tuple[str, str], TimeStep],
    first: Callable[[TimeStep], RunFigures],
    following: Callable[[Sequence[_Link]], RunFigures | None],
) -> list[_Lane]:
    """A build joins each lane that it was set against, and begins one of its own if it could join none."""
    lanes: list[_Lane] = []
    for key in order:
        for lane in lanes:
            links = [_Link(figures, steps[other, key]) for other, figures in lane.items() if (other, key) in steps]
            if links and (figures := following(links)):
                lane[key] = figures
        onward = [steps[key, later] for later in order if (key, later) in steps]
        if onward and not any(key in lane for lane in lanes):
            lanes.append({key: first(onward[-1])})
    return [lane for lane in lanes if len(lane) > 1]


def _next_time(links: Sequence[_Link]) -> RunFigures | None:
    """The fastest earlier time, by the confirmed ratio to it. So a slowdown in a lane is always a confirmed one.

    None if the build is in doubt, which must pass neither for a slowdown nor for the end of one.
    """
    fastest, previous = min(links, key=_milliseconds), links[-1]
    if not fastest.step.is_settled:
        return None
    was_slow = _milliseconds(previous) >= SLOWDOWN * _milliseconds(fastest)
    if was_slow and fastest.step.ratio < SLOWDOWN and previous.step.verdict != "faster":
        return None
    return fastest.figures._replace(milliseconds=_milliseconds(fastest) * fastest.step.ratio)


def _milliseconds(link: _Link) -> float:
    return link.figures.milliseconds or 0


def _next_outputs(links: Sequence[_Link]) -> RunFigures:
    earliest = links[0]
    if earliest.step.verdict == "other outputs":
        return earliest.figures._replace(other_outputs=True)
    return earliest.figures
