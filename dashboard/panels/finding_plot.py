"""The picture of a finding: a kernel's metric, a case's constant memory, or its builds, over toolkits."""

from typing import Any

from ...analysis.findings.tables import ShownSide
from ...analysis.kernels.constants.stored import constant_budgets
from ...analysis.kernels.grid_queries import builds_of
from ...analysis.kernels.history import KernelHistory
from ...common.arch import arch_order
from ...common.errors import unknown
from ...db.finding_record import Finding
from ...db.metrics import METRICS, TITLES
from ...db.results import Selection
from ...db.toolkits import load_toolkits
from .. import links
from ..page import View
from ..plots.constants import constants_figure
from ..plots.history import history_figure
from ..widgets import badge, card, graph, link, plain_table, select

_HEIGHT = 300


def kernel_plot(view: View[Any], finding: Finding, arch: str, kernel: KernelHistory, shown: list[ShownSide]) -> Any:
    metric = view.params.metric or _telling_metric(finding.kind, shown)
    if metric not in TITLES:
        raise unknown("metric", metric[:80], TITLES)

    def to_kernel(cell: dict[str, Any]) -> str:
        if cell["gap"] and cell["build"]:
            return links.build(cell["build"])
        where = {"arch": cell["arch"], "metric": metric, "toolkit": cell["toolkit_label"]}
        revision = None if finding.current else finding.revision
        return links.kernel(kernel.history, finding.variant, revision=revision, **where)

    figure = history_figure(kernel, metric, arch=arch, findings=[finding], link=to_kernel, height=_HEIGHT)
    # Archs often have the same figures, and the one that the page speaks of must not be hidden.
    ranked = [trace | {"legendrank": rank} for rank, trace in enumerate(figure["data"])]
    figure["data"] = sorted(ranked, key=lambda trace: trace.get("name") == arch)
    plot = graph(figure, "history", f"{TITLES[metric]} of {kernel.kernel} over toolkits", _HEIGHT)
    return card("Over toolkits", plot, actions=[select(view, "metric", "Metric", TITLES, metric)])


def case_plot(view: View[Any], finding: Finding, arch: str) -> Any:
    if finding.kind == "constant memory" and finding.current:
        for case in constant_budgets(view.connection, Selection([finding.case_id], archs=[arch])):
            label = f"Constant memory of {case.label} on {arch}"
            more = link("All symbols", links.constants(finding.case_label))
            return card(
                "Over toolkits", graph(constants_figure(case.budgets, "module"), "budget", label), actions=[more]
            )
    stored = {(b.toolkit.id, b.arch): b for b in builds_of(view.connection, [finding.revision_id], Selection())}
    archs = sorted({arch for _, arch in stored}, key=arch_order)

    def cell(toolkit_id: int, arch: str) -> Any:
        build = stored.get((toolkit_id, arch))
        return build and link(badge(build.status), links.build(build.id))

    rows = [[t.title, *(cell(t.id, arch) for arch in archs)] for t in load_toolkits(view.connection).values()]
    rows = [row for row in rows if any(each is not None for each in row[1:])]
    return card("Over toolkits", plain_table(["toolkit", *archs], rows), about="Each build leads to its log.")


def _telling_metric(kind: str, shown: list[ShownSide]) -> str:
    """Of those that the finding is about, the one that moved most."""

    def movement(metric: str) -> float:
        values = [value for side in shown if (value := side.figures.get(metric)) is not None]
        return max(values, default=0) - min(values, default=0)

    return max((name for name, metric in METRICS.items() if metric.kind == kind), key=movement, default="registers")
