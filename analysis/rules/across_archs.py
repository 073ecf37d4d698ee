"""A step from one arch to another, where the GPU's limits change as well as the figures."""

from ...common.text import percent
from ...db.metrics import KernelFigures
from .context import Context
from .resources import occupancy_of
from .step import Step, judge_step
from .verdicts import CRITICAL, MAJOR, Change, Verdict


def judge_arch_step(before: KernelFigures, after: KernelFigures, first_arch: str, context: Context) -> Step:
    """`context` is the second arch's. The figures are weighed there, and then what that GPU takes away is added."""
    step = judge_step(before, after, context)
    fit = _lost_fit(before, after, first_arch, context)
    if fit is None or fit.severity <= step.loss():
        return step
    return Step((fit, *step.losses), step.gains)


def _lost_fit(before: KernelFigures, after: KernelFigures, first_arch: str, context: Context) -> Verdict | None:
    old, new = occupancy_of(before, context._replace(arch=first_arch)), occupancy_of(after, context)
    if old is None or new is None or not old.warps:
        return None
    limit = (f"limited by {new.limiter}",)
    if not new.warps:
        return Verdict("occupancy", CRITICAL, Change(f"cannot launch {new.block_size} threads", limit, 1))
    # An SM that holds fewer warps and is as full, or holds more and has as many, has lost nothing.
    lost = min(1 - new.warps / old.warps, 1 - new.occupancy / old.occupancy)
    if lost <= 0 or lost < context.warps_lost:
        return None
    text = f"occupancy {percent(old.occupancy)} -> {percent(new.occupancy)}, {old.warps} -> {new.warps} warps per SM"
    return Verdict("occupancy", MAJOR, Change(text, limit, lost))
