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
from . import queries
from .queries import FELL, ROSE, SAME, UNKNOWN, BuildPair, Difference, KernelPair, Movement, Pairs

KernelOutcome = Literal["hurt", "helped", "mixed", "size only", "added", "lost"]
OUTCOMES: tuple[KernelOutcome, ...] = get_args(KernelOutcome)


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
    """The worst, or the best, first. Most of `size only` is left in the database, for `queries.resized`."""
    counts: dict[KernelOutcome, int]
    compared: int
    other_producer: int
    """Those whose figures came from a different tool on each side."""
    in_one_import: int
    """A log can be partial, so a kernel that only one import has is neither lost nor added."""
    metrics: list[MetricCount]

    @property
    def same(self) -> int:
        return self.compared - sum(self.counts[outcome] for outcome in ("hurt", "helped", "mixed", "size only"))

    def major(self, outcome: KernelOutcome) -> int:
        """How many of `hurt` or of `helped` are major or critical."""
        return sum(kernel.lead.severity >= MAJOR for kernel in self.listed[outcome] if kernel.lead)


def compare_kernels(connection: Connection, builds: Sequence[BuildPair], contexts: Contexts) -> ComparedKernels:
    histories = queries.kernel_histories(connection)
    only_before, only_after = queries.unmatched(connection, builds)
    newcomers = {(kernel.place, histories[kernel.kernel_id]): kernel for kernel in only_after}
    renamed, one_sided = [], []
    for kernel in only_before:
        if successor := newcomers.pop((kernel.place, histories[kernel.kernel_id]), None):
            renamed.append(kernel._replace(after=successor.after))
        else:
            one_sided.append(kernel)
    one_sided += newcomers.values()
    pairs = Pairs(builds, renamed)

    listed: dict[KernelOutcome, list[ListedKernel]] = {outcome: [] for outcome in OUTCOMES}
    for kernel in one_sided:
        if not builds[kernel.place].after.toolkit.imported:
            listed["lost" if kernel.before else "added"].append(ListedKernel(kernel))

    movements = queries.movements(connection, pairs)
    alike = [movement for movement in movements if movement.same_producer]
    size_only = sum(each.kernels for each in alike if any(each.directions[size] in (ROSE, FELL) for size in SIZES))
    for step, context, differences in _steps(connection, pairs, contexts, histories):
        outcome, lead = step.outcome, step.lead
        if outcome == "same":
            listed["size only"] += [ListedKernel(each.kernel) for each in differences if each.resized]
        else:
            listed[outcome] += [ListedKernel(each.kernel, lead, context) for each in differences]
            size_only -= sum(each.resized for each in differences)

    return ComparedKernels(
        pairs,
        listed,
        counts={outcome: size_only if outcome == "size only" else len(listed[outcome]) for outcome in OUTCOMES},
        compared=sum(movement.kernels for movement in alike),
        other_producer=sum(movement.kernels for movement in movements if not movement.same_producer),
        in_one_import=len(one_sided) - len(listed["lost"]) - len(listed["added"]),
        metrics=[_metric_count(name, alike) for name in queries.JUDGED_METRICS],
    )


def _steps(
    connection: Connection, pairs: Pairs, contexts: Contexts, histories: Mapping[int, str]
) -> list[tuple[Step, Context, list[Difference]]]:
    """Each distinct step in costs, the largest first, with the kernels that take it. Only one of those is read."""
    alike: dict[tuple[str, bool, Context], list[Difference]] = defaultdict(list)
    for difference in queries.differing(connection, pairs):
        build = pairs.builds[difference.kernel.place].after
        context = contexts.of(build.case_id, histories[difference.kernel.kernel_id], build.arch)
        alike[difference.costs, build.toolkit.imported, context].append(difference)
    firsts = {differences[0].kernel: (context, differences) for (_, _, context), differences in alike.items()}
    steps = []
    for kernel, before, after in figures_of(connection, pairs.builds, firsts, sizes=False):
        context, differences = firsts[kernel]
        steps.append((judge_step(before, after, context), context, differences))
    return sorted(steps, key=lambda each: lead.weight if (lead := each[0].lead) else (), reverse=True)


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
