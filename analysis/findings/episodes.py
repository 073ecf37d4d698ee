"""Follows one series over toolkits on one arch, and finds where it went bad and where it recovered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..rules import NONE, Context, Figures, Severity, judge_step
from .lanes import Lane, Point, version_of


class Judge:
    """Asks `judge_step` about one kind of loss, or of gain. It remembers, as many kernels have the same figures."""

    def __init__(self, kind: str, context: Context, improvement: bool = False) -> None:
        @lru_cache(maxsize=2**13)
        def severity(before: Figures, after: Figures) -> Severity:
            step = judge_step(before, after, context)
            return step.gain(kind) if improvement else step.loss(kind)

        @lru_cache(maxsize=2**13)
        def moved(before: Figures, after: Figures) -> bool:
            """Whether any figure went that way, of this kind or of one that bears on it."""
            step = judge_step(after, before, context) if improvement else judge_step(before, after, context)
            return bool(step.losses)

        self.severity, self.moved = severity, moved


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
    first_severity: Severity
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

    def go_on(self, point: Point, baseline: Point, severity: Severity) -> None:
        self.latest, self.baseline, self.latest_severity = point, baseline, severity
        self.worst_severity = max(self.worst_severity, severity)


def trace(lanes: Sequence[Lane], judge: Judge, floor: Severity) -> list[Episode]:
    """The episodes of at least `floor`."""
    if len(lanes) == 1:
        return _trace_lane(lanes[0].points, judge, floor)
    episodes: list[Episode] = []
    for lane in lanes:
        others = [other for other in lanes if other.producer == lane.producer and other.compiler != lane.compiler]
        if not others:
            episodes += _trace_lane(lane.points, judge, floor)
        elif lane.compiler == "nvcc":
            for nvrtc in others:
                episodes += _trace_both(nvrtc.points, lane.points, judge, floor)
    return episodes


def _trace_both(nvrtc: Sequence[Point], nvcc: Sequence[Point], judge: Judge, floor: Severity) -> list[Episode]:
    """NVRTC tells the history up to the first nvcc, which takes over an open episode if it is bad too."""
    early = [point for point in nvrtc if version_of(point) <= version_of(nvcc[0])]
    episodes = _trace_lane(early, judge, floor)
    carried = None
    if episodes and (last := episodes[-1]).is_open:
        severity = judge.severity(last.baseline.figures, nvcc[0].figures)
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
        step = judge.severity(previous.figures, point.figures)
        severity, baseline = _worst_against([episode.baseline, *best] if episode else best, point, judge)
        if step > severity:
            severity, baseline = step, previous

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
            episode = Episode(before, previous, point, point, baseline, severity, severity, severity)
            begun.append(episode)
        best = _best_with(best, point, judge)
        previous = point
    return begun


def _worst_against(earlier: Sequence[Point], point: Point, judge: Judge) -> tuple[Severity, Point]:
    worst, baseline = NONE, point
    for each in earlier:
        severity = judge.severity(each.figures, point.figures)
        if severity > worst:
            worst, baseline = severity, each
    return worst, baseline


def _best_with(best: Sequence[Point], point: Point, judge: Judge) -> list[Point]:
    """The points that no other equals or beats in every figure. There are several if one was traded for another."""
    kept = [each for each in best if judge.moved(each.figures, point.figures)]
    for each in kept:
        if not judge.moved(point.figures, each.figures):
            return kept
    return [*kept, point]
