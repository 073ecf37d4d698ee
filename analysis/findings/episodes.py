"""Follows one series over toolkits on one arch, and finds where it went bad and where it recovered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from ...common.compilers import NVCC, NVRTC
from ...db.metrics import KernelFigures
from ..rules import CRITICAL, NONE, Context, Figures, Severity, judge_launch, judge_step
from .lanes import Lane, Point, version_of


class Difference(NamedTuple):
    """How later figures stand to earlier ones. When improvements are traced, better and worse change places."""

    severity: Severity
    """Of the kind that is traced."""
    worse: bool
    """In any figure, of that kind or of one that bears on it."""
    better: bool


Judge = Callable[[Figures, Figures], Difference]


@lru_cache(maxsize=256)
def judge_of(kind: str, context: Context, improvement: bool = False) -> Judge:
    """It remembers its answers, as many kernels share a context and go through the same figures."""

    @lru_cache(maxsize=2**13)
    def judge(before: Figures, after: Figures) -> Difference:
        step, back = judge_step(before, after, context), judge_step(after, before, context)
        if improvement:
            return Difference(step.gain(kind), bool(back.losses), bool(step.losses))
        return Difference(step.loss(kind), bool(step.losses), bool(back.losses))

    return judge


@dataclass(slots=True)
class Episode:
    before: Point
    """What `first_bad` is bad against: `last_good`, or after a drift the best point before it."""
    last_good: Point
    first_bad: Point
    latest: Point
    """The last point that was still bad."""
    baseline: Point
    """What `latest` is worst against."""
    latest_severity: Severity
    worst_severity: Severity
    worsened: Point | None = None
    """The last step after `first_bad` that would have been a finding by itself."""
    fixed: Point | None = None
    ended: bool = False
    """Its NVRTC series stopped while it was bad, and nvcc is not. That is no fix."""

    @property
    def is_open(self) -> bool:
        return self.fixed is None and not self.ended

    @property
    def had_good_side(self) -> bool:
        """If not, `before` and `last_good` are only `first_bad` again."""
        return self.last_good is not self.first_bad

    def go_on(self, point: Point, baseline: Point, severity: Severity) -> None:
        self.latest, self.baseline, self.latest_severity = point, baseline, severity
        self.worst_severity = max(self.worst_severity, severity)


def trace(lanes: Sequence[Lane], judge: Judge, floor: Severity) -> list[Episode]:
    """The episodes of at least `floor`."""
    if len(lanes) == 1:
        return _trace_lane(lanes[0].points, judge, floor)
    episodes: list[Episode] = []
    for lane in lanes:
        alike = [other for other in lanes if other.producer == lane.producer]
        stand_ins = [other for other in alike if other.compiler == NVRTC]
        if lane.compiler == NVRTC and any(other.compiler == NVCC for other in alike):
            continue  # It is traced with nvcc's.
        if lane.compiler == NVCC and stand_ins:
            for nvrtc in stand_ins:
                episodes += _trace_both(nvrtc.points, lane.points, judge, floor)
        else:
            episodes += _trace_lane(lane.points, judge, floor)
    return episodes


def trace_launch(lanes: Sequence[Lane], context: Context) -> list[Episode]:
    """Where a kernel cannot launch from its first toolkit on. A step that loses the launch has its own kind."""

    def refused(point: Point) -> bool:
        return isinstance(point.figures, KernelFigures) and judge_launch(point.figures, context) is not None

    if not any(refused(lane.points[0]) for lane in lanes):
        return []
    lost_in_a_step = any(not refused(lane.points[0]) and refused(lane.points[-1]) for lane in lanes)
    has_nvcc = any(lane.compiler == NVCC for lane in lanes)
    episodes = []
    for lane in lanes:
        bad = list(takewhile(refused, lane.points))
        if not bad or lost_in_a_step:
            continue
        first, later = bad[0], lane.points[len(bad) :]
        episode = Episode(first, first, first, bad[-1], first, CRITICAL, CRITICAL, fixed=next(iter(later), None))
        episode.ended = not later and lane.compiler == NVRTC and has_nvcc
        episodes.append(episode)
    return episodes


def _trace_both(nvrtc: Sequence[Point], nvcc: Sequence[Point], judge: Judge, floor: Severity) -> list[Episode]:
    """NVRTC tells the history up to the first nvcc, which takes over an open episode if it is bad too."""
    early = [point for point in nvrtc if version_of(point) <= version_of(nvcc[0])]
    episodes = _trace_lane(early, judge, floor)
    carried = None
    if episodes and (last := episodes[-1]).is_open:
        severity = judge(last.baseline.figures, nvcc[0].figures).severity
        if severity >= floor:
            last.go_on(nvcc[0], last.baseline, severity)
            carried = last
        else:
            last.ended = True
    episodes += _trace_lane(nvcc, judge, floor, carried)
    # Later releases that could only be had as NVRTC form a series of their own.
    for episode in _trace_lane([*early[-1:], *nvrtc[len(early) :]], judge, floor):
        episode.ended = episode.is_open and version_of(episode.latest) <= version_of(nvcc[-1])
        episodes.append(episode)
    return episodes


def _trace_lane(
    points: Sequence[Point], judge: Judge, floor: Severity, episode: Episode | None = None
) -> list[Episode]:
    """Each point is judged against the best earlier ones, so that small steps add up. `episode` is an open one."""
    if not points:
        return []
    begun: list[Episode] = []
    previous, *later = points
    best = [previous]
    for point in later:
        if point.figures == previous.figures:
            if episode:
                episode.latest = point
            previous = point
            continue
        step = judge(previous.figures, point.figures).severity
        severity, baseline, best = _against_the_best(best, point, judge)
        if step > severity:
            severity, baseline = step, previous
        if episode and episode.baseline is not baseline:
            # It may be from NVRTC, and so not among this lane's best.
            lasting = judge(episode.baseline.figures, point.figures).severity
            if lasting >= severity:
                severity, baseline = lasting, episode.baseline

        if severity < floor:
            if episode:
                episode.fixed = point
            episode = None
        elif episode:
            episode.go_on(point, baseline, severity)
            if step >= floor:
                episode.worsened = point
        else:
            before = previous if step == severity else baseline
            episode = Episode(before, previous, point, point, baseline, severity, severity)
            begun.append(episode)
        previous = point
    return begun


def _against_the_best(best: list[Point], point: Point, judge: Judge) -> tuple[Severity, Point, list[Point]]:
    """The worst severity of `point`, what it has that against, and the best points from now on.

    The best are those that no other equals or beats in every figure. There are several after a trade.
    """
    worst, baseline, still_best, beaten = NONE, point, [], False
    for earlier in best:
        severity, worse, better = judge(earlier.figures, point.figures)
        if severity > worst:
            worst, baseline = severity, earlier
        if worse:
            still_best.append(earlier)
            beaten = beaten or not better
    if not beaten:
        still_best.append(point)
    return worst, baseline, still_best
