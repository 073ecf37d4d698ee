"""The one search, over the kernels of a comparison."""

from sqlalchemy import Connection, select

from ...db.schema import cases, kernels
from ..findings.words import holds, search_words
from .comparison import Comparison

PlacedKernels = set[tuple[int, int]]
"""Each is the place of a pair of builds, and a kernel's id."""


def search_kernels(connection: Connection, comparison: Comparison, text: str) -> PlacedKernels | None:
    """The kernels that have every word in their case, variant, module or name. None if there is no word."""
    if not (words := search_words(text)):
        return None
    places: dict[int, list[int]] = {}
    for place, pair in enumerate(comparison.kernels.pairs.builds):
        places.setdefault(pair.after.case_id, []).append(place)
    texts = cases.c.name + ":" + cases.c.variant, kernels.c.module, kernels.c.label
    query = select(cases.c.id, kernels.c.id).join_from(cases, kernels, kernels.c.case_name == cases.c.name)
    found = connection.execute(query.where(*(holds(word, *texts) for word in words)))
    return {(place, kernel_id) for case_id, kernel_id in found for place in places.get(case_id, ())}
