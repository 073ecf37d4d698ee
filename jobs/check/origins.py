"""Which kernel of an earlier state each present kernel was."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ...analysis.rules.pairing import NamedKernel, pair_kernels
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
    """Under a new name a kernel stays itself only with the same figures, so that no pairing can hide a change."""
    by_name = pair_kernels(_names(before), _names(after), edited=edited)
    origins = {after[new]: before[old] for new, old in by_name.items()}
    taken, by_figures = set(origins.values()), defaultdict(list)
    for at in reversed(before):
        if at not in taken:
            by_figures[_likeness(at.kernel)].append(at)
    for at in after:
        if at not in origins and (alike := by_figures[_likeness(at.kernel)]):
            origins[at] = alike.pop()
    return origins


def _names(kernels: Sequence[KernelAt]) -> list[NamedKernel]:
    return [NamedKernel(kernel.module, kernel.name, kernel.family) for _, kernel in kernels]


def _likeness(kernel: CheckedKernel) -> Hashable:
    """Leaves out the metrics that some baseline may not hold."""
    unheld = {name: None for name, metric in METRICS.items() if not metric.in_baseline or metric.absent is None}
    return kernel.figures._replace(**unheld), kernel.launch
