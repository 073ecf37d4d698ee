"""Stored results and findings as rows, chosen by the names that users type."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection

from ...collector.sources import globs
from ...common.arch import arch_order, parse_arch
from ...common.errors import unknown
from ...db.cases import load_cases
from ...db.commits import Checkout, latest_checkouts
from ...db.metrics import KernelFigures
from ...db.results import Selection, result_rows, shown_figures, stored_archs
from ...db.toolkits import load_toolkits, match_toolkits
from ..findings.contexts import Contexts
from ..rules import Context, block_size_of, demand_of, occupancy_of
from ..rules.occupancy import next_step

_OCCUPANCY_FIELDS = ("occupancy", "blocks_per_sm", "limiter", "block_size", "max_block_size", "best_block_size")


def select(
    connection: Connection,
    cases: Sequence[str] = (),
    toolkits: Sequence[str] = (),
    archs: Sequence[str] = (),
    current_only: bool = False,
) -> Selection:
    """`cases` are `case` or `case:variant`, or globs as for a run. One that matches no stored case is an error."""
    stored = load_cases(connection) if cases else []
    case_ids = []
    for given in cases:
        matches = [case.id for case in stored if given in (case.name, f"{case.name}:{case.variant}")]
        matches = matches or [case.id for case in stored if globs.names_variant(given, case.name, case.variant)]
        if not matches:
            choices = (f"{case.name}:{case.variant}" if ":" in given else case.name for case in stored)
            raise unknown("case", given, choices)
        case_ids += matches
    all_toolkits = list(load_toolkits(connection).values())
    toolkit_ids = [toolkit.id for name in toolkits for toolkit in match_toolkits(all_toolkits, name)]
    wanted_archs = [parse_arch(arch) for arch in archs]
    valid_archs = stored_archs(connection) if archs else []
    for arch in wanted_archs:
        if arch not in valid_archs:
            raise unknown("arch", arch, sorted(valid_archs, key=arch_order))
    return Selection(case_ids, toolkit_ids, wanted_archs, current_only=current_only)


def results(connection: Connection, selection: Selection) -> Iterator[dict[str, Any]]:
    """One row per kernel and build, with its occupancy."""
    case_ids = {(case.name, case.variant): case.id for case in load_cases(connection)}
    toolkits, checkouts = load_toolkits(connection), latest_checkouts(connection, selection.case_ids)
    context_of = cache(Contexts(connection).of)
    for row in result_rows(connection, selection, toolkits):
        context = context_of(case_ids[row["case"], row["variant"]], row["history"], row["arch"])
        row["toolkit_label"] = toolkits[row.pop("toolkit_id")].label
        row |= _commit_fields(checkouts.get(row.pop("revision_id")))
        yield row | _occupancy_fields(shown_figures(row), context)


def _commit_fields(checkout: Checkout | None) -> dict[str, Any]:
    return {"commit": checkout and checkout.commit.hash, "dirty": checkout and checkout.dirty}


def _occupancy_fields(figures: KernelFigures, context: Context) -> dict[str, Any]:
    """At the block size that the kernel is judged at."""
    fit, demand = occupancy_of(figures, context), demand_of(figures, context)
    step = demand and next_step(context.arch, demand, block_size_of(figures, context))
    return {name: getattr(fit, name, None) for name in _OCCUPANCY_FIELDS} | {
        "shed_registers": step and step.shed_registers,
        "shed_smem": step and step.shed_smem,
        "next_occupancy": step and step.gives.occupancy,
    }
