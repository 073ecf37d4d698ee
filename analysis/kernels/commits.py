"""A kernel's history over git commits. Each series keeps to one toolkit and arch, so that only the source differs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Connection

from ...common.arch import arch_order
from ...common.errors import InputError
from ...db.builds import StoredBuild
from ...db.commits import Checkout, checkouts_of_case
from ...db.measurements import Measured, load_history_figures
from ...db.metrics import TITLES
from ...db.results import SHORT_HASH, Selection
from ...db.toolkits import StoredToolkit
from ..findings.contexts import Contexts
from ..rules import Context, judge_step
from .grid_queries import builds_of, revisions_of
from .lookup import Named
from .show import Cell, gap_cell
from .steps import figure_of


def over_commits(connection: Connection, named: Named, selection: Selection) -> list[Cell]:
    """A row for each toolkit, arch and commit, of the first variant that has the kernel. Oldest commit first."""
    if not named.history:
        raise InputError(f"{named.variants[0].name} is a case. Name one of its kernels, as in CASE/KERNEL.")
    holding = {row.case_id for row in revisions_of(connection, [case.id for case in named.variants], named.history)}
    case = next((case for case in named.variants if case.id in holding), named.variants[0])
    seen = checkouts_of_case(connection, case.id)
    hashes = {row.id: row.hash[:SHORT_HASH] for row in revisions_of(connection, [case.id])}
    builds = builds_of(connection, {revision_id for revision_id, _ in seen}, selection)
    measured = load_history_figures(connection, named.history, (build.id for build in builds))
    contexts = Contexts(connection)

    rows: list[Cell] = []
    for toolkit, arch, by_revision in _series(builds, measured):
        context = contexts.of(case.id, named.history, arch, edited=True)
        # Edits that were never committed are no one's predecessor.
        last_committed: Measured | None = None
        for revision_id, checkout in seen:
            build = by_revision.get(revision_id)
            row = {"case": case.name, "variant": case.variant, "kernel": named.kernel, **_commit_fields(checkout)}
            row |= {"revision": hashes[revision_id], **gap_cell(toolkit, arch, build)}
            row |= dict.fromkeys([*TITLES, "change", "severity"])
            if build and build.id in measured:
                row |= _measured_fields(last_committed, measured[build.id], context)
                if not checkout.dirty:
                    last_committed = measured[build.id]
            rows.append(row)
    return rows


def _series(
    builds: Sequence[StoredBuild], measured: Mapping[int, Measured]
) -> Iterator[tuple[StoredToolkit, str, dict[int, StoredBuild]]]:
    """Each toolkit and arch under which some build holds the kernel, with its builds by revision."""
    series: dict[tuple[StoredToolkit, str], dict[int, StoredBuild]] = defaultdict(dict)
    for build in sorted(builds, key=lambda build: (build.toolkit.order, arch_order(build.arch))):
        series[build.toolkit, build.arch][build.revision_id] = build
    for (toolkit, arch), by_revision in series.items():
        if any(build.id in measured for build in by_revision.values()):
            yield toolkit, arch, by_revision


def _commit_fields(checkout: Checkout) -> Cell:
    commit = checkout.commit
    return {"commit": commit.hash, "dirty": checkout.dirty, "time": commit.time, "subject": commit.subject}


def _measured_fields(earlier: Measured | None, measured: Measured, context: Context) -> Cell:
    _, producer, figures = measured
    fields: Cell = {name: figure_of(figures, name, context) for name in TITLES} | {"gap": None, "reason": None}
    if earlier:
        _, earlier_producer, earlier_figures = earlier
        if earlier_producer == producer:
            step = judge_step(earlier_figures, figures, context)
            fields["change"] = step.sentence() or None
            fields["severity"] = str(step.losses[0].severity) if step.losses else None
    return fields
