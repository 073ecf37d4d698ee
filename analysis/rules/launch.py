"""A kernel that cannot launch as it is declared. That needs no second build to be judged against."""

from ...db.metrics import KernelFigures
from .context import Context
from .resources import BOUNDS, RESOURCES, occupancy_of
from .verdicts import CRITICAL, NONE, Change, Rule, Severity, Verdict

LAUNCH = "launch"


def judge_launch(figures: KernelFigures, context: Context) -> Verdict | None:
    """None if it launches, or nothing is known of how it is launched. A block size that was only seen does not bind."""
    if context.block_size_was_seen:
        context = context._replace(block_size=None)
    if not (context.block_size or context.dynamic_smem):
        return None
    fit = occupancy_of(figures, context)
    if fit is None or fit.warps:
        return None
    if context.may_be_retuned and figures.launch_bounds:
        return None  # A library launches its own kernels, at their bounds.
    causes = {
        "registers": f"{figures.registers} registers",
        "shared memory": f"{(figures.smem or 0) + context.dynamic_smem:,} bytes of shared memory",
        "launch bounds": f"launch bounds of {figures.launch_bounds}",
    }
    cause = f" with {causes[fit.limiter]}" if fit.limiter in causes else ""
    threads = f" {fit.block_size} threads" if context.block_size else ""
    effect = f"largest block {fit.max_block_size}" if fit.max_block_size else "no block fits"
    return Verdict(LAUNCH, CRITICAL, Change(f"cannot launch{threads}{cause}", (effect,), 1))


def _severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    return CRITICAL if judge_launch(after, context) else NONE


def _describe(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    verdict = judge_launch(after, context)
    return verdict.change if verdict else Change("launches")


LAUNCH_RULE = Rule(LAUNCH, (*RESOURCES, *BOUNDS), _severity, _describe)
"""No rule of a step: where an earlier build does launch, the rule of the resource that grew tells it."""
