"""Which kernel of an earlier state each present kernel was."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from ...analysis.rules.pairing import NamedKernel, pair_kernels, without_parameters
from ...db.metrics import METRICS
from .state import BuildKey, CheckedKernel, State


class KernelAt(NamedTuple):
    build: BuildKey
    kernel: CheckedKernel


def find_origins(before: State, after: State, *, edited: bool, whole: bool) -> dict[KernelAt, KernelAt]:
    """Pairs within each build, and then between cases, since a file may be a case of its own.

    `whole`: `after` has every case of the project, so those that it lacks are gone.
    """
    origins: dict[KernelAt, KernelAt] = {}
    for key in after.keys() & before.keys():
        origins |= _pair(_kernels(before, [key]), _kernels(after, [key]), edited)
    if not edited:
        return origins

    def was_looked_at(key: BuildKey) -> bool:
        return after[key].status == "ok" if key in after else whole

    taken = set(origins.values())
    gone = _by_target(at for at in _kernels(before, filter(was_looked_at, before)) if at not in taken)
    new = _by_target(at for at in _kernels(after, after) if at not in origins)
    for target, kernels in new.items():
        origins |= _pair(gone[target], kernels, edited)
    return origins


def _kernels(state: State, keys: Iterable[BuildKey]) -> list[KernelAt]:
    return [KernelAt(key, kernel) for key in keys for kernel in state[key].kernels]


def _by_target(kernels: Iterable[KernelAt]) -> dict[Hashable, list[KernelAt]]:
    groups = defaultdict(list)
    for at in kernels:
        _, _, variant = at.build.case.partition(":")
        groups[variant, at.build.target].append(at)
    return groups


def _pair(before: Sequence[KernelAt], after: Sequence[KernelAt], edited: bool) -> dict[KernelAt, KernelAt]:
    """By name, then by equal figures, and after an edit by what a renaming leaves."""
    by_name = pair_kernels(_names(before), _names(after), edited=edited)
    origins = {after[new]: before[old] for new, old in by_name.items()}
    taken, by_figures = set(origins.values()), defaultdict(list)
    for at in reversed(before):
        if at not in taken:
            by_figures[_likeness(at.kernel)].append(at)
    for at in after:
        if at not in origins and (alike := by_figures[_likeness(at.kernel)]):
            origins[at] = alike.pop()
    if edited:
        for likeness, may_be in _RENAMINGS:
            taken, groups = set(origins.values()), defaultdict[Hashable, _Leftovers](lambda: _Leftovers([], []))
            for at in before:
                if at not in taken:
                    groups[likeness(at.kernel)].gone.append(at)
            for at in after:
                if at not in origins:
                    groups[likeness(at.kernel)].new.append(at)
            for group in groups.values():
                if group.gone and group.new and may_be(group):
                    origins |= _nearest(group)
    return origins


class _Leftovers(NamedTuple):
    gone: list[KernelAt]
    new: list[KernelAt]

    def is_one_for_one(self) -> bool:
        return len(self.gone) == len(self.new) == 1

    def is_one_that_grew(self) -> bool:
        return self.is_one_for_one() and _registers(self.new[0]) > _registers(self.gone[0])


def _signature(kernel: CheckedKernel) -> str:
    """Its template arguments and parameters, which a new name leaves as they were."""
    name = without_parameters(kernel.name)
    return name.partition("<")[2] + kernel.name[len(name) :].partition(" [")[0]


_RENAMINGS: tuple[tuple[Callable[[CheckedKernel], Hashable], Callable[[_Leftovers], bool]], ...] = (
    (lambda kernel: (kernel.module, _signature(kernel)), lambda leftovers: True),
    (_signature, _Leftovers.is_one_for_one),
    (lambda kernel: kernel.module, _Leftovers.is_one_that_grew),
)
"""What a kernel that went and one that came have in common, and when that is enough. The surest comes first."""


def _nearest(leftovers: _Leftovers) -> dict[KernelAt, KernelAt]:
    """Pairs them in the order of their registers. In doubt, the lightest that came were the heaviest that went."""
    gone, new = (sorted(side, key=_registers) for side in leftovers)
    return dict(zip(new, gone[max(len(gone) - len(new), 0) :], strict=False))


def _registers(at: KernelAt) -> int:
    return at.kernel.figures.registers or 0


def _names(kernels: Sequence[KernelAt]) -> list[NamedKernel]:
    return [NamedKernel(kernel.module, kernel.name, kernel.family) for _, kernel in kernels]


def _likeness(kernel: CheckedKernel) -> Hashable:
    """Leaves out the metrics that some baseline may not hold."""
    unheld = {name: None for name, metric in METRICS.items() if not metric.in_baseline or metric.absent is None}
    return kernel.figures._replace(**unheld, from_log=False), kernel.launch
