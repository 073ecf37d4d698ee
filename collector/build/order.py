"""The order in which builds start."""

from collections.abc import Sequence
from itertools import accumulate

_MARGIN = 2
"""A new toolkit can take this many times as long as the earlier ones."""


def starting_order(seconds: Sequence[float], workers: int) -> list[int]:
    """The indices of builds that are expected to take so long, in their own order but for those that would end late.

    Those start early enough to end with the rest. Longest first throughout gains little more, and would hold back
    every finding until the slowest builds are done.
    """
    if workers == 1:
        return list(range(len(seconds)))
    *starts, end = (work / workers for work in accumulate(seconds, initial=0))
    return sorted(range(len(seconds)), key=lambda index: min(starts[index], end - _MARGIN * seconds[index]))
