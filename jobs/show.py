"""What `ptxwatch show` gathers about a kernel or a case: figures, findings, the stack's reserve and source lines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ..analysis.findings.list_text import findings_list
from ..analysis.kernels.grid_text import build_sentence, case_blocks, kernel_blocks
from ..analysis.kernels.lines_text import lines_blocks, reserve_sentences
from ..analysis.kernels.lookup import Named
from ..analysis.kernels.show import Cell, Grid, build_in_focus, case_grid, kernel_grid
from ..analysis.rules.stack_reserve import StackReserve, reserve_of
from ..collector.build.progress import Progress
from ..common.blocks import Block, Paragraph
from ..common.errors import InputError, WorkError
from ..config.runners import RunnerChoice
from ..db.database import Database
from ..db.finding_record import Finding
from ..db.findings import load_findings
from ..db.lines import LineReport
from ..db.results import Selection, shown_figures
from ..evidence.investigate.left_behind import left_behind_blocks
from ..evidence.lines.stored import kernel_lines


class SourceLines(NamedTuple):
    """The lines, or why they could not be had. Neither, if they were not asked for."""

    report: LineReport | None = None
    problem: str | None = None

    def blocks(self, everything: bool) -> list[Block]:
        if self.problem:
            return [Paragraph(f"No source lines: {self.problem}")]
        return lines_blocks(self.report, everything) if self.report else []


@dataclass(frozen=True)
class Shown:
    named: Named
    grid: Grid
    findings: Sequence[Finding]
    focus: Cell | None = None
    """The build whose source lines are shown. A whole case has none."""
    reserve: StackReserve | None = None
    left_behind: Sequence[Block] = ()
    """The timings and reductions of its former findings."""

    def blocks(self, metrics: Sequence[str]) -> list[Block]:
        findings = [findings_list(self.findings, "Findings")] if self.findings else []
        if self.focus is None:
            return [*case_blocks(self.grid, metrics), *findings, *self.left_behind]
        sentences = [build_sentence(self.focus)]
        if self.reserve:
            sentences += reserve_sentences(self.reserve)
            if self.reserve.total_bytes is None:
                sentences.append("--sms gives the total for your GPU.")
        tables = kernel_blocks(self.grid, self.focus, metrics, len(self.named.variants))
        return [*tables, *findings, *map(Paragraph, sentences), *self.left_behind]

    def as_json(self, lines: SourceLines) -> dict[str, Any]:
        return {
            "case": self.named.variants[0].name,
            "kernel": self.named.kernel,
            "cells": self.grid.cells,
            "findings": [finding.as_json() for finding in self.findings],
            "build": self.focus and self.focus["build"],
            "stack_reserve": self.reserve and asdict(self.reserve),
            "lines": lines.report and asdict(lines.report),
            "lines_problem": lines.problem,
        }


def gather(connection: Connection, named: Named, selection: Selection, revision: str | None, sms: int | None) -> Shown:
    """Only reads. The source lines may take a compile, so they come by themselves."""
    grid_of = kernel_grid if named.history else case_grid
    grid = grid_of(connection, named, selection, revision)
    if not grid.cells:
        raise InputError(f"no build under the chosen toolkits and archs holds {named.kernel or named.variants[0].name}")
    findings = load_findings(connection, case_ids=[case.id for case in named.variants])
    focus = build_in_focus(grid) if named.history else None
    kept = [block for case in named.variants for block in left_behind_blocks(connection, case, named.history)]
    if focus is None:
        return Shown(named, grid, findings, left_behind=kept)
    own = [each for each in findings if (each.variant, each.kernel) == (focus["variant"], focus["kernel"])]
    return Shown(named, grid, own, focus, reserve_of(shown_figures(focus), focus["arch"], sms), kept)


def source_lines(
    database: Database, focus: Cell, progress: Progress, runner: RunnerChoice | None, config: Path | None
) -> SourceLines:
    try:
        report = kernel_lines(database, focus["build"], focus["history"], progress, runner=runner, config=config)
    except (WorkError, OSError) as error:
        return SourceLines(problem=str(error))
    return SourceLines(report)
