"""Follows one series over toolkits on one arch, and finds where it went bad and where it recovered."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ...common.versions import version_order
from ...db.series import StoredBuild
from ..rules.judge import NONE, Severity, Values

Judge = Callable[[Values, Values], Severity]


@dataclass(slots=True)
class Point:
    build: StoredBuild
    values: Values
    producer: str | None = None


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


Lanes = Mapping[tuple[str, str | None], Sequence[Point]]
"""Points in toolkit order, by compiler and producer: only like is compared with like."""


def lanes_of(points: Sequence[Point]) -> Lanes:
    lanes: dict[tuple[str, str | None], list[Point]] = defaultdict(list)
    for point in points:
        lanes[point.build.toolkit.compiler, point.producer].append(point)
    return lanes


def trace(lanes: Lanes, judge: Judge, floor: Severity) -> list[Episode]:
    """The episodes of at least `floor`."""
    episodes: list[Episode] = []
    for (compiler, producer), lane in lanes.items():
        if compiler == "nvcc" and (nvrtc := lanes.get(("nvrtc", producer))):
            episodes += _trace_both(nvrtc, lane, judge, floor)
        elif compiler != "nvrtc" or ("nvcc", producer) not in lanes:
            episodes += _trace_lane(lane, judge, floor)
    return episodes


def _trace_both(nvrtc: Sequence[Point], nvcc: Sequence[Point], judge: Judge, floor: Severity) -> list[Episode]:
    """NVRTC tells the history up to the first nvcc, which takes over an open episode if it is bad too."""
    early = [point for point in nvrtc if _version(point) <= _version(nvcc[0])]
    episodes = _trace_lane(early, judge, floor)
    carried = None
    if episodes and (last := episodes[-1]).is_open:
        if judge(last.baseline.values, nvcc[0].values) >= floor:
            carried = last
        else:
            last.ended = True
    episodes += _trace_lane(nvcc, judge, floor, carried)
    # Later releases that could only be had as NVRTC form a series of their own.
    for episode in _trace_lane([*early[-1:], *nvrtc[len(early) :]], judge, floor):
        episode.ended = episode.is_open and _version(episode.latest) <= _version(nvcc[-1])
        episodes.append(episode)
    return episodes


def _trace_lane(lane: Sequence[Point], judge: Judge, floor: Severity, episode: Episode | None = None) -> list[Episode]:
    episodes: list[Episode] = []
    foreign = episode.baseline if episode else None
    best: list[Point] = [foreign] if foreign else []
    previous: Point | None = None
    for point in lane:
        values = point.values
        if previous is not None and values == previous.values:
            if episode:
                episode.latest = point
            previous = point
            continue
        step = judge(previous.values, values) if previous else NONE
        severity, against, still_better = NONE, point, []
        for earlier in best:
            if verdict := step if previous and earlier.values == previous.values else judge(earlier.values, values):
                still_better.append(earlier)
                if verdict > severity:
                    severity, against = verdict, earlier
        if previous and step > severity:
            severity, against = step, previous
            still_better.append(previous)

        if severity < floor:
            if episode:
                episode.fixed, episode = point, None
                if foreign:
                    still_better = [earlier for earlier in still_better if earlier is not foreign]
        elif episode:
            episode.latest, episode.baseline, episode.latest_severity = point, against, severity
            if severity > episode.worst_severity:
                episode.worst_severity = severity
            if step >= floor:
                episode.worsened = point
        else:
            assert previous
            before = previous if step == severity else against
            episode = Episode(before, previous, point, point, against, severity, severity, severity)
            episodes.append(episode)

        best = still_better
        # The first nvcc point is kept beside an NVRTC baseline, because drift restarts there.
        for earlier in best:
            if earlier is not foreign and not judge(values, earlier.values):
                break
        else:
            best.append(point)
        previous = point
    return episodes


def _version(point: Point) -> tuple[int, ...]:
    return version_order(point.build.toolkit.version)
