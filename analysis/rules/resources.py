"""The resources that decide how many warps are resident: registers, shared memory and barriers."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...common.arch import MAX_BLOCK_SIZE
from ...common.text import percent
from ...db.metrics import METRICS, KernelFigures
from .context import Context
from .occupancy import Demand, Occupancy, occupancy
from .verdicts import CRITICAL, MAJOR, MINOR, NONE, Change, Severity, arrow, would_be_major

RESOURCES = ("registers", "smem", "barriers")
BOUNDS = ("max_threads", "required_threads")
USUAL_BLOCK_SIZES = (64, 128, 192, 256, 512, 1024)


def block_size_of(figures: KernelFigures, context: Context) -> int | None:
    """The size that a kernel is judged at. With None, it is judged at its best one."""
    if context.block_size and context.block_size_was_seen and not _allows(figures, context.block_size):
        return figures.launch_bounds
    return context.block_size or figures.launch_bounds


def demand_of(figures: KernelFigures, context: Context) -> Demand | None:
    if figures.registers is None:
        return None
    # Tools print shared memory and barriers only where a kernel uses some.
    smem, barriers = figures.smem or 0, figures.barriers or 0
    return Demand(
        figures.registers, smem, context.dynamic_smem, barriers, figures.max_threads, figures.required_threads
    )


def occupancy_of(figures: KernelFigures, context: Context) -> Occupancy | None:
    demand = demand_of(figures, context)
    return demand and occupancy(context.arch, demand, block_size_of(figures, context))


class _Cost(NamedTuple):
    """How the kernel fits with the smaller and with the larger amount of one resource, while all else is held."""

    lean: Occupancy
    heavy: Occupancy
    block_size: int | None


@lru_cache(maxsize=64)
def _cost(resource: str, lean: KernelFigures, heavy: KernelFigures, context: Context) -> _Cost | None:
    demand = demand_of(lean, context)
    if demand is None:
        return None
    # Launch bounds that were added or removed still tell how the other side is launched.
    size = block_size_of(heavy, context) or block_size_of(lean, context)
    rebounded = replace(demand, max_threads=heavy.max_threads, required_threads=heavy.required_threads)
    as_it_was = occupancy(context.arch, demand, block_size_of(lean, context) or size)
    with_new_bounds = occupancy(context.arch, rebounded, size)
    grown = occupancy(context.arch, replace(rebounded, **{resource: getattr(heavy, resource)}), size)
    if as_it_was is None or with_new_bounds is None or grown is None:
        return None
    # What other launch bounds cost is not this resource's doing.
    return _Cost(min(as_it_was, with_new_bounds, key=lambda fit: fit.warps), grown, size)


def _retuned(before: KernelFigures, after: KernelFigures, context: Context) -> bool:
    """A library that picks another block or tile size trades occupancy for work per thread, and means to."""
    reshaped = any(getattr(before, name) != getattr(after, name) for name in ("smem", *BOUNDS))
    return context.may_be_retuned and (reshaped or context.rewritten)


def resource_severity(resource: str, before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    old, new = getattr(before, resource), getattr(after, resource)
    if old is None or new is None or new <= old:
        return NONE
    cost = _cost(resource, before, after, context)
    if cost is None or not cost.lean.warps or _retuned(before, after, context):
        return MINOR
    if not cost.heavy.warps:
        return CRITICAL
    if cost.lean.warps - cost.heavy.warps >= cost.lean.warps * context.warps_lost:
        return MAJOR
    any_size_may_be_used = cost.block_size is None and not before.from_log and not after.from_log
    if any_size_may_be_used and cost.lean.max_block_size == MAX_BLOCK_SIZE > cost.heavy.max_block_size:
        return MAJOR
    return MINOR


def describe_resource(resource: str, before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    metric = METRICS[resource]
    text = arrow(metric.label, getattr(before, resource), getattr(after, resource), metric.unit)
    if _retuned(before, after, context):
        return Change(text, ("retuned, with another block or tile size",))
    rose = getattr(after, resource) > getattr(before, resource)
    lean, heavy = (before, after) if rose else (after, before)
    cost = _cost(resource, lean, heavy, context)
    if cost is None:
        return Change(text, (f"occupancy on {context.arch} is unknown",))
    old, new = (cost.lean, cost.heavy) if rose else (cost.heavy, cost.lean)
    if old.warps and not new.warps:
        return Change(text, (f"cannot launch {new.block_size} threads", f"largest block {new.max_block_size}"), 1)
    if new.warps and not old.warps:
        return Change(text, (f"launches {new.block_size} threads",), 1)

    effects, major_at = [], ()
    if old.warps != new.warps:
        whole = occupancy_of(heavy, context._replace(block_size=cost.block_size))
        by_itself = " by itself" if whole and whole.warps != cost.heavy.warps else ""
        effects.append(f"occupancy {percent(old.occupancy)} -> {percent(new.occupancy)}{by_itself}")
    if cost.block_size is None:
        effects += _largest_block(old, new)
        if resource_severity(resource, before, after, context) == MINOR:
            major_at = _sizes_that_suffer(resource, before, after, context)
    if major_at:
        effects.append(would_be_major(major_at))
    return Change(text, tuple(effects), abs(old.warps - new.warps) / max(old.warps, new.warps, 1), major_at)


def frees_warps(before: KernelFigures, after: KernelFigures, context: Context) -> bool:
    """Whether more warps are resident for the registers that fell."""
    cost = _cost("registers", after, before, context)
    return cost is not None and cost.lean.warps > cost.heavy.warps


def _largest_block(old: Occupancy, new: Occupancy) -> list[str]:
    if old.max_block_size == MAX_BLOCK_SIZE > new.max_block_size:
        return [f"cannot launch {MAX_BLOCK_SIZE} threads (largest block {new.max_block_size})"]
    if old.max_block_size != new.max_block_size:
        return [f"largest block {old.max_block_size} -> {new.max_block_size}"]
    return []


def _sizes_that_suffer(resource: str, before: KernelFigures, after: KernelFigures, context: Context) -> tuple[int, ...]:
    return tuple(
        size
        for size in USUAL_BLOCK_SIZES
        if resource_severity(resource, before, after, context._replace(block_size=size)) >= MAJOR
    )


def _allows(figures: KernelFigures, size: int) -> bool:
    return size <= (figures.max_threads or size) and size == (figures.required_threads or size)


def bounds_severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    size = context.block_size
    if size is None or context.may_be_retuned or context.block_size_was_seen:
        return NONE
    return CRITICAL if _allows(before, size) and not _allows(after, size) else NONE


def describe_bounds(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    old, new = (side.required_threads or side.max_threads or "none" for side in (before, after))
    effect = "cannot launch" if bounds_severity(before, after, context) else "launches"
    return Change(f"launch bounds {old} -> {new}", (f"{effect} {context.block_size} threads",), 1)
