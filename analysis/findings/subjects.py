"""Turns a revision's figures into the series that can become findings: one for each kernel or case, and kind."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter

from ...config.settings import CaseSettings
from ...db.kernels import StoredKernel
from ...db.records import LINKED, LOG_PRODUCERS
from ...db.series import KERNEL_COLUMNS, RevisionFigures
from ..rules.judge import BUILD_RULE, CONSTANTS_RULE, KERNEL_RULES, Context, Rule
from .episodes import Lanes, Point, lanes_of

_PLACE = {name: index for index, name in enumerate(KERNEL_COLUMNS)}
_RULES_AND_PLACES = [(rule, [_PLACE[name] for name in rule.columns]) for rule in KERNEL_RULES]


@dataclass(slots=True)
class Subject:
    rule: Rule
    points: Mapping[str, list[Point]]
    """By arch, in toolkit order."""
    contexts: Mapping[str, Context]
    changing: Mapping[str, Lanes]
    """The archs on which the judged figures are not all the same."""
    kernel: StoredKernel | None = None
    paired: bool = False
    module: str | None = None


def subjects_of(
    revision: RevisionFigures, kernels: Mapping[int, StoredKernel], settings: CaseSettings
) -> Iterator[Subject]:
    """Those whose figures never change are left out."""
    yield from _case_subjects(revision, settings)
    imported = any(build.toolkit.imported for build in revision.builds.values())
    for by_arch in revision.kernels.values():
        columns = {arch: list(zip(*rows, strict=True)) for arch, rows in by_arch.items()}
        members = set[int]().union(*[series[_PLACE["kernel_id"]] for series in columns.values()])
        kernel = min((kernels[member] for member in members), key=lambda member: member.short)
        contexts = {arch: Context.of(settings, kernel.brief, arch) for arch in columns}
        for arch, series in columns.items() if imported else ():
            if not set(series[_PLACE["producer"]]).isdisjoint(LOG_PRODUCERS):
                contexts[arch] = contexts[arch]._replace(bounds_known=False)
        varying = {arch: _varying(series) for arch, series in columns.items()}
        for rule, places in _RULES_AND_PLACES:
            watched = places[: rule.watched]
            if changing := [arch for arch in varying if not varying[arch].isdisjoint(watched)]:
                points = {arch: _points(revision, series, places, rule.watched) for arch, series in columns.items()}
                lanes = {arch: lanes_of(points[arch]) for arch in changing}
                yield Subject(rule, points, contexts, lanes, kernel, paired=len(members) > 1)


def _varying(series: list[tuple]) -> set[int]:
    return {place for place, column in enumerate(series) if column.count(column[0]) != len(column)}


def _points(revision: RevisionFigures, series: list[tuple], places: list[int], watched: int) -> list[Point]:
    builds = map(revision.builds.__getitem__, series[_PLACE["build_id"]])
    values = zip(*(series[place] for place in places), strict=True)
    points = list(map(Point, builds, values, series[_PLACE["producer"]]))
    if all(None in series[place] for place in places[:watched]):
        return [point for point in points if any(value is not None for value in point.values[:watched])]
    return points


def _case_subjects(revision: RevisionFigures, settings: CaseSettings) -> Iterator[Subject]:
    outcomes: dict[str, list[Point]] = {}
    for build in revision.builds.values():
        # An imported log with no kernels, as from an incremental build, has lost none.
        silent = build.toolkit.imported and build.status == "ok" and not build.kernel_count
        if build.status != "unsupported" and not build.provisional and not silent:
            point = Point(build, (build.status, build.kernel_count > 0, build.reason))
            outcomes.setdefault(build.arch, []).append(point)
    series: list[tuple[Rule, str | None, dict[str, list[Point]]]] = [(BUILD_RULE, None, outcomes)]
    # The limit applies to the linked whole, where there is one.
    for module in [LINKED] if LINKED in revision.constants else sorted(revision.constants):
        sizes = revision.constants[module]
        points = {arch: [Point(revision.builds[build], (size,)) for build, size in sizes[arch]] for arch in sizes}
        series.append((CONSTANTS_RULE, module, points))
    for rule, module, points in series:
        judged = itemgetter(slice(rule.watched))
        changing = [arch for arch in points if len({judged(point.values) for point in points[arch]}) > 1]
        if changing:
            contexts = {arch: Context.of(settings, None, arch) for arch in points}
            yield Subject(rule, points, contexts, {arch: lanes_of(points[arch]) for arch in changing}, module=module)
