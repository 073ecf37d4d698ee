"""On a kernel's page: one build's occupancy, source lines, command and log."""

from collections.abc import Sequence
from typing import Any

from dash import html

from ....analysis.findings.lanes import Point
from ....analysis.findings.wording import gap_reason
from ....analysis.kernels import lines_text
from ....analysis.kernels.annotated import SourceLine, annotated_source
from ....analysis.kernels.grid_text import toolkit_heading
from ....analysis.kernels.history import KernelHistory
from ....analysis.kernels.show import Cell
from ....analysis.kernels.steps import figure_of, figures_at, points_before
from ....analysis.rules import block_size_of, demand_of
from ....analysis.rules.arch_limits import LIMITS
from ....analysis.rules.stack_reserve import reserve_of
from ....common.compilers import toolkit_title
from ....common.text import counted, listed, percent
from ....db.lines import LineReport, LocalLine
from ....db.results import shown_figures
from ....db.run_grid import load_build_row
from ....db.toolkits import StoredToolkit
from ....evidence.lines.stored import stored_lines
from ... import links
from ... import widgets as ui
from ...jobs import Job, KernelTask
from ...page import View
from ...panels.kernel_job import start_or_progress
from ...plots.occupancy import occupancy_figure
from ..build import command_and_log

_MOST_LISTED = 8
_CAUSES = {"array": "array or struct", "spill": "spill", "unknown": "unknown cause"}


def build_cards(
    view: View[Any], kernel: KernelHistory, points: Sequence[Point], focus: Cell, toolkit: StoredToolkit
) -> list[Any]:
    options = {each.label: each.title for each in kernel.grid.toolkits}
    title = html.H2(f"Under {toolkit.title} on {focus['arch']}")
    actions = [ui.select(view, "toolkit", "Toolkit", options, toolkit.label)]
    build = load_build_row(view.connection, focus["build"]) if focus["build"] else None
    actions += [ui.button("Whole build", links.build(build["id"]))] if build else []
    cards: list[Any] = [html.Header([title, ui.controls(*actions)], className="heading part", id="build")]
    if focus["gap"]:
        cards.append(ui.note(ui.clip(gap_reason(focus), 1000), warning=True))
    elif build:
        cards += [_occupancy(kernel, points, focus), _source(view, kernel, focus, build["revision_id"])]
    return [*cards, ui.card(None, *command_and_log(view, build["id"], build)) if build else None]


def _occupancy(kernel: KernelHistory, points: Sequence[Point], focus: Cell) -> Any:
    arch, context = focus["arch"], kernel.contexts[focus["arch"]]
    figures = shown_figures(focus)
    demand = demand_of(figures, context)
    if demand is None or arch not in LIMITS:
        why = "the registers are unknown" if demand is None else f"the limits of {arch} are not known"
        return ui.card("Occupancy by block size", about=f"It cannot be worked out: {why}.")
    demands = {toolkit_heading(focus): demand}
    for earlier in points_before(points, focus["build"]):
        other = demand_of(figures_at(earlier), context)
        if other and figure_of(figures_at(earlier), "occupancy", context) != focus["occupancy"]:
            toolkit = earlier.build.toolkit
            demands[toolkit_title(toolkit.label, toolkit.compiler, brief=True)] = other
            break
    reserve = reserve_of(figures, arch)
    facts = [
        ("Occupancy", percent(focus["occupancy"]) if focus["blocks_per_sm"] else "cannot launch"),
        ("Blocks per SM", lines_text.blocks_text(focus)),
        ("Limited by", focus["limiter"]),
        ("Best block", ui.figure(focus["best_block_size"] or "none")),
        ("Largest block", ui.figure(focus["max_block_size"] or "none")),
        ("Next step", lines_text.next_step_text(focus)),
        ("Stack", reserve and " ".join(lines_text.reserve_sentences(reserve))),
    ]
    label = f"Occupancy by block size under {toolkit_heading(focus)} on {arch}"
    plot = ui.graph(
        occupancy_figure(arch, demands, context.block_size, context.block_size_was_seen), "occupancy", label, 280
    )
    about = "Beside the last earlier toolkit whose occupancy differs." if len(demands) > 1 else None
    if context.block_size:
        size = "the block size that a replay saw" if context.block_size_was_seen else "the declared block size"
    else:
        size = "its launch bounds" if block_size_of(figures, context) else "the best block size"
    aside = ui.card(f"At {size}", ui.facts(facts))
    return ui.columns(ui.card("Occupancy by block size", plot, about=about), aside, aside=True)


def _source(view: View[Any], kernel: KernelHistory, focus: Cell, revision_id: int) -> Any:
    task = KernelTask(task="lines", history=kernel.history, build=focus["build"])
    job = view.jobs.latest(task) if view.jobs else None
    # Lines that come from PTX, for want of a disassembler, are not stored.
    report = stored_lines(view.connection, focus["build"], kernel.history) or (job and job.result)
    if not isinstance(report, LineReport):
        return _no_lines_yet(view, task, focus, job)
    first, *notes = lines_text.provenance(report)
    warnings = [first, *notes] if report.differences else notes
    body: list[Any] = [ui.note(ui.clip(text, 1000), warning=True) for text in warnings]
    source = annotated_source(view.connection, revision_id, report)
    body += [html.Div([html.H3(ui.name(file)), _excerpt(lines)]) for file, lines in source.files.items()]
    if source.left_out:
        body.append(ui.muted(f"And {counted(source.left_out, 'lighter line')}."))
    if source.elsewhere:
        rows = [[_place(use.chain), _uses([use])] for use in source.elsewhere[:_MOST_LISTED]]
        body.append(ui.plain_table(["Outside the case's files", "Local memory"], rows))
    if not report.local and not notes:
        body.append(html.P("No line touches local memory."))
    return ui.card("Source lines", *body, _pressure(report), about=None if report.differences else first)


def _no_lines_yet(view: View[Any], task: KernelTask, focus: Cell, job: Job | None) -> Any:
    if focus["origin"] == "imported":
        return ui.card("Source lines", about="These figures were imported, so there are no sources.")
    about = "Finding the lines that touch local memory, and those with most live registers, takes one compile."
    if view.jobs is None:
        return ui.card("Source lines", about=f"{about} This dashboard is read-only; `ptxwatch show` finds them.")
    return ui.card("Source lines", start_or_progress(task, job, "Find the lines"), about=about)


def _excerpt(lines: list[SourceLine]) -> Any:
    rows = []
    for index, line in enumerate(lines):
        styles = ["marked"] if any(map(_is_to_blame, line.uses)) else []
        if index and line.number > lines[index - 1].number + 1:
            styles.append("skipped")
        cells = [html.Td(line.number), html.Td(html.Code(line.text)), html.Td(_uses(line.uses))]
        rows.append(html.Tr(cells, className=" ".join(styles)))
    return html.Div(html.Table(html.Tbody(rows), className="source"), className="scroll")


def _is_own(use: LocalLine) -> bool:
    """False for what a toolkit's function, such as `sin`, does for the line that calls it."""
    return use.chain[0].text is not None


def _is_to_blame(use: LocalLine) -> bool:
    """Only a variable index keeps an array in memory. The lines that merely use it too are not the cause."""
    return use.cause != "array" or use.computed is not False


def _uses(uses: list[LocalLine]) -> list[Any]:
    parts = []
    for cause, name in _CAUSES.items():
        if chosen := [use for use in uses if use.cause == cause]:
            text = f"{name}: {lines_text.traffic(chosen)}"
            if any(use.computed and _is_own(use) for use in chosen):
                text += ", variable index"
            if called := [use.chain[0].function for use in chosen if not _is_own(use) and use.chain[0].function]:
                text += f", inside {listed(called, 2)}"
            chains = "\n".join(filter(None, (lines_text.callers(use.chain) for use in chosen[:_MOST_LISTED])))
            parts.append(html.Div(text, title=ui.clip(chains, 600)))
    return parts


def _pressure(report: LineReport) -> Any:
    rows = [
        [line.live_registers, _place(line.chain), html.Code(line.chain[0].text)]
        for line in report.pressure[:_MOST_LISTED]
    ]
    table = ui.plain_table(["Live", "Where", "Line"], rows)
    return html.Div([html.H3("Highest register pressure"), table]) if rows else None


def _place(chain: Any) -> Any:
    return ui.name(lines_text.place(chain, 0), 100)
