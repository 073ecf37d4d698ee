"""`ptxwatch show`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...analysis.findings.wording import case_label, standing
from ...analysis.kernels.lines_text import blocks_text, next_step_text, reserve_sentences
from ...analysis.rules.stack_reserve import reserve_of
from ...common.errors import InputError, WorkError, unknown
from ...common.text import percent
from ...config.runners import RunnerChoice
from ...db.finding_record import Finding
from ...db.metrics import METRICS, TITLES
from ..grids import Footnotes, print_grid, say, toolkit_heading
from ..options import Archs, Cases, Config, Db, RunnerOption, Toolkits
from ..output import print_json, print_json_rows, print_table
from .commits import print_commits
from .lines import print_lines

if TYPE_CHECKING:
    from ...analysis.kernels.show import Cell, Grid
    from ...db.database import Database
    from ...db.lines import LineReport

_SHOWN_UNLESS_ZERO = ("stack", "spill_stores", "callee_stack", "callee_spill_stores")


def show(
    name: Annotated[
        str, typer.Argument(metavar="KERNEL", help="A kernel's name, a glob, a symbol, CASE/KERNEL, or a case.")
    ],
    cases: Cases = None,
    toolkits: Toolkits = None,
    archs: Archs = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help=f"One of {', '.join(TITLES)}. May be repeated. Default: registers, and any stack or spills.",
        ),
    ] = None,
    revision: Annotated[str | None, typer.Option(metavar="HASH", help="An earlier revision of the sources.")] = None,
    commits: Annotated[bool, typer.Option("--commits", help="Show the kernel by git commit instead.")] = False,
    lines: Annotated[bool, typer.Option(help="Find the source lines, which takes one compile the first time.")] = True,
    everything: Annotated[bool, typer.Option("--all", help="List every line, chain of calls or commit.")] = False,
    sms: Annotated[int | None, typer.Option(min=1, help="Your GPU's SMs, for the memory the stack reserves.")] = None,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json has every figure and line.")
    ] = "table",
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Show a kernel by toolkit and arch, with the source lines behind its stack and registers; or a case by variant.

    The lines are those of the newest toolkit shown, on the arch where the kernel fares worst.

    \b
    Example:
      ptxwatch show particle_boundary/apply_walls --arch sm_80
    """
    from ...analysis.kernels import listings
    from ...analysis.kernels.commits import over_commits
    from ...analysis.kernels.lookup import look_up
    from ...analysis.kernels.show import build_in_focus, case_grid, kernel_grid
    from ...common.locations import database_path
    from ...db.database import Database
    from ...db.findings import load_findings
    from ...db.results import shown_figures

    if strange := [metric for metric in metrics or () if metric not in TITLES]:
        raise unknown("metric", strange[0], TITLES)
    with Database(database_path(db)) as database:
        with database.read() as connection:
            selection = listings.select(connection, cases or (), toolkits or (), archs or ())
            named = look_up(connection, name, selection.case_ids)
            if commits:
                rows = over_commits(connection, named, selection)
                if output_format == "json":
                    print_json_rows(rows)
                else:
                    print_commits(rows, metrics or (), bool(toolkits), everything)
                return
            grid = (kernel_grid if named.history else case_grid)(connection, named, selection, revision)
            findings = load_findings(connection, case_ids=[case.id for case in named.variants])
        if not grid.cells:
            subject = named.kernel or named.variants[0].name
            raise InputError(f"no build under the chosen toolkits and archs holds {subject}")
        focus = build_in_focus(grid) if named.history else None
        if focus:
            findings = [f for f in findings if (f.variant, f.kernel) == (focus["variant"], focus["kernel"])]
        shown = metrics or ["registers", *(m for m in _SHOWN_UNLESS_ZERO if any(c[m] for c in grid.measured))]
        reserve = reserve_of(shown_figures(focus), focus["arch"], sms) if focus else None

        if output_format == "json":
            report, problem = _lines(database, focus, runner, config) if focus and lines else (None, None)
            data = {
                "case": named.variants[0].name,
                "kernel": named.kernel,
                "cells": grid.cells,
                "findings": [finding.as_json() for finding in findings],
            }
            data |= {"build": focus and focus["build"], "stack_reserve": reserve and asdict(reserve)}
            print_json(data | {"lines": report and asdict(report), "lines_problem": problem})
        elif focus is None:
            _print_case(grid, shown)
            _print_findings(findings)
        else:
            _print_kernel(grid, focus, shown, [case.variant for case in named.variants])
            _print_findings(findings)
            say(f"\nUnder {toolkit_heading(focus)} on {focus['arch']}: {_figures(focus)}")
            for sentence in reserve_sentences(reserve) if reserve else ():
                say(sentence)
            if reserve and reserve.total_bytes is None:
                say("--sms gives the total for your GPU.")
            report, problem = _lines(database, focus, runner, config) if lines else (None, None)
            if report:
                print_lines(report, everything)
            elif problem:
                say(f"No source lines: {problem}")


def _lines(
    database: "Database", focus: "Cell", runner: RunnerChoice | None, config: Path | None
) -> tuple["LineReport | None", str | None]:
    from ...evidence.lines.stored import kernel_lines
    from ..progress import TerminalProgress

    print(end="", flush=True)
    try:
        with TerminalProgress() as progress:
            return kernel_lines(
                database, focus["build"], focus["history"], progress, runner=runner, config=config
            ), None
    except (WorkError, OSError) as error:
        return None, str(error)


def _print_kernel(grid: "Grid", focus: "Cell", metrics: Sequence[str], variants: Sequence[str]) -> None:
    footnotes = Footnotes()
    earlier = "" if focus["current"] else f"  (revision {focus['revision']}, not the present source)"
    say(f"{case_label(focus)} / {footnotes.kernel(focus, focus['paired'])}{earlier}")
    if len(variants) > 1:
        say(f"The case has {len(variants)} variants: `ptxwatch show {focus['case']}/` compares them.")
    for metric in metrics:
        print_grid(
            f"\n{TITLES[metric].capitalize()}",
            grid.cells,
            ["toolkit"],
            lambda cell: (toolkit_heading(cell),),
            lambda cell: cell["arch"],
            lambda cell, metric=metric: _value(cell, metric, footnotes),
            footnotes,
        )
    footnotes.print()
    print_table(
        ["arch", "registers", "occupancy", "blocks per SM", "limiter", "largest block", "next step"],
        (
            [
                c["arch"],
                c["registers"],
                _share(c["occupancy"]),
                blocks_text(c),
                c["limiter"],
                c["max_block_size"],
                next_step_text(c),
            ]
            for c in grid.measured
            if c["toolkit_label"] == focus["toolkit_label"]
        ),
        f"\nOccupancy under {toolkit_heading(focus)}",
    )


def _print_case(grid: "Grid", metrics: Sequence[str]) -> None:
    footnotes, paired = Footnotes(), {cell["history"] for cell in grid.measured if cell["paired"]}
    earlier = [cell["revision"] for cell in grid.measured if not cell["current"]]
    say(grid.cells[0]["case"] + (f"  (revision {earlier[0]}, not the present source)" if earlier else ""))
    for metric in metrics:
        print_grid(
            f"\n{TITLES[metric].capitalize()}",
            sorted(grid.cells, key=lambda cell: (grid.archs.index(cell["arch"]), cell["kernel"] or "")),
            ["arch", "kernel", "variant"],
            lambda cell: (cell["arch"], footnotes.kernel(cell, cell["history"] in paired), cell["variant"]),
            toolkit_heading,
            lambda cell, metric=metric: _value(cell, metric, footnotes),
            footnotes,
        )
    footnotes.print()


def _print_findings(findings: Sequence[Finding]) -> None:
    if findings:
        say("\nFindings")
    for finding in findings:
        subject = finding.subject_label
        say(f"  {finding.id}  {finding.severity}  {subject}: {finding.summary}; {standing(finding)}")


def _value(cell: "Cell", metric: str, footnotes: Footnotes) -> object:
    value = _share(cell[metric]) if metric == "occupancy" else cell[metric]
    return f"{footnotes.mark('imported')} {value}" if value is not None and cell["origin"] == "imported" else value


def _figures(cell: "Cell") -> str:
    names = ("registers", "stack", "spill_stores", "spill_loads")
    more = [name for name in ("callee_stack", "callee_spill_stores", "callee_spill_loads") if cell[name]]
    return ", ".join(
        f"{METRICS[name].label} "
        + ("unknown" if cell[name] is None else f"{cell[name]:,} {METRICS[name].unit}".strip())
        for name in (*names, *more)
    )


def _share(occupancy: float | None) -> str | None:
    return None if occupancy is None else percent(occupancy)
