"""Runs: the status grid of one run's matrix, its failures, and the list of all runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from dash import html
from sqlalchemy import Row

from ...analysis.findings.wording import case_label
from ...analysis.findings.words import shown_in
from ...analysis.kernels.failures import Failures, failures_in
from ...common.arch import arch_order
from ...common.blocks import Item, ItemList
from ...common.errors import InputError
from ...common.text import counted
from ...db import run_grid
from ...db.run_grid import FAILURES
from ...db.runs import Matrix
from ...db.toolkits import StoredToolkit, load_toolkits
from .. import links
from .. import widgets as ui
from ..page import Page, Params, View

_GRID_ROWS = 25
_MOST_CAUSES = 8
_SIGNS = {"ok": "●", "unsupported": "○", "failed": "✖", "crashed": "✖", "timeout": "▲", "not built": "·"}
_STATUSES = {"failures": FAILURES, "unsupported": ("unsupported",), "ok": ("ok",), "all": ()}


class Query(Params, frozen=True):
    run: int | None = None
    q: str = ""
    status: Literal["failures", "unsupported", "ok", "all"] = "failures"


def render(view: View[Query]) -> list[Any]:
    run = run_grid.load_run(view.connection, view.params.run)
    if run is None:
        raise InputError(f"there is no run {view.params.run} in this database.")
    matrix, stored = run_grid.covered_by(view.connection, run), load_toolkits(view.connection)
    counts = run_grid.status_counts(view.connection, matrix)
    rows = run_grid.matrix_rows(view.connection, matrix)
    cases = [row for row in rows if shown_in(view.params.q, f"{row.case}:{row.variant}")]
    toolkits = [toolkit for toolkit in stored.values() if toolkit.id in matrix.toolkit_ids]
    about = [ui.name(f"ptxwatch {run.kind}"), " · ", ui.when(run.started), f" · {_ending(run._mapping)}"]
    return [
        ui.heading(f"Run {run.id}", [*about, f" · {run.runner} runner" if run.runner else ""]),
        *(ui.note(ui.clip(problem, 600), warning=True) for problem in run.problems[:20]),
        _tiles(view, matrix, counts),
        _causes(view, failures_in(view.connection, matrix)),
        _grid(view, matrix, cases, toolkits),
        html.Div(_builds(view, replace(matrix, revision_ids=[row.id for row in cases]), stored), id="builds"),
        _runs(view, run.id),
    ]


def _ending(run: Mapping[Any, Any]) -> str:
    if not run["finished"]:
        return "under way, or stopped"
    seconds = round((datetime.fromisoformat(run["finished"]) - datetime.fromisoformat(run["started"])).total_seconds())
    minutes, seconds = divmod(seconds, 60)
    return f"took {minutes:,} min {seconds} s" if minutes else f"took {seconds} s"


def _tiles(view: View[Query], matrix: Matrix, counts: Mapping[str, int]) -> Any:
    sizes = len(matrix.revision_ids), len(matrix.toolkit_ids), len(matrix.archs)
    whole, failed = sizes[0] * sizes[1] * sizes[2], sum(counts.get(status, 0) for status in FAILURES)
    kinds = ", ".join(f"{counts[status]:,} {status}" for status in FAILURES if status in counts)
    shape = " \N{MULTIPLICATION SIGN} ".join(map(counted, sizes, ("case", "toolkit", "arch")))

    def listed(status: str) -> str:
        """The tiles count the whole run, whatever was searched for."""
        return view.url(status=status, q=None) + "#builds"

    return ui.stats(
        ("Built", f"{counts.get('ok', 0):,}", f"of {shape}", listed("ok")),
        ("Failures", html.Span(f"{failed:,}", className="worse" if failed else ""), kinds, listed("failures")),
        ("Unsupported", f"{counts.get('unsupported', 0):,}", "never a regression", listed("unsupported")),
        ("Not built", f"{whole - sum(counts.values()):,}", "in the matrix, with no result", None),
    )


def _causes(view: View[Query], failures: Failures) -> Any:
    if not failures.builds:
        return None
    items = [Item(ui.clip(cause.headline, 400), cause.details()) for cause in failures.causes[:_MOST_CAUSES]]
    if rest := len(failures.causes[_MOST_CAUSES:]):
        items.append(Item(f"and {counted(rest, 'more cause')}"))
    about = f"The errors of {failures.unread:,} more builds were not read." if failures.unread else None
    return ui.card("Failures by cause", ui.blocks(view, "causes", [ItemList("", items)]), about=about)


def _grid(view: View[Query], matrix: Matrix, cases: Sequence[Row], toolkits: Sequence[StoredToolkit]) -> Any:
    window, archs = ui.window_of(view, "grid", len(cases), _GRID_ROWS), sorted(matrix.archs, key=arch_order)
    shown = cases[window.offset :][:_GRID_ROWS]
    found: dict[tuple[int, int], dict[str, Row]] = defaultdict(dict)
    for build in run_grid.status_cells(view.connection, replace(matrix, revision_ids=[row.id for row in shown])):
        found[build.revision_id, build.toolkit_id][build.arch] = build

    def cell(builds: Mapping[str, Row]) -> html.Td:
        statuses = {arch: builds[arch].status if arch in builds else "not built" for arch in archs}
        title = ", ".join(f"{arch} {status}" for arch, status in statuses.items())
        if set(statuses.values()).isdisjoint(FAILURES):
            signs = "".join(_SIGNS[status] for status in statuses.values())
            return html.Td(signs, title=title, className="built" if "ok" in statuses.values() else "")
        return html.Td([sign(arch, status, builds) for arch, status in statuses.items()], className="failing")

    def sign(arch: str, status: str, builds: Mapping[str, Row]) -> Any:
        if status not in FAILURES:
            return html.Span(_SIGNS[status], title=f"{arch} {status}")
        return ui.link(_SIGNS[status], links.build(builds[arch].id), title=f"{arch} {status}")

    def line(case: Row) -> html.Tr:
        label = case_label(case._asdict())
        name = html.Th(
            ui.link(ui.name(label, 44), view.url(q=ui.clip(label, 500).rstrip("…"), status="all")), scope="row"
        )
        return html.Tr([name, *(cell(found[case.id, toolkit.id]) for toolkit in toolkits)])

    def heading(toolkit: StoredToolkit) -> html.Th:
        return html.Th(ui.toolkit_heading(toolkit.label, toolkit.compiler), scope="col")

    head = html.Thead(html.Tr([html.Th("Case", scope="col"), *map(heading, toolkits)]))
    grid = html.Div(html.Table([head, html.Tbody(list(map(line, shown)))], className="status-grid"), className="scroll")
    about = f"A sign for each arch ({', '.join(archs)}), as its build is stored now: "
    about += "● built, ○ unsupported, ✖ failed or crashed, ▲ timed out, · not built. A failure leads to its log."
    body = [grid, ui.pager(view, "grid", window, len(cases))] if cases else [html.Div("No case.", className="nothing")]
    return ui.card("Matrix", *body, actions=[ui.search(view, "q", "Search", "case")], about=about)


def _builds(view: View[Query], matrix: Matrix, toolkits: Mapping[int, StoredToolkit]) -> Any:
    statuses, by_status = _STATUSES[view.params.status], run_grid.status_counts(view.connection, matrix)
    counts = {name: sum(by_status.get(each, 0) for each in kinds or by_status) for name, kinds in _STATUSES.items()}
    nothing = "No failures" if view.params.status == "failures" else "No such build"

    def rows(window: ui.Window) -> list[dict[str, Any]]:
        page = run_grid.build_page(view.connection, matrix, statuses, window.offset, window.limit)
        return [dict(row._mapping, toolkit=toolkits[row.toolkit_id].title) for row in page]

    columns = [
        ui.Column("status", "Status", lambda row: ui.badge(row["status"])),
        ui.Column("case", "Case", lambda row: ui.link(ui.name(case_label(row)), links.build(row["id"]), "row-link")),
        ui.Column("toolkit", "Toolkit"),
        ui.Column("arch", "Arch"),
        ui.Column("reason", "Reason", class_name="wide"),
    ]
    table = ui.table(
        view,
        "builds",
        [replace(column, sortable=False) for column in columns],
        rows,
        counts[view.params.status],
        page_size=15,
        csv_columns=("case", "variant", "toolkit", "arch", "status", "reason", "kernel_count", "compile_seconds"),
        nothing=f"{nothing} among the cases that match the search." if view.params.q.strip() else f"{nothing}.",
    )
    return ui.card(
        "Builds", ui.tabs(view, "status", {name: f"{name.capitalize()} {counts[name]:,}" for name in counts}), table
    )


def _runs(view: View[Query], shown: int) -> Any:
    def rows(window: ui.Window) -> list[Any]:
        return [row._mapping for row in run_grid.run_page(view.connection, window.offset, window.limit)]

    def run(row: Mapping[str, Any]) -> Any:
        style = "row-link chosen" if row["id"] == shown else "row-link"
        return ui.link(f"Run {row['id']}", links.runs(row["id"]), style)

    columns = [
        ui.Column("id", "Run", run, class_name="nowrap"),
        ui.Column("kind", "Kind", class_name="optional"),
        ui.Column("started", "Begun", lambda row: ui.when(row["started"]), class_name="nowrap"),
        ui.Column("finished", "End", _ending, class_name="optional"),
        ui.Column("stored", "Builds stored", numeric=True),
        ui.Column("failed", "Failures in them", numeric=True),
        ui.Column("problems", "Problems", lambda row: len(row["problems"]), numeric=True),
    ]
    unsorted = [replace(column, sortable=False) for column in columns]
    return ui.card(
        "All runs", ui.table(view, "runs", unsorted, rows, run_grid.count_runs(view.connection), page_size=10)
    )


PAGE = Page("/runs", "Runs", Query, render)
