"""What repro/judge.py looks for, in the names that it prints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...analysis.rules import RUN_TIME, local_totals
from ...db.advisories import ptxas_words
from ...db.metrics import METRICS
from ...db.recipe import Unit
from ...db.records import LINKED
from ..rebuild.observation import Observation
from ..rebuild.regression import Regression
from ..rebuild.session import RebuildSession
from .figures import MICROSECONDS, OTHER_OUTPUTS, whole_run_figure
from .shipped import judge

_NOTHING_IS_RUN = (
    "This script runs no kernel. It checks that each side gives the machine code that was replayed on a GPU, and then "
    "prints what that replay measured."
)


class ReportedFigures(NamedTuple):
    figures: dict[str, list[int]]
    """Good and bad for each figure that is shown."""
    watched: list[str]
    """The names of those that the verdict rests on."""


def expectation(
    session: RebuildSession, units: Sequence[Unit], good: Observation, bad: Observation, title: str
) -> dict[str, Any]:
    regression, module = session.regression, session.regression.finding.module
    figures, watched = reported_figures(regression, good, bad)
    step = next((str(index) for index, unit in enumerate(units) if unit.source == module), "0")
    kernels = filter(None, (regression.kernel_in(trial.compiled.result) for trial in (session.good, session.bad)))
    about = "kernel"
    if regression.about_build:
        about = "build"
    elif regression.about_module:
        about = "constants"
    unread = [name for name in figures if about == "kernel" and name not in judge.KERNEL_FIGURES]
    return {
        "title": title,
        "about": about,
        "arch": regression.arch,
        "step": "link" if module == LINKED else step,
        "figures": figures,
        "watched": watched,
        "by_code": {name: dict(zip(_code_hashes(session), figures[name], strict=True)) for name in unread},
        "symbols": list(dict.fromkeys(filter(None, [good.symbol, bad.symbol]))),
        "callees": sorted({function.symbol for kernel in kernels for function in kernel.functions}),
        "stack_by_frames": None in (good.kernel.cumulative_stack, bad.kernel.cumulative_stack),
        "advisories": sorted(map(ptxas_words, bad.advisories_beyond(good))),
        "block_size": regression.context.block_size,
        "failure": bad.status,
        "reason": bad.reason,
        "note": _NOTHING_IS_RUN if regression.about_a_run else "",
        "caveat": ", as was measured of this very machine code" if regression.about_a_run else "",
    }


def reported_figures(regression: Regression, good: Observation, bad: Observation) -> ReportedFigures:
    def both(name: str) -> list[int]:
        return [getattr(side.figures, name) or 0 for side in (good, bad)]

    if regression.about_build:
        return ReportedFigures({"reported failure": [0, 1]}, ["reported failure"])
    if regression.about_module:
        return ReportedFigures({"constant memory": both("constant_bytes")}, ["constant memory"])
    totals = local_totals(good.kernel, bad.kernel)
    usual = {"registers": both("registers")} | {total.label: [total.before, total.after] for total in totals}
    if regression.about_a_run:
        name = MICROSECONDS if regression.kind == RUN_TIME else OTHER_OUTPUTS
        sides = [regression.judged(side) for side in (good, bad)]
        values = [whole_run_figure(name, side._asdict() if side else {}) or 0 for side in sides]
        return ReportedFigures({name: values} | usual, [name])
    if regression.kind == "local memory":
        shares = {total.label: (total.after - total.before) / max(total.after, 1) for total in totals}
        return ReportedFigures(usual, [name for name, share in shares.items() if share == max(shares.values())])
    if regression.kind == "advisory":
        return ReportedFigures({"new advisories": [0, len(bad.advisories_beyond(good))]} | usual, ["new advisories"])
    if regression.kind == "launch bounds":
        bounds = [side.kernel.launch_bounds or 0 for side in (good, bad)]
        return ReportedFigures({"refused launches": [0, 1], "launch bounds": bounds} | usual, ["refused launches"])
    metric = METRICS[regression.rule.watched[0]]
    return ReportedFigures({metric.label: both(metric.name)} | usual, [metric.label])


def _code_hashes(session: RebuildSession) -> list[str]:
    """A hash of the kernel's code on each side, by which judge.py knows a figure that it has no reader for."""
    hashes = []
    for trial in (session.good, session.bad):
        cubins = {module.name: module.cubin for module in trial.compiled.modules if module.cubin}
        sections, _ = judge.read_sections(cubins.get(LINKED) or cubins[session.regression.finding.module or ""])
        hashes.append(judge.code_hash(sections, trial.observation.symbol or ""))
    return hashes
