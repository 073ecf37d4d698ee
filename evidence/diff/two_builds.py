"""What changed in one kernel between any two of its builds. It needs no finding."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...analysis.kernels.kernel_builds import KernelBuild
from ...analysis.rules import judge_step, occupancy_of
from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import Toolkit
from ...collector.toolkits.disassembler import Disassembler
from ...common.blocks import Block, Paragraph, Table
from ...common.errors import WorkError
from ...common.text import percent
from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...db.database import Database
from ...db.metrics import METRICS, TITLES
from ..lines.find import find_kernel
from ..rebuild.stored_build import BuildInputs, load_inputs, rebuild, same_toolkit
from .machine_code import MachineCode, compare_machine_code, disassemblers_for, machine_code
from .result import ClassMix, CodeChange, code_sentence, diff_listing


@dataclass(frozen=True)
class KernelDiff:
    before: KernelBuild
    after: KernelBuild
    sass: CodeChange | None = None
    by_class: ClassMix = field(default_factory=ClassMix)
    problem: str | None = None
    """Why the code was not compared."""

    @property
    def same_code(self) -> bool | None:
        """By the hash of the machine code, which an import from a log does not have."""
        if self.before.code_hash is None or self.after.code_hash is None:
            return None
        return self.before.code_hash == self.after.code_hash

    def as_json(self) -> dict[str, Any]:
        return {
            "case": self.after.case,
            "kernel": self.after.label,
            "before": _side_as_json(self.before),
            "after": _side_as_json(self.after),
            "same_code": self.same_code,
            "losses": self.by_class.losses,
            "classes": [{"class": each.name, "before": each.good, "after": each.bad} for each in self.by_class.classes],
            "diff": self.sass and self.sass.diff,
            "problem": self.problem,
        }


def _side_as_json(side: KernelBuild) -> dict[str, Any]:
    fit, toolkit = occupancy_of(side.figures, side.context), side.build.toolkit
    where = {"version": toolkit.version, "compiler": toolkit.compiler, "arch": side.build.arch}
    return where | {name: getattr(side.figures, name) for name in METRICS} | {"occupancy": fit and fit.occupancy}


def diff_builds(
    database: Database,
    before: KernelBuild,
    after: KernelBuild,
    progress: Progress = SILENT,
    *,
    runner: RunnerChoice | None = None,
    config: Path | None = None,
) -> KernelDiff:
    """Builds both sides again for their code. If that cannot be done, the result has the figures and says why."""
    try:
        with database.read() as connection:
            inputs = [load_inputs(connection, side.build.id) for side in (before, after)]
        progress.notice(f"Building again under {before.title} and {after.title}")
        toolkits = [same_toolkit(stored, progress.downloading) for stored in inputs]
        disassemblers = disassemblers_for(toolkits[0], toolkits[1], progress.downloading)
        timeout = load_project(config)[0].timeout
        opened = configured_runner(progress, toolkits, config=config, choice=runner)

        def code_of(side: KernelBuild, stored: BuildInputs, toolkit: Toolkit, reader: Disassembler) -> MachineCode:
            compiled = rebuild(opened, stored, toolkit, timeout=timeout)
            if compiled.result.status != "ok":
                raise WorkError(
                    f"built again, {side.title} ended as {compiled.result.status}: {compiled.result.reason}"
                )
            return machine_code(opened, reader, compiled, find_kernel(compiled, side.module, side.full_name))

        with ThreadPoolExecutor(2) as threads, closing(opened):
            old, new = threads.map(code_of, (before, after), inputs, toolkits, disassemblers)
    except WorkError as error:
        return KernelDiff(before, after, problem=str(error))
    return KernelDiff(before, after, *compare_machine_code(old, new, (before.title, after.title)))


def diff_blocks(diff: KernelDiff, with_listing: bool = True) -> list[Block]:
    before, after = diff.before, diff.after
    blocks: list[Block] = [Paragraph(f"{after.case} / {after.label}, from {before.title} to {after.title}")]
    blocks += map(Paragraph, [*_figures_in_words(diff), *_code_in_words(diff), *diff.by_class.losses])
    sides = [before.title, after.title]
    blocks.append(Table("Figures", ["figure", *sides], _figure_rows(before, after)))
    if rows := [[each.name, each.good, each.bad] for each in diff.by_class.classes]:
        blocks.append(Table("Instructions by class, as they stand in the code", ["class", *sides], rows))
    if with_listing and diff.sass and diff.sass.diff:
        blocks.append(diff_listing("SASS", diff.sass))
    return blocks


def _figures_in_words(diff: KernelDiff) -> list[str]:
    """The rules judge a step on one arch and under one compiler."""
    before, after = diff.before.build, diff.after.build
    if before.toolkit.compiler != after.toolkit.compiler:
        return ["The sides were built by different compilers, so not every change is the release's doing."]
    if before.arch != after.arch:
        return []
    context = diff.after.context
    if before.revision_id != after.revision_id:
        context = context._replace(may_be_retuned=False)
    sentence = judge_step(diff.before.figures, diff.after.figures, context).sentence()
    return [f"Figures: {sentence}." if sentence else "No figure got better or worse."]


def _code_in_words(diff: KernelDiff) -> list[str]:
    if diff.same_code:
        return ["The machine code is identical."]
    if diff.sass is None:
        return ["The machine code differs."] if diff.same_code is False else []
    if not diff.sass.diff:
        return ["The machine code differs, but only in register numbers, labels, addresses or scheduling hints."]
    return [code_sentence("The machine code changed", diff.sass)]


def _figure_rows(before: KernelBuild, after: KernelBuild) -> list[list[object]]:
    """Figures that are 0 or unknown on both sides are left out."""
    rows: list[list[object]] = []
    for name in METRICS:
        values = [getattr(side.figures, name) for side in (before, after)]
        if any(values):
            rows.append([TITLES[name], *values])
    fits = [occupancy_of(side.figures, side.context) for side in (before, after)]
    rows.append(["occupancy", *(fit and f"{percent(fit.occupancy)} at {fit.block_size} threads" for fit in fits)])
    return rows
