"""What repro/judge.py looks for, in the names that it prints."""

from collections.abc import Sequence
from typing import Any

from ...analysis.rules.judge import BUILD_RULE, CONSTANTS_RULE, KERNEL_RULES, local_totals
from ...db.metrics import METRICS
from ...db.recipe import Unit
from ...db.records import LINKED
from ..rebuild.regression import Observation, Regression
from ..rebuild.session import RebuildSession

_LOCAL_COLUMNS = next(rule.columns for rule in KERNEL_RULES if rule.kind == "local memory")


def expectation(
    session: RebuildSession, units: Sequence[Unit], good: Observation, bad: Observation, title: str
) -> dict[str, Any]:
    regression = session.regression
    figures, watched = reported_figures(regression, good, bad)
    module = regression.finding.module
    step = next((str(index) for index, unit in enumerate(units) if unit.source == module), "0")
    kernels = filter(None, (regression.kernel_in(trial.compiled.result) for trial in (session.good, session.bad)))
    return {
        "title": title,
        "about": "build"
        if regression.rule is BUILD_RULE
        else "constants"
        if regression.rule is CONSTANTS_RULE
        else "kernel",
        "arch": regression.arch,
        "step": "link" if module == LINKED else step,
        "figures": figures,
        "watched": watched,
        "symbols": list(dict.fromkeys(filter(None, [good.symbol, bad.symbol]))),
        "callees": sorted({function.symbol for kernel in kernels for function in kernel.functions}),
        "stack_by_frames": any((side.figures or {}).get("cumulative_stack") is None for side in (good, bad)),
        "advisories": sorted(bad.advisories_beyond(good)),
        "failure": bad.status,
        "reason": bad.reason,
        "note": "",
    }


def reported_figures(
    regression: Regression, good: Observation, bad: Observation
) -> tuple[dict[str, list[int]], list[str]]:
    """Good and bad for each figure that is shown, and the names of those that the verdict rests on."""
    old, new, first = good.figures or {}, bad.figures or {}, regression.rule.columns[0]
    if regression.rule is BUILD_RULE:
        return {"reported failure": [0, 1]}, ["reported failure"]
    if regression.rule is CONSTANTS_RULE:
        return {"constant memory": [old[first], new[first]]}, ["constant memory"]
    totals = local_totals(*(tuple(side.get(column) for column in _LOCAL_COLUMNS) for side in (old, new)))
    figures = {"registers": [old["registers"], new["registers"]]} | {name: list(pair) for name, pair in totals.items()}
    if regression.rule.kind == "local memory":
        shares = {name: (after - before) / max(after, 1) for name, (before, after) in totals.items()}
        return figures, [name for name, share in shares.items() if share == max(shares.values())]
    if regression.rule.kind == "advisory":
        return {"new advisories": [0, len(bad.advisories_beyond(good))]} | figures, ["new advisories"]
    label = METRICS[first].label
    return {label: [old[first], new[first]]} | figures, [label]
