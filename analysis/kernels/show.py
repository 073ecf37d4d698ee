"""A kernel's or a case's figures over toolkits and archs, with a reason for every gap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from ...common.arch import arch_order
from ...common.errors import InputError, unknown
from ...db.builds import StoredBuild
from ...db.cases import load_cases
from ...db.results import SHORT_HASH, Selection, shown_figures
from ...db.toolkits import StoredToolkit
from . import listings
from .grid_queries import builds_of, kernels_with_frames, revisions_of
from .lookup import Named

Cell = dict[str, Any]
"""A row of `results` whose `gap` is None; or else where the gap is, its kind in `gap`, and its `reason`."""


class _Subject(NamedTuple):
    """Whose cell it is. A variant that yielded no kernel has none."""

    case: str
    variant: str
    kernel: str | None
    history: str | None


@dataclass(frozen=True)
class Grid:
    """A cell for each kernel and variant, arch and toolkit, in that order."""

    toolkits: Sequence[StoredToolkit]
    archs: Sequence[str]
    cells: Sequence[Cell]

    @property
    def measured(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell["gap"]]


def kernel_grid(connection: Connection, named: Named, selection: Selection, revision: str | None = None) -> Grid:
    """Of the first variant that has the kernel, in the latest revision that has it unless `revision` names one."""
    latest_first = revisions_of(connection, [case.id for case in named.variants], named.history)
    found = [row for case in named.variants for row in latest_first if row.case_id == case.id]
    if not found:
        raise InputError(f"no build of the chosen variant of {named.variants[0].name} holds {named.kernel}")
    chosen = _starting_with(revision, found)[0] if revision else found[0]
    return _grid(
        connection, [chosen.id], replace(selection, case_ids=[chosen.case_id], histories=[named.history or ""])
    )


def case_grid(connection: Connection, named: Named, selection: Selection, revision: str | None = None) -> Grid:
    """Every kernel of every variant, in the present sources unless `revision` names others."""
    case_ids = [case.id for case in named.variants]
    found = revisions_of(connection, case_ids)
    chosen = _starting_with(revision, found) if revision else [row for row in found if row.current]
    return _grid(connection, [row.id for row in chosen], replace(selection, case_ids=case_ids), with_empty=True)


def stacks_grid(connection: Connection, selection: Selection) -> Grid:
    """Each kernel of the present sources, on each arch where some chosen toolkit gives it or a callee a frame."""
    found = kernels_with_frames(connection, selection)
    histories = list({row.history for row in found})
    grid = _grid(connection, {row.revision_id for row in found}, replace(selection, histories=histories))

    def series(cell: Cell) -> tuple[str, ...]:
        return cell["variant"], cell["history"], cell["arch"]

    framed = {series(cell) for cell in grid.measured if shown_figures(cell).total_stack}
    return replace(grid, cells=[cell for cell in grid.cells if series(cell) in framed])


def build_in_focus(grid: Grid) -> Cell | None:
    """The newest toolkit's, on the arch with the most spills, then stack, then the least occupancy."""
    order = {toolkit.label: toolkit.order for toolkit in grid.toolkits}

    def weight(cell: Cell) -> tuple[object, ...]:
        figures = shown_figures(cell)
        idle = 0 if cell["occupancy"] is None else 1 - cell["occupancy"]
        costs = figures.total_spill_stores or 0, figures.total_stack or 0, idle, figures.registers or 0
        return order[cell["toolkit_label"]], costs

    return max(grid.measured, key=weight, default=None)


def _starting_with(revision: str, found: Sequence[Row]) -> list[Row]:
    chosen = [row for row in found if row.hash.startswith(revision)]
    if len({row.hash for row in chosen}) != 1:
        raise unknown("revision", revision, (row.hash[:SHORT_HASH] for row in found))
    return chosen


def _grid(connection: Connection, revision_ids: Iterable[int], selection: Selection, with_empty: bool = False) -> Grid:
    """`with_empty` keeps a variant that never yielded a kernel, so that its reasons show."""
    builds = builds_of(connection, revision_ids, selection)
    toolkits = list(dict.fromkeys(build.toolkit for build in builds))
    archs = sorted({build.arch for build in builds}, key=arch_order)
    build_at = {(build.case_id, build.arch, build.toolkit): build for build in builds}
    case_ids = {(case.name, case.variant): case.id for case in load_cases(connection)}

    build_ids = {build.id for build in builds}
    rows = [row for row in listings.results(connection, selection) if row["build"] in build_ids] if builds else []
    measured = {(row["build"], row["history"]): row for row in rows if row["history"]}
    subjects = dict.fromkeys(_Subject(row["case"], row["variant"], row["kernel"], row["history"]) for row in rows)
    with_kernels = {(subject.case, subject.variant) for subject in subjects if subject.kernel}
    cells = []
    for subject, arch, toolkit in product(subjects, archs, toolkits):
        variant = subject.case, subject.variant
        if not subject.kernel and (variant in with_kernels or not with_empty):
            continue
        build = build_at.get((case_ids[variant], arch, toolkit))
        if build and (row := measured.get((build.id, subject.history))):
            cells.append(row | {"gap": None})
        else:
            cells.append(subject._asdict() | gap_cell(toolkit, arch, build))
    return Grid(toolkits, archs, cells)


def gap_cell(toolkit: StoredToolkit, arch: str, build: StoredBuild | None) -> Cell:
    if build is None:
        gap, reason = "not built", "no run has covered it"
    elif build.status == "ok":
        gap, reason = "absent", f"the {'import' if toolkit.imported else 'build'} holds no such kernel"
    else:
        gap, reason = build.status, build.reason
    where = {"toolkit": toolkit.release, "version": toolkit.version, "compiler": toolkit.compiler, "arch": arch}
    return where | {"toolkit_label": toolkit.label, "build": build and build.id, "gap": gap, "reason": reason}
