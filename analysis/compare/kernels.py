"""What became of each kernel in some pairs of builds. It does not matter here what makes the two sides differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from sqlalchemy import Connection

from ...db.measurements import load_figures
from ...db.metrics import METRICS, SIZES, KernelFigures
from ..findings.contexts import Contexts
from ..rules import MAJOR, Context, Step, Verdict, judge_step
from ..rules.across_archs import judge_arch_step
from ..rules.pairing import is_rewritten, pair_kernels
from . import queries
from .queries import FELL, ROSE, SAME, UNKNOWN, BuildPair, Difference, KernelPair, Movement, Pairs

KernelOutcome = Literal["hurt", "helped", "mixed", "size only", "code only", "added", "lost"]
OUTCOMES: tuple[KernelOutcome, ...] = get_args(KernelOutcome)
WITH_A_COST: tuple[KernelOutcome, ...] = ("hurt", "helped", "mixed")
AT_NO_COST: tuple[KernelOutcome, ...] = ("size only", "code only")


class ListedKernel(NamedTuple):
    pair: KernelPair
    lead: Verdict | None = None
    """The verdict that decides its outcome, if a cost does."""
    context: Context | None = None


class MetricCount(NamedTuple):
    """How many kernels moved each way, however little."""

    metric: str
    helped: int
    hurt: int
    same: int
    unknown: int


@dataclass(frozen=True)
class ComparedKernels:
    """A kernel counts once on each arch."""

    pairs: Pairs
    listed: dict[KernelOutcome, list[ListedKernel]]
    """The worst, or the best, first. Those that changed at no cost are left in the database."""
    counts: dict[KernelOutcome, int]
    compared: int
    other_producer: int
    """Those whose figures came from a different tool on each side."""
    one_sided: Sequence[KernelPair]
    """Between toolkits, those of an import are neither lost nor added, since a log can be partial."""
    code_is_known: bool
    """Whether it is known of every kernel if its code changed. A log does not tell."""
    metrics: list[MetricCount]

    @property
    def same(self) -> int:
        return self.compared - sum(self.counts[outcome] for outcome in WITH_A_COST + AT_NO_COST)

    def major(self, outcome: KernelOutcome) -> int:
        """How many of `hurt` or of `helped` are major or critical."""
        return sum(kernel.lead.severity >= MAJOR for kernel in self.listed[outcome] if kernel.lead)


def compare_kernels(
    connection: Connection, builds: Sequence[BuildPair], contexts: Contexts, *, edited: bool = False
) -> ComparedKernels:
    """`edited`: the two sides are revisions of the source."""
    histories = queries.kernel_histories(connection)
    renamed, one_sided = _renamed_and_one_sided(connection, builds, histories, edited)
    pairs = Pairs(builds, renamed)

    listed: dict[KernelOutcome, list[ListedKernel]] = {outcome: [] for outcome in OUTCOMES}
    for kernel in one_sided:
        before, after = builds[kernel.place]
        if before.toolkit is after.toolkit or edited or not after.toolkit.imported:
            listed["lost" if kernel.before else "added"].append(ListedKernel(kernel))

    movements = queries.movements(connection, pairs)
    alike = [movement for movement in movements if movement.same_producer]
    size_only = sum(each.kernels for each in alike if _resized(each))
    code_only = sum(each.kernels for each in alike if _moved(each, ["code_hash"]) and not _resized(each))
    for step, context, differences in _steps(connection, pairs, contexts, histories, edited):
        outcome, lead = step.outcome, step.lead
        if outcome in WITH_A_COST:
            listed[outcome] += [ListedKernel(each.kernel, lead, context) for each in differences]
            size_only -= sum(each.resized for each in differences)
            code_only -= sum(each.recoded and not each.resized for each in differences)

    counts: dict[KernelOutcome, int] = {outcome: len(listed[outcome]) for outcome in OUTCOMES}
    counts["size only"], counts["code only"] = size_only, code_only
    return ComparedKernels(
        pairs,
        listed,
        counts,
        compared=sum(movement.kernels for movement in alike),
        other_producer=sum(movement.kernels for movement in movements if not movement.same_producer),
        one_sided=one_sided,
        code_is_known=all(movement.directions["code_hash"] != UNKNOWN for movement in alike),
        metrics=[_metric_count(name, alike) for name in queries.JUDGED_METRICS],
    )


def _moved(movement: Movement, names: Iterable[str]) -> bool:
    return any(movement.directions[name] in (ROSE, FELL) for name in names)


def _resized(movement: Movement) -> bool:
    return _moved(movement, SIZES) or movement.directions["registers"] == FELL


def _renamed_and_one_sided(
    connection: Connection, builds: Sequence[BuildPair], histories: Mapping[int, str], edited: bool
) -> tuple[list[KernelPair], list[KernelPair]]:
    """Of the kernels whose id only one build of a pair has. They are paired by history, and what is left by name."""
    only_before, only_after = queries.unmatched(connection, builds)
    newcomers = {(kernel.place, histories[kernel.kernel_id]): kernel for kernel in only_after}
    renamed: list[KernelPair] = []
    left: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for kernel in only_before:
        if successor := newcomers.pop((kernel.place, histories[kernel.kernel_id]), None):
            renamed.append(kernel._replace(after=successor.after))
        else:
            left[kernel.place][0].append(kernel.kernel_id)
    for kernel in newcomers.values():
        left[kernel.place][1].append(kernel.kernel_id)

    names = queries.kernel_names(connection, (id_ for old, new in left.values() for id_ in (*old, *new)))
    one_sided: list[KernelPair] = []
    for place, (old, new) in sorted(left.items()):
        origins = pair_kernels([names[id_] for id_ in old], [names[id_] for id_ in new], edited=edited)
        taken = set(origins.values())
        renamed += [KernelPair(place, old[origin], new[index]) for index, origin in origins.items()]
        one_sided += [KernelPair(place, id_, None) for index, id_ in enumerate(old) if index not in taken]
        one_sided += [KernelPair(place, None, id_) for index, id_ in enumerate(new) if index not in origins]
    return renamed, one_sided


def judge_pair(before: KernelFigures, after: KernelFigures, builds: BuildPair, context: Context) -> Step:
    if builds.before.arch == builds.after.arch:
        return judge_step(before, after, context)
    return judge_arch_step(before, after, builds.before.arch, context)


def _steps(
    connection: Connection, pairs: Pairs, contexts: Contexts, histories: Mapping[int, str], edited: bool
) -> list[tuple[Step, Context, list[Difference]]]:
    """Each distinct step in costs, the largest first, with the kernels that take it. Only one of those is read."""
    # On another GPU, the same figures may not fit.
    across_archs = any(pair.before.arch != pair.after.arch for pair in pairs.builds)
    alike: dict[tuple[str, bool, Context], list[Difference]] = defaultdict(list)
    rewritten = _rewritten(connection, pairs.renamed)
    for difference in queries.differing(connection, pairs, every=across_archs):
        build = pairs.builds[difference.kernel.place].after
        context = contexts.of(build.case_id, histories[difference.kernel.kernel_id], build.arch, edited=edited)
        if difference.kernel in rewritten:
            context = context._replace(rewritten=True)
        alike[difference.costs, build.toolkit.imported, context].append(difference)
    firsts = {differences[0].kernel: (context, differences) for (_, _, context), differences in alike.items()}
    steps = []
    for kernel, before, after in figures_of(connection, pairs.builds, firsts, sizes=False):
        context, differences = firsts[kernel]
        steps.append((judge_pair(before, after, pairs.builds[kernel.place], context), context, differences))
    return sorted(steps, key=lambda each: lead.weight if (lead := each[0].lead) else (), reverse=True)


def _rewritten(connection: Connection, renamed: Sequence[KernelPair]) -> set[KernelPair]:
    names = queries.kernel_names(connection, (id_ for each in renamed for id_ in (each.before, each.after) if id_))
    return {
        each
        for each in renamed
        if each.before and each.after and is_rewritten(names[each.before].family, names[each.after].family)
    }


def figures_of(
    connection: Connection, builds: Sequence[BuildPair], kernels: Iterable[KernelPair], *, sizes: bool = True
) -> Iterator[tuple[KernelPair, KernelFigures, KernelFigures]]:
    """Each kernel with its figures before and after, a pair of builds at a time. A side that lacks it knows none."""
    by_place: dict[int, list[KernelPair]] = defaultdict(list)
    for kernel in kernels:
        by_place[kernel.place].append(kernel)

    def load(build_id: int, ids: Iterable[int | None]) -> dict[int | None, KernelFigures]:
        return {id_: figures for id_, _, figures in load_figures(connection, build_id, filter(None, ids), sizes=sizes)}

    nothing = KernelFigures()
    for place, group in sorted(by_place.items()):
        before = load(builds[place].before.id, (kernel.before for kernel in group))
        after = load(builds[place].after.id, (kernel.after for kernel in group))
        for kernel in group:
            yield kernel, before.get(kernel.before, nothing), after.get(kernel.after, nothing)


def _metric_count(name: str, movements: Sequence[Movement]) -> MetricCount:
    def count(direction: int) -> int:
        return sum(movement.kernels for movement in movements if movement.directions[name] == direction)

    better, worse = (FELL, ROSE) if METRICS[name].worse > 0 else (ROSE, FELL)
    return MetricCount(name, count(better), count(worse), count(SAME), count(UNKNOWN))
