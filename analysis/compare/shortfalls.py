"""Where one toolkit falls short of another, among builds of one case on one arch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import Connection

from ...db.builds import StoredBuild
from ...db.measurements import Measured, load_figures, load_module_figures
from ...db.metrics import KernelFigures
from ..findings.contexts import Contexts
from ..rules import CRITICAL, MAJOR, Context, Figures, Step, judge_launch, judge_step
from .ranking import Scorecard, Shortfall

Variants = dict[Figures, list[StoredBuild]]
"""The different figures of one kernel or module, each with the builds that gave them."""


@dataclass
class Scorer:
    connection: Connection
    contexts: Contexts
    histories: Mapping[int, str]
    """By kernel id."""
    cards: Mapping[int, Scorecard]
    """By toolkit id."""
    judged: int = 0
    left_out: int = 0
    """Kernels that some build lacks, or has from another producer."""

    def score(self, builds: Sequence[StoredBuild]) -> None:
        """`builds` succeeded under one compiler, and come oldest first."""
        for shortfall in chain(self._of_kernels(builds), self._of_modules(builds)):
            for build in shortfall.builds:
                self.cards[build.toolkit.id].add(shortfall)

    def _of_kernels(self, builds: Sequence[StoredBuild]) -> Iterator[Shortfall]:
        measured = [set(load_figures(self.connection, build.id, sizes=False)) for build in builds]
        unchanging = set.intersection(*measured)
        self.judged += len(unchanging)
        for kernel_id, _, figures in unchanging:
            context = self.contexts.of(builds[0].case_id, self.histories[kernel_id], builds[0].arch)
            if refusal := _refusal(kernel_id, figures, builds, context):
                yield refusal
        builds_with: dict[Measured, list[StoredBuild]] = defaultdict(list)
        for build, rows in zip(builds, measured, strict=True):
            for row in rows - unchanging:
                builds_with[row].append(build)
        kernels: dict[tuple[str, str], Variants] = defaultdict(lambda: defaultdict(list))
        ids: dict[str, int] = {}
        for (kernel_id, producer, figures), alike in builds_with.items():
            kernels[self.histories[kernel_id], producer][figures] += alike
            ids[self.histories[kernel_id]] = kernel_id
        left_out = set()
        for (history, _), variants in sorted(kernels.items()):
            if sum(map(len, variants.values())) < len(builds):
                left_out.add(history)
            else:
                self.judged += 1
                yield from _shortfalls(
                    ids[history], variants, self.contexts.of(builds[0].case_id, history, builds[0].arch)
                )
        self.left_out += len(left_out)

    def _of_modules(self, builds: Sequence[StoredBuild]) -> Iterator[Shortfall]:
        """Only near the limit: elsewhere a module's constant bytes have no consequence."""
        measured = load_module_figures(self.connection, (build.id for build in builds))
        modules: dict[str, Variants] = defaultdict(lambda: defaultdict(list))
        for build in builds:
            for name, figures in measured[build.id].items():
                modules[name][figures].append(build)
        context = self.contexts.of(builds[0].case_id, None, builds[0].arch)
        for name, variants in modules.items():
            yield from (each for each in _shortfalls(name, variants, context) if each.severity >= MAJOR)


def _shortfalls(subject: int | str, variants: Variants, context: Context) -> Iterator[Shortfall]:
    """For the figures that a move from some others would hurt, the move that would hurt most."""
    for own, builds in variants.items():
        worst = None
        for other, better in variants.items():
            if other is own or (step := judge_step(other, own, context)).outcome != "hurt":
                continue
            loss = step.losses[0]
            if worst is None or loss.weight > worst.weight:
                worst = Shortfall(loss.severity, loss.weight, step, better[-1], builds, subject)
        if worst is None or worst.severity < CRITICAL:
            worst = _refusal(subject, own, builds, context) or worst
        if worst:
            yield worst


def _refusal(subject: int | str, figures: Figures, builds: Sequence[StoredBuild], context: Context) -> Shortfall | None:
    """A kernel that cannot launch falls short, even if no toolkit does better."""
    verdict = judge_launch(figures, context) if isinstance(figures, KernelFigures) else None
    return verdict and Shortfall(verdict.severity, verdict.weight, Step((verdict,), ()), builds[-1], builds, subject)
