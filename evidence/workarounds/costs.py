"""What a compiled change makes worse, against the build that the user has."""

from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.rules import MAJOR, Context, Step, Verdict, judge_modules, judge_step, occupancy_of
from ...analysis.rules.pairing import NamedKernel, pair_kernels
from ...db.builds import BuildResult
from ...db.measurements import kernel_figures, module_figures
from ...db.metrics import KernelFigures
from ..rebuild.session import RebuildSession, Trial
from .model import Kind

_REGISTER_LIMITS: tuple[Kind, ...] = ("launch bounds", "register cap")
_MOST_NAMED = 3


class Cost(NamedTuple):
    text: str
    is_major: bool = False


def costs_of(session: RebuildSession, kind: Kind, trial: Trial, *, timed: bool = False) -> list[Cost]:
    """The finding's own kernel comes first. Where the bad build has no kernels, the good one stands in for it.

    If that kernel is `timed`, its own figures are no cost: the time says what they come to.
    """
    regression, after = session.regression, trial.compiled.result
    before = (session.bad if session.bad.compiled.result.figures.measurements else session.good).compiled.result
    edited = kind != "toolkit"
    own_kernel = regression.kernel_in(after)
    own, others = [], []
    for new, old in pair_kernels(_named(before), _named(after)).items():
        kernel, name = after.figures.measurements[new], after.names[new].brief
        figures = kernel_figures(before.figures.measurements[old]), kernel_figures(kernel)
        context = Context.of(regression.settings, name, regression.arch, edited=edited)
        costs = [] if timed and kernel is own_kernel else list(_kernel_costs(*figures, context, kind))
        costs += _lost_launches(*figures, context, kind)
        if kernel is own_kernel:
            own = costs
        elif costs:
            others.append(_summed_up(name, costs))
    others.sort(key=lambda cost: not cost.is_major)
    if unnamed := others[_MOST_NAMED:]:
        others[_MOST_NAMED:] = [Cost(f"{len(unnamed):,} more of the case's kernels get worse", unnamed[0].is_major)]

    modules = module_figures(before.figures.modules), module_figures(after.figures.modules)
    for name, step in judge_modules(*modules, regression.context).items():
        others += [Cost(f"{name}: {loss.change.sentence()}", loss.severity >= MAJOR) for loss in _costly(step)]
    lost = len(before.figures.measurements) - len(after.figures.measurements)
    if edited and lost > 0:
        others.append(Cost(f"loses {lost:,} of the case's kernels", is_major=True))
    return own + others


def _named(result: BuildResult) -> list[NamedKernel]:
    pairs = zip(result.figures.measurements, result.names, strict=True)
    return [NamedKernel(kernel.module, name.full, name.family) for kernel, name in pairs]


def _kernel_costs(before: KernelFigures, after: KernelFigures, context: Context, kind: Kind) -> Iterator[Cost]:
    # As a finding, registers in trade for a stack frame are minor. As a workaround, that is a trade and no fix.
    registers_alone = judge_step(before, before._replace(registers=after.registers), context).loss("registers")
    for loss in _costly(judge_step(before, after, context)):
        severity = max(loss.severity, registers_alone) if loss.kind == "registers" else loss.severity
        is_forced_spill = loss.kind == "local memory" and kind in _REGISTER_LIMITS
        yield Cost(loss.change.sentence(), severity >= MAJOR or is_forced_spill)


def _lost_launches(before: KernelFigures, after: KernelFigures, context: Context, kind: Kind) -> Iterator[Cost]:
    fit, limit = occupancy_of(before, context), after.max_threads
    if kind == "launch bounds" and context.block_size is None and fit and limit and limit < fit.max_block_size:
        yield Cost(f"blocks of more than {limit} threads no longer launch")


def _costly(step: Step) -> list[Verdict]:
    return [loss for loss in step.losses if loss.is_cost]


def _summed_up(name: str, costs: list[Cost]) -> Cost:
    return Cost(f"{name}: {', '.join(cost.text for cost in costs)}", any(cost.is_major for cost in costs))
