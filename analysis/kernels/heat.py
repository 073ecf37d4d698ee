"""Kernels by toolkit for one arch and metric, with each step judged by the rules that make findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row

from ...db.cases import load_cases
from ...db.finding_record import RegressedArch
from ...db.metrics import METRICS, kinds_of, worse_direction
from ...db.toolkits import StoredToolkit, load_toolkits
from ..rules.judge import MAJOR, Context, judge_kernel, occupancy_of
from .overview_queries import heat_cells, heat_rows, judged_name, serious_sides


class Step(NamedTuple):
    since: StoredToolkit
    was: float
    direction: Literal["worse", "better"]
    serious: bool


@dataclass(frozen=True)
class HeatCell:
    build: int
    status: str
    reason: str | None
    held: bool
    """Whether the build holds the kernel."""
    value: float | None
    step: Step | None
    """From the last toolkit with the same compiler and producer, if the figure changed."""
    regressed: bool
    """Whether it lies between the first and the last bad toolkit of the row's finding."""


@dataclass(frozen=True)
class HeatRow:
    case: str
    variant: str
    kernel: str
    history: str
    finding: str | None
    """Its worst, if that is major or critical."""
    cells: Mapping[int, HeatCell]
    """By toolkit."""


def heat_map(
    connection: Connection, arch: str, metric: str, words: str = "", offset: int = 0, limit: int | None = None
) -> tuple[int, Iterator[HeatRow]]:
    """How many kernels have `words` in their names, and a page of them, worst first. `metric` is a key of TITLES.

    A page past the end has no rows, and a count of 0.
    """
    kinds = kinds_of(metric)
    found = heat_rows(connection, arch, kinds, words, offset, limit)
    toolkits, settings = load_toolkits(connection), {case.id: case.settings for case in load_cases(connection)}

    def row_of(kernel: Row) -> HeatRow:
        stored = heat_cells(connection, kernel.revision_id, kernel.history, arch)
        stored.sort(key=lambda cell: toolkits[cell["toolkit_id"]].order)
        context = Context.of(settings[kernel.case_id], judged_name(connection, kernel.history), arch)
        sides = serious_sides(connection, kernel.finding, arch) if kernel.finding else None
        bad = _bad_builds(sides, stored, toolkits) if sides else []
        cells = dict(_judged(stored, toolkits, metric, kinds, context, bad))
        finding_id = kernel.finding if sides else None
        return HeatRow(kernel.name, kernel.variant, kernel.label, kernel.history, finding_id, cells)

    return found[0].total if found else 0, map(row_of, found)


def _bad_builds(
    sides: RegressedArch, stored: Sequence[dict[str, Any]], toolkits: Mapping[int, StoredToolkit]
) -> list[int]:
    order = {cell["build"]: toolkits[cell["toolkit_id"]].order for cell in stored}
    first, last = order.get(sides.after.build), order.get(sides.last_bad.build)
    if first is None or last is None:
        return []
    compilers = {sides.after.compiler, sides.last_bad.compiler}
    alike = (cell["build"] for cell in stored if toolkits[cell["toolkit_id"]].compiler in compilers)
    return [build for build in alike if first <= order[build] <= last]


def _judged(
    stored: Sequence[dict[str, Any]],
    toolkits: Mapping[int, StoredToolkit],
    metric: str,
    kinds: Sequence[str],
    context: Context,
    bad: Sequence[int],
) -> Iterator[tuple[int, HeatCell]]:
    worse = worse_direction(metric)
    latest: dict[tuple[str, str], tuple[StoredToolkit, float, dict[str, Any]]] = {}
    for cell in stored:
        toolkit, step = toolkits[cell["toolkit_id"]], None
        value = cell[metric] if metric in METRICS else getattr(occupancy_of(cell, context), metric, None)
        if value is not None:
            lane = toolkit.compiler, cell["producer"]
            since, was, earlier = latest.get(lane, (toolkit, value, cell))
            if value != was:
                got_worse = (value - was) * worse > 0
                verdicts = judge_kernel(earlier, cell, context) if got_worse else judge_kernel(cell, earlier, context)
                serious = any(verdict.kind in kinds and verdict.severity >= MAJOR for verdict in verdicts)
                # The last of several small steps that add up to a finding.
                serious |= got_worse and cell["build"] in bad[:1]
                step = Step(since, was, "worse" if got_worse else "better", serious)
            latest[lane] = toolkit, value, cell
        outcome = cell["build"], cell["status"], cell["reason"], cell["producer"] is not None
        yield toolkit.id, HeatCell(*outcome, value, step, value is not None and cell["build"] in bad)
