"""Stored results and findings as rows, chosen by the names that users type."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection

from ...common.arch import arch_order, parse_arch
from ...common.errors import unknown
from ...db.cases import load_cases
from ...db.commits import Checkout, latest_checkouts
from ...db.results import Selection, result_rows, stored_archs
from ...db.toolkits import load_toolkits, match_toolkits
from ..rules.judge import Context, demand_of
from ..rules.occupancy import next_step, occupancy

OCCUPANCY_FIELDS = ("occupancy", "blocks_per_sm", "limiter", "block_size", "max_block_size", "best_block_size")
_NEXT_STEP_FIELDS = ("shed_registers", "shed_smem")


def select(
    connection: Connection,
    cases: Sequence[str] = (),
    toolkits: Sequence[str] = (),
    archs: Sequence[str] = (),
    current_only: bool = False,
) -> Selection:
    """`cases` are `case` or `case:variant`. A name that the database does not have is an error."""
    stored = load_cases(connection) if cases else []
    case_ids = []
    for given in cases:
        matches = [case.id for case in stored if given in (case.name, f"{case.name}:{case.variant}")]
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
    settings = {(case.name, case.variant): case.settings for case in load_cases(connection)}
    toolkits, checkouts = load_toolkits(connection), latest_checkouts(connection, selection.case_ids)

    @cache
    def context_of(case: str, variant: str, kernel: str | None, arch: str) -> Context:
        return Context.of(settings[case, variant], kernel, arch)

    for row in result_rows(connection, selection, toolkits):
        context = context_of(row["case"], row["variant"], row["kernel"], row["arch"])
        row["toolkit_label"] = toolkits[row.pop("toolkit_id")].label
        row |= _commit_fields(checkouts.get(row.pop("revision_id")))
        yield row | _occupancy_fields(row, context)


def _commit_fields(checkout: Checkout | None) -> dict[str, Any]:
    return {"commit": checkout and checkout.commit.hash, "dirty": checkout and checkout.dirty}


def _occupancy_fields(row: dict[str, Any], context: Context) -> dict[str, Any]:
    demand = demand_of(row, context)
    fit = demand and occupancy(context.arch, demand, context.block_size)
    step = demand and next_step(context.arch, demand, context.block_size)
    fields = {name: getattr(fit, name, None) for name in OCCUPANCY_FIELDS}
    fields |= {name: getattr(step, name, None) for name in _NEXT_STEP_FIELDS}
    return fields | {"next_occupancy": step and step.gives.occupancy}
