"""What became of each kernel in some pairs of builds. It does not matter here what makes the two sides differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from sqlalchemy import Connection

from ...db.measurements import load_figures
from ...db.metrics import METRICS, SIZES, KernelFigures
from ..findings.contexts import Contexts
from ..rules import MAJOR, Context, Verdict, judge_step
from . import queries
from .queries import FELL, ROSE, SAME, UNKNOWN, BuildPair, KernelPair, Movement, Pairs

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
    resized_too = queries.differing(connection, pairs)
    for kernel, before, after in figures_of(connection, builds, resized_too, sizes=False):
        build = builds[kernel.place].after
        context = contexts.of(build.case_id, histories[kernel.kernel_id], build.arch)
        step = judge_step(before, after, context)
        if (outcome := step.outcome) != "same":
            listed[outcome].append(ListedKernel(kernel, step.lead, context))
            size_only -= resized_too[kernel]
        elif resized_too[kernel]:
            listed["size only"].append(ListedKernel(kernel))
    for kernels in listed.values():
        kernels.sort(key=lambda kernel: kernel.lead.weight if kernel.lead else (), reverse=True)

    return ComparedKernels(
        pairs,
        listed,
        counts={outcome: size_only if outcome == "size only" else len(listed[outcome]) for outcome in OUTCOMES},
        compared=sum(movement.kernels for movement in alike),
        other_producer=sum(movement.kernels for movement in movements if not movement.same_producer),
        in_one_import=len(one_sided) - len(listed["lost"]) - len(listed["added"]),
        metrics=[_metric_count(name, alike) for name in queries.JUDGED_METRICS],
    )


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
