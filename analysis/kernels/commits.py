"""A kernel's history over git commits. Each series keeps to one toolkit and arch, so that only the source differs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from ...common.arch import arch_order
from ...common.errors import InputError
from ...db.cases import StoredCase
from ...db.commits import Checkout, checkouts_of_case
from ...db.metrics import METRICS
from ...db.results import SHORT_HASH, Selection
from ...db.toolkits import load_toolkits
from ..compare.matching import describe
from ..rules.judge import Context, judge_kernel
from . import listings
from .grid_queries import builds_of, revisions_of
from .history_queries import builds_under, case_revisions
from .lookup import Named
from .show import Cell, gap_cell

_FIGURES = (*METRICS, "occupancy", "max_block_size")


def over_commits(connection: Connection, named: Named, selection: Selection) -> list[Cell]:
    """A row for each toolkit, arch and commit, of the first variant that has the kernel. Oldest commit first."""
    if not named.history:
        raise InputError(f"{named.variants[0].name} is a case. Name one of its kernels, as in CASE/KERNEL.")
    holding = {row.case_id for row in revisions_of(connection, [case.id for case in named.variants], named.history)}
    case = next((case for case in named.variants if case.id in holding), named.variants[0])
    seen = checkouts_of_case(connection, case.id)
    hashes = {row.id: row.hash[:SHORT_HASH] for row in case_revisions(connection, case.id)}
    ids = list(dict.fromkeys(revision for revision, _ in seen))
    selection = replace(selection, case_ids=[case.id], histories=[named.history])
    figures = {row["build"]: row for row in listings.results(connection, selection)}
    series = {(build.toolkit_id, build.arch) for build in builds_of(connection, ids, selection) if build.id in figures}
    rows: list[Cell] = []
    for toolkit in load_toolkits(connection).values():
        archs = sorted((arch for id_, arch in series if id_ == toolkit.id), key=arch_order)
        builds = {(b.revision_id, b.arch): b for b in builds_under(connection, ids, toolkit.id)} if archs else {}
        for arch in archs:
            cells = []
            for revision, checkout in seen:
                build = builds.get((revision, arch))
                cell = {"case": case.name, "variant": case.variant, "kernel": named.kernel}
                cell |= _commit_fields(checkout) | {"revision": hashes[revision]} | gap_cell(toolkit, arch, build)
                cells.append((cell, figures.get(build.id) if build else None))
            rows += _judged(cells, case, arch)
    return rows


def _commit_fields(checkout: Checkout) -> dict[str, Any]:
    commit = checkout.commit
    return {"commit": commit.hash, "dirty": checkout.dirty, "time": commit.time, "subject": commit.subject}


def _judged(cells: Sequence[tuple[Cell, Cell | None]], case: StoredCase, arch: str) -> list[Cell]:
    """Each against the last commit that has figures. Edits that were never committed are no one's predecessor."""
    rows, earlier = [], None
    for cell, row in cells:
        cell |= {name: row and row[name] for name in _FIGURES} | {"change": None, "severity": None}
        if row:
            cell |= {"gap": None, "reason": None}
            if earlier and earlier["producer"] == row["producer"]:
                context = Context.of(case.settings, row["kernel"], arch)
                before, after = _with_advisories(earlier), _with_advisories(row)
                verdicts = judge_kernel(before, after, context)
                cell["change"] = describe(before, after, context) or None
                cell["severity"] = str(verdicts[0].severity) if verdicts else None
            earlier = earlier if cell["dirty"] else row
        rows.append(cell)
    return rows


def _with_advisories(row: Cell) -> Cell:
    return row | {"advisory_codes": "\n".join(each["code"] or each["message"] for each in row["advisories"] or ())}
