"""All that is stored about one kernel: over toolkits within a revision, and over revisions under a toolkit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Row

from ...common.arch import arch_order
from ...common.errors import InputError, unknown
from ...common.text import percent
from ...db.builds import load_builds
from ...db.cases import StoredCase, load_cases
from ...db.commits import Checkout, checkouts_of_case
from ...db.finding_record import Finding
from ...db.findings import load_findings
from ...db.metrics import METRICS, TITLES
from ...db.results import SHORT_HASH, Selection, shown_figures
from ...db.schema import builds
from ...db.toolkits import StoredToolkit
from ..findings.contexts import Contexts
from ..findings.lanes import Point
from ..findings.wording import gap_reason
from ..rules import Context, block_size_of, demand_of
from ..rules.occupancy import RegisterStep, register_steps
from . import listings
from .grid_queries import revisions_of
from .history_queries import case_revisions, names_of
from .lookup import Named
from .show import Cell, Grid, build_in_focus, gap_cell, kernel_grid
from .steps import load_points

MOST_REVISIONS = 60


@dataclass(frozen=True)
class KernelHistory:
    case: StoredCase
    variants: Sequence[StoredCase]
    """Those that have the kernel."""
    history: str
    kernel: str
    full_name: str
    module: str
    grid: Grid
    others: Sequence[Grid]
    """Of the other variants, if they were asked for."""
    findings: Sequence[Finding]
    contexts: Mapping[str, Context]
    """By arch."""

    @property
    def cells(self) -> Sequence[Cell]:
        return self.grid.cells

    @property
    def overlaid(self) -> list[Cell]:
        return [cell for grid in self.others for cell in grid.cells]

    @property
    def toolkits(self) -> list[StoredToolkit]:
        by_order = {toolkit.order: toolkit for grid in (self.grid, *self.others) for toolkit in grid.toolkits}
        return [by_order[order] for order in sorted(by_order)]

    @property
    def leading_arch(self) -> str:
        """That of the worst finding, else where the kernel fares worst."""
        archs = [finding.arch for finding in self.findings if finding.arch in self.grid.archs]
        return archs[0] if archs else (build_in_focus(self.grid) or self.cells[0])["arch"]

    @property
    def leading_metric(self) -> str:
        """The one that the worst finding moved most."""
        if not self.findings:
            return "registers"
        worst = self.findings[0]
        before, after = worst.lead.before.figures if worst.lead.before else {}, worst.lead.after.figures
        names = [name for name, metric in METRICS.items() if metric.kind == worst.kind]
        return max(names, key=lambda name: (after.get(name) or 0) - (before.get(name) or 0), default="registers")

    def newest(self, arch: str) -> Cell | None:
        return next((cell for cell in reversed(self.grid.measured) if cell["arch"] == arch), None)

    def block_size(self, arch: str) -> int | None:
        """The one that the newest build is judged at."""
        cell = self.newest(arch)
        return block_size_of(shown_figures(cell), self.contexts[arch]) if cell else None

    def register_steps(self, arch: str) -> list[RegisterStep]:
        """With the shared memory and barriers of the newest build."""
        cell = self.newest(arch)
        demand = demand_of(shown_figures(cell), self.contexts[arch]) if cell else None
        return register_steps(arch, demand, self.block_size(arch)) if demand else []


class Gap(NamedTuple):
    reason: str
    toolkits: Sequence[str]
    archs: list[str]
    build: int | None


class Revision(NamedTuple):
    id: int
    hash: str
    label: str


class RevisionHistory(NamedTuple):
    revisions: Sequence[Revision]
    """The oldest first."""
    cells: Sequence[Cell]
    """For each arch and revision, with its `revision_id`."""
    left_out: int


def kernel_history(
    connection: Connection,
    history: str,
    variant: str | None = None,
    revision: str | None = None,
    *,
    overlay: bool = False,
) -> KernelHistory:
    """`history`, `variant` and `revision` are as a result or a finding has them."""
    names = names_of(connection, history)
    if not names:
        raise InputError("this database has no such kernel")
    name, cases = names[-1], load_cases(connection, names[-1].case_name)
    holding = {row.case_id for row in revisions_of(connection, [case.id for case in cases], history)}
    variants = [case for case in cases if case.id in holding]
    case = next((case for case in variants if variant in (None, case.variant)), None)
    if case is None:
        raise unknown("variant with this kernel:", str(variant)[:200], (case.variant for case in variants))

    def grid(of: StoredCase, revision: str | None = None) -> Grid:
        return kernel_grid(connection, Named([of], history, name.label), Selection(), revision)

    others = [grid(other) for other in variants if other is not case] if overlay else []
    findings = [finding for finding in load_findings(connection, case_ids=[case.id]) if finding.history == history]
    own = grid(case, revision and revision[:200])
    contexts = Contexts(connection)
    by_arch = {arch: contexts.of(case.id, history, arch) for arch in own.archs}
    return KernelHistory(case, variants, history, name.label, name.full, name.module, own, others, findings, by_arch)


def points_on(connection: Connection, kernel: KernelHistory, arch: str) -> list[Point]:
    """What the judge reads of the builds on one arch."""
    shown = builds.c.id.in_([cell["build"] for cell in kernel.grid.measured if cell["arch"] == arch])
    toolkits = {toolkit.id: toolkit for toolkit in kernel.grid.toolkits}
    return load_points(connection, kernel.history, load_builds(connection, toolkits, shown))


def revision_history(connection: Connection, kernel: KernelHistory, toolkit: StoredToolkit) -> RevisionHistory:
    """The latest MOST_REVISIONS."""
    stored = case_revisions(connection, kernel.case.id)
    seen = sorted(checkouts_of_case(connection, kernel.case.id), key=lambda each: each[1].dirty)
    first_seen_at = dict(reversed(seen))
    revisions = [
        Revision(row.id, row.hash[:SHORT_HASH], revision_label(row, first_seen_at.get(row.id)))
        for row in stored[-MOST_REVISIONS:]
    ]
    # The sum keeps SQLite off the index by toolkit, which holds every case's builds.
    wanted = builds.c.revision_id.in_([revision.id for revision in revisions]), builds.c.toolkit_id + 0 == toolkit.id
    under_toolkit = load_builds(connection, {toolkit.id: toolkit}, *wanted)
    built = {(build.revision_id, build.arch): build for build in under_toolkit}
    selection = Selection(histories=[kernel.history], build_ids=[build.id for build in built.values()])
    rows = {row["build"]: row for row in listings.results(connection, selection)} if built else {}
    cells = []
    for arch in sorted({arch for _, arch in built}, key=arch_order):
        for revision in revisions:
            build = built.get((revision.id, arch))
            cell = rows[build.id] | {"gap": None} if build and build.id in rows else gap_cell(toolkit, arch, build)
            cells.append(cell | {"revision_id": revision.id, "revision": revision.hash})
    return RevisionHistory(revisions, cells, len(stored) - len(revisions))


def gap_groups(kernel: KernelHistory) -> list[Gap]:
    """Archs that lack the same toolkits for the same reason are one group."""
    by_arch: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in kernel.cells:
        if cell["gap"]:
            by_arch[gap_reason(cell), cell["arch"]].append(cell)
    groups: dict[tuple[str, tuple[str, ...]], Gap] = {}
    for (reason, arch), cells in by_arch.items():
        toolkits = tuple(cell["toolkit_label"] for cell in cells)
        groups.setdefault((reason, toolkits), Gap(reason, toolkits, [], cells[-1]["build"])).archs.append(arch)
    return list(groups.values())


def revision_label(revision: Row, checkout: Checkout | None) -> str:
    """`revision` is a row of its table, and `checkout` the earliest commit that has it."""
    if checkout is None:
        return f"revision {revision.hash[:7]} ({revision.first_seen[:10]})"
    return f"commit {checkout.label} ({(revision.first_seen if checkout.dirty else checkout.commit.time)[:10]})"


def figure_text(metric: str, value: float | None) -> str:
    name, _, unit = TITLES[metric].partition(", ")
    if value is None:
        return f"{name} unknown"
    return f"{name} {percent(value)}" if metric == "occupancy" else f"{name} {value:,} {unit}".rstrip()
