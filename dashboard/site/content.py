"""What each page of the static site shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ...analysis.findings.search import Filter, search_findings
from ...analysis.findings.tables import before_and_after, shown_sides
from ...analysis.findings.triage_history import triage_history
from ...analysis.kernels.constants.stored import constant_budgets
from ...analysis.kernels.heat import HeatRow, heat_map
from ...analysis.kernels.history import KernelHistory, gap_groups, kernel_history
from ...analysis.kernels.overview_queries import built_places
from ...analysis.kernels.show import Grid
from ...common.arch import arch_order
from ...db.cases import StoredCase
from ...db.finding_record import Finding
from ...db.metrics import TITLES
from ...db.results import Selection
from ...db.run_grid import run_page
from ...db.toolkits import StoredToolkit, load_toolkits
from ..plots.constants import constants_figure
from ..plots.history import history_figure
from ..plots.parts import Figure
from .privacy import without_folders

_HEAT_METRICS = ("registers", "occupancy", "stack", "spill_stores")
_HEAT_ROWS = 20


class Heat(NamedTuple):
    arch: str
    metric: str
    toolkits: Sequence[StoredToolkit]
    rows: Sequence[HeatRow]
    pages: dict[tuple[str, str], str]
    """Every heat map's, by arch and metric."""


def summary(
    connection: Connection, cases: Sequence[StoredCase], findings: Sequence[Finding], kernel_count: int
) -> dict[str, Any]:
    run = next(iter(run_page(connection, limit=1)), None)
    with_news = {row.id for row in search_findings(connection, Filter(run=run.id))} if run else set()
    still_open = [finding for finding in findings if finding.status == "open"]
    return {
        "run": run,
        "news": [finding for finding in findings if finding.id in with_news],
        "still_open": still_open,
        "severities": Counter(finding.severity for finding in still_open),
        "fixed": sum(finding.status == "fixed" for finding in findings),
        "case_count": len({case.name for case in cases}),
        "kernel_count": kernel_count,
        "toolkits": list(load_toolkits(connection).values()),
    }


def heat_maps(
    connection: Connection, cases: Sequence[StoredCase], findings: Sequence[Finding], narrowed: bool
) -> dict[str, Heat | None]:
    """By page. The first page has the registers on the arch of the worst finding."""
    places, stored = built_places(connection), load_toolkits(connection).values()
    archs = sorted({place.arch for place in places}, key=arch_order)
    if not archs:
        return {"index.html": None}
    pages = {(arch, metric): f"overview-{arch}-{metric}.html" for arch, metric in product(archs, _HEAT_METRICS)}
    pages[next((f.arch for f in findings if f.arch in archs), archs[0]), _HEAT_METRICS[0]] = "index.html"

    def rows(arch: str, metric: str) -> list[HeatRow]:
        if not narrowed:
            return list(heat_map(connection, arch, metric, limit=_HEAT_ROWS)[1])
        found: list[HeatRow] = []
        for case in cases:
            similar = heat_map(connection, arch, metric, f"{case.name}:{case.variant}/")[1]
            found += islice((r for r in similar if (r.case, r.variant) == (case.name, case.variant)), _HEAT_ROWS)
        return sorted(found, key=lambda row: row.finding is None)[:_HEAT_ROWS]

    def heat(arch: str, metric: str) -> Heat:
        shown = rows(arch, metric)
        used = {id_ for row in shown for id_, cell in row.cells.items() if cell.status != "unsupported"}
        return Heat(arch, metric, [toolkit for toolkit in stored if toolkit.id in used], shown, pages)

    return {name: heat(*key) for key, name in pages.items()}


def finding(connection: Connection, row: Finding, notes: bool) -> dict[str, Any]:
    plot, measured = None, {}
    if row.history:
        history = replace(_history(connection, row.history, row.variant, row.revision), findings=[row])
        plot = history_figure(history, history.leading_metric, arch=row.arch, height=320)
        measured = {cell["build"]: cell for cell in history.grid.measured}
    elif row.kind == "constant memory" and row.current:
        plot = _constants(connection, row)
    return {
        "finding": row,
        "plot": plot,
        "comparison": before_and_after(row.arch, shown_sides(row, row.lead, measured), of_kernel=bool(row.history)),
        "entries": triage_history(connection, row.id) if notes else [],
    }


def kernel(connection: Connection, history: str, variant: str) -> dict[str, Any]:
    """A plot for each figure that changes, and a line of text for each that does not."""
    found = _history(connection, history, variant)
    values = {metric: {cell[metric] for cell in found.grid.measured} - {None} for metric in TITLES}
    drawn = dict.fromkeys([found.leading_metric, "registers", *(m for m in TITLES if len(values[m]) > 1)])
    plots = {metric: history_figure(found, metric, height=320 if index else 360) for index, metric in enumerate(drawn)}
    steady = {metric: value for metric in TITLES if metric not in drawn for value in values[metric]}
    return {"kernel": found, "plots": plots, "steady": steady, "gaps": gap_groups(found)}


def _history(connection: Connection, history: str, variant: str, revision: str | None = None) -> KernelHistory:
    """Reasons lose their folders before a hover label breaks them into lines."""
    found = kernel_history(connection, history, variant, revision)
    cells = [cell | {"reason": without_folders(cell["reason"])} if cell["gap"] else cell for cell in found.cells]
    return replace(found, grid=Grid(found.grid.toolkits, found.grid.archs, cells))


def _constants(connection: Connection, row: Finding) -> Figure | None:
    for case in constant_budgets(connection, Selection([row.case_id], archs=[row.arch])):
        budgets = [
            replace(
                budget,
                reason=without_folders(budget.reason),
                modules=tuple(replace(share, module=without_folders(share.module)) for share in budget.modules),
            )
            for budget in case.budgets
        ]
        return constants_figure(budgets, "module")
    return None
