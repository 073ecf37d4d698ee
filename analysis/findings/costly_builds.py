"""The builds whose compile cost would be a finding, and must first be measured again with the machine to themselves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...db.builds import StoredBuild
from ...db.metrics import CompileCost
from ..rules.compile_cost import needs_repeating


class CostlyStep(NamedTuple):
    before: StoredBuild
    after: StoredBuild


def unconfirmed(builds: Iterable[StoredBuild], costs: Mapping[int, CompileCost]) -> Iterator[CostlyStep]:
    """`builds` come oldest toolkit first. Each step starts at the last build that its end is costly against."""
    earlier: dict[tuple[int, str, str], list[StoredBuild]] = defaultdict(list)
    for build in builds:
        if cost := costs.get(build.id):
            alike = earlier[build.revision_id, build.arch, build.toolkit.compiler]
            if cheap := [other for other in alike if needs_repeating(costs[other.id], cost)]:
                yield CostlyStep(cheap[-1], build)
            alike.append(build)
