"""The verdict rules: how much one change matters. docs/findings.md states them for users."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ...common.arch import MAX_BLOCK_SIZE
from ...common.text import percent
from ...config.settings import CaseSettings
from ...db.metrics import CONSTANT_LIMIT, METRICS, Metric
from .occupancy import Demand, Occupancy, occupancy
from .verdicts import CRITICAL, MAJOR, MINOR, NONE, Change, Severity

Values = tuple[Any, ...]
"""One side's figures, in the order of a rule's columns."""


class Context(NamedTuple):
    """Where a kernel runs, and the thresholds that it is held to."""

    arch: str
    block_size: int | None
    dynamic_smem: int
    in_library: bool
    """Whether the kernel is one of those that ship with the toolkit, and so change with it."""
    warps_lost: float
    local_growth: float
    local_growth_bytes: int
    constant_share: float
    bounds_known: bool = True
    """False for figures from a log, which does not show launch bounds."""

    @classmethod
    def of(cls, settings: CaseSettings, kernel: str | None, arch: str) -> "Context":
        shape = settings.shape_of(kernel) if kernel else settings
        in_library = (kernel or "").startswith(("cub::", "thrust::"))
        return cls(arch, shape.block_size, shape.dynamic_smem or 0, in_library, **vars(settings.thresholds))


@dataclass(frozen=True)
class Rule:
    kind: str
    columns: tuple[str, ...]
    watched: int
    """How many of the first columns it judges. The others only bear on the consequence."""
    severity: Callable[[Values, Values, Context], Severity]
    describe: Callable[[Values, Values, Context], Change]


class Verdict(NamedTuple):
    kind: str
    severity: Severity
    change: Change


def judge_kernel(before: Mapping[str, Any], after: Mapping[str, Any], context: Context) -> list[Verdict]:
    """All that got worse between two rows of figures, worst first. Swap the rows for what got better."""
    verdicts = []
    for rule in KERNEL_RULES:
        old, new = (tuple(side.get(column) for column in rule.columns) for side in (before, after))
        if old != new and (severity := rule.severity(old, new, context)):
            verdicts.append(Verdict(rule.kind, severity, rule.describe(old, new, context)))
    return sorted(verdicts, key=lambda verdict: (verdict.severity, verdict.change.size), reverse=True)


def demand_of(figures: Mapping[str, Any], context: Context) -> Demand | None:
    if figures.get("registers") is None:
        return None
    # Tools print shared memory and barriers only where a kernel uses some.
    smem, barriers = figures.get("smem") or 0, figures.get("barriers") or 0
    bounds = figures.get("max_threads"), figures.get("required_threads")
    return Demand(figures["registers"], smem, context.dynamic_smem, barriers, *bounds)


def occupancy_of(figures: Mapping[str, Any], context: Context) -> Occupancy | None:
    demand = demand_of(figures, context)
    return demand and occupancy(context.arch, demand, context.block_size)


def _arrow(label: str, before: int, after: int, unit: str) -> str:
    return f"{label} {before:,} -> {after:,} {unit}".rstrip()


def _rose(before: int | None, after: int | None) -> bool:
    return before is not None and after is not None and after > before


# Resources that decide how many warps are resident.

_RESOURCES = ("registers", "smem", "barriers")
_BOUNDS = ("max_threads", "required_threads")


def _retuned(columns: tuple[str, ...], before: Values, after: Values, context: Context) -> bool:
    """A library that picks another block or tile size trades occupancy for work per thread, and means to."""
    smem = columns.index("smem")
    return before[-2:] != after[-2:] or (context.in_library and before[smem] != after[smem])


@lru_cache(maxsize=2**17)
def _resource_severity(columns: tuple[str, ...], before: Values, after: Values, context: Context) -> Severity:
    if not _rose(before[0], after[0]):
        return NONE
    if _retuned(columns, before, after, context):
        return MINOR
    demand = demand_of(dict(zip(columns, before, strict=True)), context)
    if demand is None:
        return MINOR
    old = occupancy(context.arch, demand, context.block_size)
    new = occupancy(context.arch, replace(demand, **{columns[0]: after[0]}), context.block_size)
    if old is None or new is None or not old.warps:
        return MINOR
    if not new.warps:
        return CRITICAL
    if old.warps - new.warps >= old.warps * context.warps_lost:
        return MAJOR
    any_size_may_be_used = context.block_size is None and context.bounds_known and not any(before[-2:])
    return MAJOR if any_size_may_be_used and old.max_block_size == MAX_BLOCK_SIZE > new.max_block_size else MINOR


@lru_cache(maxsize=2**15)
def _describe_resource(columns: tuple[str, ...], before: Values, after: Values, context: Context) -> Change:
    metric = METRICS[columns[0]]
    text = _arrow(metric.label, before[0], after[0], metric.unit)
    if _retuned(columns, before, after, context):
        return Change(text, ("retuned, with another block or tile size",))
    old, new = (occupancy_of(dict(zip(columns, side, strict=True)), context) for side in (before, after))
    if old is None or new is None:
        return Change(text, (f"occupancy on {context.arch} is unknown",))
    if old.warps and not new.warps:
        return Change(text, (f"cannot launch {new.block_size} threads", f"largest block {new.max_block_size}"), 1)
    if new.warps and not old.warps:
        return Change(text, (f"launches {new.block_size} threads",), 1)
    effects = []
    if old.warps != new.warps:
        effects.append(f"occupancy {percent(old.occupancy)} -> {percent(new.occupancy)}")
    if old.max_block_size == MAX_BLOCK_SIZE > new.max_block_size:
        effects.append(f"cannot launch {MAX_BLOCK_SIZE} threads (largest block {new.max_block_size})")
    elif old.max_block_size != new.max_block_size:
        effects.append(f"largest block {old.max_block_size} -> {new.max_block_size}")
    return Change(text, tuple(effects), abs(old.warps - new.warps) / max(old.warps, new.warps, 1))


def _resource_rule(name: str) -> Rule:
    columns = (name, *(other for other in _RESOURCES if other != name), *_BOUNDS)
    severity, describe = partial(_resource_severity, columns), partial(_describe_resource, columns)
    return Rule(METRICS[name].kind, columns, 1, severity, describe)


# Local memory. A kernel and its callees count together, so that inlining a function that spills is no change.

_LOCAL = (
    "cumulative_stack",
    "stack",
    "callee_stack",
    "spill_stores",
    "callee_spill_stores",
    "spill_loads",
    "callee_spill_loads",
)


def local_totals(before: Values, after: Values) -> dict[str, tuple[int, int]]:
    def total(*places: int) -> tuple[int, int]:
        known = [place for place in places if before[place] is not None and after[place] is not None]
        return sum(before[place] for place in known), sum(after[place] for place in known)

    stack = total(0) if None not in (before[0], after[0]) else total(1, 2)
    return {"spill stores": total(3, 4), "spill loads": total(5, 6), "stack": stack}


@lru_cache(maxsize=2**17)
def _local_severity(before: Values, after: Values, context: Context) -> Severity:
    def jumped(old: int, new: int) -> bool:
        return new > old and (not old or new - old >= max(old * context.local_growth, context.local_growth_bytes))

    stores, loads, stack = totals = local_totals(before, after).values()
    more_traffic = stores[1] + loads[1] > stores[0] + loads[0]
    if jumped(*stack) or (more_traffic and (jumped(*stores) or jumped(*loads))):
        return MAJOR
    return MINOR if any(new > old for old, new in totals) else NONE


def _describe_local(before: Values, after: Values, context: Context) -> Change:
    changed = {label: pair for label, pair in local_totals(before, after).items() if pair[0] != pair[1]}
    text = ", ".join(_arrow(label, *pair, "") for label, pair in changed.items()) + " bytes"
    effects = []
    stores, _, stack = local_totals(before, after).values()
    if stores[1] and not stores[0]:
        effects.append("first spills")
    elif stack[1] and not stack[0]:
        effects.append("first stack frame")
    if all(before[own] == after[own] for own in (1, 3, 5)):
        effects.append("in a function that it calls")
    most = max((abs(new - old) for old, new in changed.values()), default=0)
    return Change(text, tuple(effects), min(1, math.log2(1 + most) / 16))


def _new_advisories(before: Values, after: Values) -> list[str]:
    if before[0] is None or after[0] is None:
        return []
    return sorted(set(after[0].splitlines()) - set(before[0].splitlines()))


def _describe_advisories(before: Values, after: Values, context: Context) -> Change:
    if added := _new_advisories(before, after):
        return Change(f"new ptxas advisory {', '.join(added)}", size=0.5)
    return Change(f"no more ptxas advisory {', '.join(_new_advisories(after, before))}")


def _plain_rule(metric: Metric) -> Rule:
    """For a metric with no known consequence."""

    def severity(before: Values, after: Values, context: Context) -> Severity:
        old, new = before[0], after[0]
        return MINOR if old is not None and new is not None and (new - old) * metric.worse > 0 else NONE

    def describe(before: Values, after: Values, context: Context) -> Change:
        share = abs(after[0] - before[0]) / max(before[0], after[0], 1)
        return Change(_arrow(metric.label, before[0], after[0], metric.unit), size=share / 10)

    return Rule(metric.kind, (metric.name,), 1, severity, describe)


KERNEL_RULES = (
    *map(_resource_rule, _RESOURCES),
    Rule("local memory", _LOCAL, len(_LOCAL), _local_severity, _describe_local),
    Rule(
        "advisory",
        ("advisory_codes",),
        1,
        lambda before, after, _: MAJOR if _new_advisories(before, after) else NONE,
        _describe_advisories,
    ),
    *(_plain_rule(metric) for name, metric in METRICS.items() if name not in (*_RESOURCES, *_LOCAL)),
)


def _constants_severity(before: Values, after: Values, context: Context) -> Severity:
    if not _rose(before[0], after[0]):
        return NONE
    return MAJOR if after[0] > CONSTANT_LIMIT * context.constant_share else MINOR


def _describe_constants(before: Values, after: Values, context: Context) -> Change:
    room = CONSTANT_LIMIT - after[0]
    effect = f"{room:,} bytes left of {CONSTANT_LIMIT:,}" if room >= 0 else f"{-room:,} bytes over the limit"
    return Change(_arrow("constant memory", before[0], after[0], "bytes"), (effect,), min(1, after[0] / CONSTANT_LIMIT))


CONSTANTS_RULE = Rule("constant memory", ("constant_bytes",), 1, _constants_severity, _describe_constants)


def _build_severity(before: Values, after: Values, context: Context) -> Severity:
    (was, had_kernels, _), (now, has_kernels, _) = before, after
    return CRITICAL if was == "ok" and (now != "ok" or (had_kernels and not has_kernels)) else NONE


def _describe_build(before: Values, after: Values, context: Context) -> Change:
    (was, _, _), (now, has_kernels, reason) = before, after
    if now != "ok":
        text = {"crashed": "the compiler crashes", "timeout": "the build times out"}.get(now, "no longer builds")
        return Change(text, (reason,) if reason else (), 1)
    if was != "ok":
        return Change("builds", size=1)
    return Change("has kernels" if has_kernels else "lost all its kernels", size=1)


BUILD_RULE = Rule("build", ("status", "has_kernels", "reason"), 2, _build_severity, _describe_build)

KINDS = tuple(dict.fromkeys(rule.kind for rule in (*KERNEL_RULES, CONSTANTS_RULE, BUILD_RULE)))
