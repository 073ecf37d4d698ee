"""Tells spills from arrays among one function's local loads and stores."""

from collections.abc import Sequence

from ...collector.readers.sass import Instruction
from ...db.lines import Cause


def causes(accesses: Sequence[Instruction], spill_stores: int | None, spill_loads: int | None) -> list[Cause]:
    """One for each access. A division counts only if its bytes add up to the two totals that ptxas printed."""
    marked = [access.marked_as_spill for access in accesses]
    slots = [access.stack_slot for access in accesses]
    # ptxas lays a frame out with the variables below and the spills above, each spill at a constant offset.
    boundaries = sorted({slot for slot in slots if slot is not None}, reverse=True)
    divisions = ([slot is not None and slot >= boundary for slot in slots] for boundary in boundaries)

    def adds_up(spilled: list[bool]) -> bool:
        chosen = [access for access, is_spill in zip(accesses, spilled, strict=True) if is_spill]
        stores = sum(access.size for access in chosen if access.is_store)
        return (stores, sum(access.size for access in chosen) - stores) == (spill_stores, spill_loads)

    if division := marked if adds_up(marked) else next(filter(adds_up, divisions), None):
        return ["spill" if is_spill else "array" for is_spill in division]
    return ["spill" if is_spill else "unknown" for is_spill in marked]
