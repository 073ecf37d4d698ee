"""Searches for workarounds for any kernel, with a goal in place of a good build."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...analysis.kernels.kernel_builds import KernelBuild
from ...analysis.rules import MINOR, block_size_of, demand_of, occupancy_of
from ...analysis.rules.local_memory import LOCAL_FIGURES
from ...analysis.rules.occupancy import next_step
from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...common.blocks import Block, Paragraph
from ...common.errors import InputError
from ...common.machine import usable_cores
from ...common.text import percent
from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...db.cases import load_cases
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.metrics import KernelFigures
from ..rebuild.observation import Observation
from ..rebuild.regression import Regression
from ..rebuild.session import RebuildSession
from ..rebuild.stored_build import load_inputs, same_toolkit
from .model import Workarounds
from .search import find_workarounds
from .text import workaround_blocks

GoalName = Literal["occupancy", "no-spills", "no-stack"]


class Goal(NamedTuple):
    text: str
    kind: str
    """Of the finding that the kernel would have, against a build that met the goal."""
    figures: KernelFigures


@dataclass(frozen=True)
class GoalSearch:
    kernel: KernelBuild
    goal: Goal
    workarounds: Workarounds

    def blocks(self) -> list[Block]:
        title = f"{self.kernel.case} / {self.kernel.label}, under {self.kernel.title}"
        found = workaround_blocks(self.workarounds, "reaches the goal")
        return [Paragraph(title), Paragraph(f"Goal: {self.goal.text}."), *found]

    def as_json(self) -> dict[str, Any]:
        kernel, toolkit = self.kernel, self.kernel.build.toolkit
        where = {"case": kernel.case, "kernel": kernel.label, "version": toolkit.version, "arch": kernel.build.arch}
        return where | {"goal": self.goal.text, "workarounds": self.workarounds.model_dump(mode="json")}


def goal_of(kernel: KernelBuild, name: GoalName | None) -> Goal:
    """With no name: no spills for a kernel that spills, and else the next step of occupancy."""
    figures = kernel.figures
    spills = bool(figures.total_spill_stores or figures.total_spill_loads)
    if name == "no-stack":
        if not figures.total_stack:
            raise InputError(f"{kernel.label} has no stack frame under {kernel.title}.")
        return Goal("no stack frame", "local memory", figures._replace(**dict.fromkeys(LOCAL_FIGURES, 0)))
    if name == "no-spills" or (name is None and spills):
        if not spills:
            raise InputError(f"{kernel.label} does not spill under {kernel.title}.")
        none = figures._replace(spill_stores=0, spill_loads=0, callee_spill_stores=0, callee_spill_loads=0)
        return Goal("no spills", "local memory", none)
    return _next_occupancy(kernel)


def _next_occupancy(kernel: KernelBuild) -> Goal:
    figures, context = kernel.figures, kernel.context
    demand, fit = demand_of(figures, context), occupancy_of(figures, context)
    if demand is None or fit is None:
        raise InputError(f"the occupancy of {kernel.label} under {kernel.title} is not known.")
    now = f"{kernel.label} has an occupancy of {percent(fit.occupancy)} under {kernel.title}"
    step = next_step(context.arch, demand, block_size_of(figures, context))
    if step is None:
        raise InputError(f"{now}, and fewer registers would not raise it.")
    if step.shed_smem:
        raise InputError(f"{now}. More needs {step.shed_smem:,} bytes less shared memory, which no pragma gives.")
    most = demand.registers - step.shed_registers
    occupancy = f"occupancy {percent(fit.occupancy)} -> {percent(step.gives.occupancy)}"
    return Goal(
        f"registers {demand.registers} -> {most} or fewer, for {occupancy}",
        "registers",
        figures._replace(registers=most),
    )


def search_for_goal(
    database: Database,
    kernel: KernelBuild,
    name: GoalName | None = None,
    progress: Progress = SILENT,
    *,
    jobs: int | None = None,
    runner: RunnerChoice | None = None,
    config: Path | None = None,
) -> GoalSearch:
    """Nothing is stored. Raises WorkError if the figures were imported, or the toolkit cannot be had."""
    goal = goal_of(kernel, name)
    with database.read() as connection:
        inputs = load_inputs(connection, kernel.build.id)
        (case,) = [case for case in load_cases(connection, kernel.case) if case.id == kernel.build.case_id]
    finding = _shortfall(kernel, case.variant, goal)
    regression = Regression(finding, inputs, inputs, kernel.context, frozenset([kernel.key]), None, case.settings)
    toolkit = same_toolkit(inputs, progress.downloading)
    with closing(configured_runner(progress, [toolkit], config=config, choice=runner)) as opened:
        session = RebuildSession(
            regression,
            opened,
            jobs or usable_cores(),
            load_project(config)[0].timeout,
            progress.notice,
            progress.downloading,
            goal=Observation(status="ok", figures=goal.figures),
        )
        return GoalSearch(kernel, goal, find_workarounds(session, []))


def _shortfall(kernel: KernelBuild, variant: str, goal: Goal) -> Finding:
    """The distance to the goal as a finding. It is minor, so that a change fixes it only by going all the way."""
    build = kernel.build
    return Finding(
        id="",
        case=kernel.case,
        variant=variant,
        case_id=build.case_id,
        revision="",
        revision_id=build.revision_id,
        history=kernel.history,
        kernel=kernel.label,
        module=kernel.module,
        paired=False,
        kind=goal.kind,
        severity=str(MINOR),
        status="open",
        state="new",
        rank=0,
        summary=goal.text,
        arch=build.arch,
        block_size=kernel.context.block_size,
        notes=(),
        archs=[build.arch],
        per_arch=(),
        newest=build.toolkit.release,
    )
