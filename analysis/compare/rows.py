"""A comparison as pages of kernels, and as flat records."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ...db.cases import StoredCase
from ...db.metrics import METRICS, KernelFigures
from ..findings.contexts import Contexts
from ..rules import Severity, Verdict
from . import queries
from .code_size import device_code_sizes
from .comparison import Answer, Comparison
from .kernels import AT_NO_COST, OUTCOMES, WITH_A_COST, KernelOutcome, ListedKernel, figures_of, judge_pair
from .revision_names import earlier_revisions
from .search import PlacedKernels

Record = dict[str, Any]


@dataclass(frozen=True)
class KernelRow:
    case: StoredCase
    kernel: str
    history: str
    arch: str
    outcome: KernelOutcome
    lead: Verdict | None
    """The verdict that decides its outcome, if a cost does."""
    paired: bool
    """Whether it has another name on each side."""
    change: str | None
    before: KernelFigures
    after: KernelFigures
    toolkit: str
    """The label of the second side's, or of the first's if only that has the kernel."""
    revision: str | None
    """That build's, unless it is the case's present one."""
    also: Sequence[str] = ()
    """The other archs on which it has this outcome, in a list that shows a kernel once."""

    @property
    def severity(self) -> Severity | None:
        return self.lead.severity if self.lead else None

    def record(self) -> Record:
        record = {"case": self.case.name, "variant": self.case.variant, "kernel": self.kernel, "history": self.history}
        record |= {"arch": self.arch, "outcome": self.outcome, "severity": self.severity and str(self.severity)}
        record |= {"paired": self.paired, "change": self.change}
        for name in METRICS:
            record |= {f"{name}_before": getattr(self.before, name), f"{name}_after": getattr(self.after, name)}
        return record


def kernel_page(
    connection: Connection,
    comparison: Comparison,
    outcome: KernelOutcome,
    offset: int = 0,
    limit: int | None = None,
    wanted: PlacedKernels | None = None,
) -> tuple[int, list[KernelRow]]:
    """How many kernels have this outcome, of those that are `wanted`, and one page, worst first."""
    kernels = comparison.kernels.listed[outcome]
    if outcome in AT_NO_COST and comparison.kernels.counts[outcome]:
        judged = [kernel.pair for other in WITH_A_COST for kernel in comparison.kernels.listed[other]]
        changed = partial(
            queries.changed_at_no_cost, connection, comparison.kernels.pairs, outcome == "size only", judged
        )
        if wanted is None:
            total, pairs = changed(None, offset, limit)
            return total, _rows(connection, comparison, outcome, [ListedKernel(pair) for pair in pairs])
        _, pairs = changed(list({kernel_id for _, kernel_id in wanted}), 0, None)
        kernels = [ListedKernel(pair) for pair in pairs]
    if wanted is not None:
        kernels = [kernel for kernel in kernels if (kernel.pair.place, kernel.pair.kernel_id) in wanted]
    return len(kernels), _rows(connection, comparison, outcome, kernels[offset:][:limit])


def leading_kernels(
    connection: Connection, comparison: Comparison, outcome: KernelOutcome, limit: int, severity: Severity | None = None
) -> tuple[int, list[KernelRow]]:
    """How many distinct kernels have an outcome, and the first, each on the arch where it changed most."""
    builds, kernels = comparison.kernels.pairs.builds, comparison.kernels.listed[outcome]
    if outcome in ("lost", "added"):
        of_side = [pair for pair in comparison.kernels.one_sided if (pair.after is None) == (outcome == "lost")]
        kernels = list(map(ListedKernel, of_side))
    if severity:
        kernels = [kernel for kernel in kernels if kernel.lead and kernel.lead.severity == severity]
    labels = queries.kernel_labels(connection, (kernel.pair.kernel_id for kernel in kernels))
    groups: dict[tuple[int, str], list[ListedKernel]] = defaultdict(list)
    for kernel in kernels:
        groups[builds[kernel.pair.place].after.case_id, labels[kernel.pair.kernel_id].history].append(kernel)
    leading = list(groups.values())[:limit]
    rows = _rows(connection, comparison, outcome, [first for first, *_ in leading])
    return len(groups), [
        replace(row, also=[builds[place].after.arch for place in sorted(other.pair.place for other in others)])
        for row, (_, *others) in zip(rows, leading, strict=True)
    ]


def _rows(
    connection: Connection, comparison: Comparison, outcome: KernelOutcome, kernels: Sequence[ListedKernel]
) -> list[KernelRow]:
    builds, pairs = comparison.kernels.pairs.builds, [kernel.pair for kernel in kernels]
    figures = {pair: (before, after) for pair, before, after in figures_of(connection, builds, pairs)}
    labels, contexts = queries.kernel_labels(connection, (pair.kernel_id for pair in pairs)), Contexts(connection)
    earlier = earlier_revisions(connection, {build.revision_id for pair in pairs for build in builds[pair.place]})
    rows = []
    for pair, lead, context in kernels:
        build, (history, label), (before, after) = builds[pair.place].after, labels[pair.kernel_id], figures[pair]
        change, paired = None, False
        if pair.before and pair.after:
            context = context or contexts.of(
                build.case_id, history, build.arch, edited=comparison.move.of == "revision"
            )
            change = judge_pair(before, after, builds[pair.place], context).sentence() or "other code, the same figures"
            paired = pair.before != pair.after
        case = comparison.cases[build.case_id]
        holder = build if pair.after else builds[pair.place].before
        where = holder.toolkit.label, earlier.get(holder.revision_id)
        rows.append(KernelRow(case, label, history, holder.arch, outcome, lead, paired, change, before, after, *where))
    return rows


def records(connection: Connection, answer: Answer) -> list[Record]:
    """All of an answer as flat objects, whose `record` says what each is."""
    found: list[Record] = [{"record": "notice", "text": answer.notice}] if answer.notice else []
    for each in answer.comparisons:
        parts = {
            "summary": [_summary(each)],
            "metric": [count._asdict() for count in each.kernels.metrics],
            "build": [_where(b.case, b.arch) | {"outcome": b.outcome, "change": b.change} for b in each.builds],
            "kernel": [row.record() for outcome in OUTCOMES for row in kernel_page(connection, each, outcome)[1]],
            "device_code": [size._asdict() for size in device_code_sizes(connection, each)],
            "skipped": [_where(s.case, s.arch) | {"reason": s.reason} for s in each.skipped],
        }
        sides = {"before": each.move.before.label, "after": each.move.after.label}
        for kind, rows in parts.items():
            found += [{"record": kind} | sides | row for row in rows]
    return found


def _summary(comparison: Comparison) -> Record:
    kernels = comparison.kernels
    return {
        "before_compiler": comparison.before.compiler,
        "after_compiler": comparison.after.compiler,
        "compared": kernels.compared,
        **{outcome.replace(" ", "_"): count for outcome, count in kernels.counts.items()},
        "same": kernels.same,
        "paired": len(kernels.pairs.renamed),
        "other_producer": kernels.other_producer,
        "notes": comparison.notes,
    }


def _where(case: StoredCase, arch: str) -> Record:
    return {"case": case.name, "variant": case.variant, "arch": arch}
