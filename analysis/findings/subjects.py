"""Turns a revision's figures into the series that can become findings: one for each kernel or case, and kind."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

from ...db.kernels import StoredKernel
from ...db.metrics import BuildOutcome, CompileCost, KernelFigures, ModuleFigures, RunFigures
from ..rules import RULES, Context, Figures, Rule, Severity
from ..rules.launch import LAUNCH_RULE
from .contexts import Contexts
from .episodes import Episode, judge_of, trace, trace_launch
from .lanes import Lane, Point, lanes_of
from .series import RevisionFigures, Series


@dataclass(slots=True)
class Subject:
    rule: Rule[Any]
    series: Series
    contexts: Mapping[str, Context]
    changing: Mapping[str, Sequence[Lane]]
    """The archs on which the judged figures are not all the same, or on which the kernel cannot launch."""
    kernel: StoredKernel | None = None
    paired: bool = False
    module: str | None = None

    def points_on(self, arch: str) -> list[Point]:
        """In toolkit order, those that have a figure which the rule judges."""
        return _as_read_by(self.rule, self.series[arch])

    def episodes(self, floor: Severity, improvement: bool) -> list[Episode]:
        """On all archs, those of at least `floor`."""
        episodes: list[Episode] = []
        for arch, lanes in self.changing.items():
            if self.rule is not LAUNCH_RULE:
                episodes += trace(lanes, judge_of(self.rule.kind, self.contexts[arch], improvement), floor)
            elif not improvement:
                episodes += trace_launch(lanes, self.contexts[arch])
        return episodes


def subjects_of(
    case_id: int, revision: RevisionFigures, kernels: Mapping[int, StoredKernel], contexts: Contexts
) -> Iterator[Subject]:
    """Those whose figures never change are left out, unless they cannot launch."""
    of_case = partial(contexts.of, case_id, None)
    yield from _subjects(BuildOutcome, revision.outcomes, of_case)
    yield from _subjects(CompileCost, revision.costs, of_case)
    for module, series in sorted(revision.modules.items()):
        for subject in _subjects(ModuleFigures, series, of_case):
            subject.module = module
            yield subject
    for history, series in revision.kernels.items():
        names = [kernels[kernel_id] for kernel_id in revision.kernel_ids[history]]
        of_kernel = partial(contexts.of, case_id, history)
        subjects = list(_subjects(KernelFigures, series, of_kernel))
        if history in revision.replayed:
            subjects += _subjects(RunFigures, revision.replayed[history], of_kernel)
        for subject in subjects:
            subject.kernel, subject.paired = min(names, key=attrgetter("short")), len(names) > 1
            yield subject


def _subjects(record: type[Figures], series: Series, context_on: Callable[[str], Context]) -> Iterator[Subject]:
    contexts = {arch: context_on(arch) for arch in series}
    lanes = {arch: lanes_of(points) for arch, points in series.items()}
    varying = {arch: _varying(points) for arch, points in series.items()}
    for rule in RULES[record]:
        if archs := [arch for arch in series if not varying[arch].isdisjoint(rule.watched)]:
            yield Subject(rule, series, contexts, {arch: _lanes_as_read_by(rule, lanes[arch]) for arch in archs})
    if record is KernelFigures:
        declared = [arch for arch, context in contexts.items() if context.block_size or context.dynamic_smem]
        if refused := {arch: lanes[arch] for arch in declared if trace_launch(lanes[arch], contexts[arch])}:
            yield Subject(LAUNCH_RULE, series, contexts, refused)


def _varying(points: Sequence[Point]) -> set[str]:
    columns = zip(*[point.figures for point in points], strict=True)
    named = zip(points[0].figures._fields, columns, strict=True)
    return {name for name, column in named if column.count(column[0]) != len(column)}


def _lanes_as_read_by(rule: Rule[Any], lanes: Sequence[Lane]) -> list[Lane]:
    return [Lane(lane.compiler, lane.producer, read) for lane in lanes if (read := _as_read_by(rule, lane.points))]


def _as_read_by(rule: Rule[Any], points: Sequence[Point]) -> list[Point]:
    """With other figures gone, most steps are no change or one that was judged before."""
    read, narrowed = attrgetter(*rule.reads), _narrower(rule, type(points[0].figures))
    return [
        Point(point.build, figures, point.producer) for point in points if (figures := narrowed(read(point.figures)))
    ]


@lru_cache
def _narrower(rule: Rule[Any], record: type[Figures]) -> Callable[[Any], Figures | None]:
    @lru_cache(maxsize=2**14)
    def narrowed(values: Any) -> Figures | None:
        """None if the build gave none of the figures that the rule judges."""
        figures = dict(zip(rule.reads, values if len(rule.reads) > 1 else [values], strict=True))
        return record(**figures) if any(figures[name] is not None for name in rule.watched) else None

    return narrowed
