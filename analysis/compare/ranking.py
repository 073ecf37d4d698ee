"""Which toolkit is best: first by what it builds, then by how often another would serve a kernel better."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...common.text import counted, listed
from ...db.toolkits import StoredToolkit
from ..rules.judge import CONSTANTS_RULE, CRITICAL, MAJOR, MINOR, Context, Severity, Values
from .matching import Skipped, weigh
from .queries import Build, Row

_EXAMPLES = 3


class Shortfall(NamedTuple):
    """One kernel on one arch, or a case's constant memory, for which another toolkit does better."""

    severity: Severity
    size: float
    case_id: int
    arch: str
    kernel_id: int | None
    better_toolkit_id: int
    better: Values
    own: Values


@dataclass
class Standing:
    toolkit: StoredToolkit
    built: int = 0
    gaps: list[Skipped] = field(default_factory=list)
    shortfalls: Counter[Severity] = field(default_factory=Counter)
    worst: list[Shortfall] = field(default_factory=list)
    """The few weightiest, one for each kernel."""

    @property
    def score(self) -> tuple[int, int, int, int]:
        """Less is better. Gaps come first, since a kernel that is not built cannot fall short."""
        return len(self.gaps), self.shortfalls[CRITICAL], self.shortfalls[MAJOR], self.shortfalls[MINOR]

    def add(self, shortfall: Shortfall) -> None:
        self.shortfalls[shortfall.severity] += 1
        if len(self.worst) < _EXAMPLES or shortfall[:2] > self.worst[-1][:2]:
            by_kernel = {(s.case_id, s.kernel_id): s for s in sorted([*self.worst, shortfall], key=lambda s: s[:2])}
            self.worst = sorted(by_kernel.values(), key=lambda s: s[:2], reverse=True)[:_EXAMPLES]


@dataclass(frozen=True)
class Ranking:
    """Of the toolkits of one compiler."""

    compiler: str
    verdict: str
    archs: list[str]
    builds: int
    """Cases on archs that a winner must have built."""
    built_by_none: int
    """Those that no toolkit has built, and that are asked of none."""
    kernels: int
    kernels_left_out: int
    rows: list[dict[str, Any]]


def score_slot(
    builds: Sequence[Build],
    figures: Sequence[Iterable[Row]],
    standings: Mapping[int, Standing],
    first_id: Mapping[int, int],
    context_of: Callable[[int | None], Context],
) -> tuple[int, int]:
    """Scores one case on one arch, whose `builds` succeeded under one compiler and come oldest first.

    Returns how many kernels were judged, and how many were left out because some build lacks them or has them from
    another producer. `first_id` joins the ids of a renamed kernel.
    """
    case_id, arch = builds[0].case_id, builds[0].arch
    sets = [set(rows) for rows in figures]
    unchanging = set.intersection(*sets)
    kernels: dict[tuple[int, str], dict[Values, list[int]]] = defaultdict(lambda: defaultdict(list))
    for build, rows in zip(builds, sets, strict=True):
        for row in rows - unchanging:
            kernels[first_id.get(row[0], row[0]), row[1]][row[2:]].append(build.toolkit_id)
    judged, left_out = len(unchanging), set()
    for (kernel_id, _), variants in sorted(kernels.items()):
        if sum(map(len, variants.values())) < len(builds):
            left_out.add(kernel_id)
            continue
        judged += 1
        context = context_of(kernel_id)
        for own, toolkit_ids in variants.items():
            weights = ((weigh(other, own, context), other) for other in variants if other is not own)
            if losses := [(weight, other) for weight, other in weights if weight.outcome == "hurt"]:
                weight, other = max(losses, key=lambda loss: loss[0])
                found = Shortfall(*weight[1:], case_id, arch, kernel_id, variants[other][-1], other, own)
                for toolkit_id in toolkit_ids:
                    standings[toolkit_id].add(found)

    known = [build for build in builds if build.constant_bytes is not None]
    for build in known:
        leanest = min(reversed(known), key=lambda other: other.constant_bytes or 0)
        sides = (leanest.constant_bytes,), (build.constant_bytes,)
        if sides[0] != sides[1] and CONSTANTS_RULE.severity(*sides, context_of(None)) >= MAJOR:
            standings[build.toolkit_id].add(Shortfall(MAJOR, 0, case_id, arch, None, leanest.toolkit_id, *sides))
    return judged, len(left_out)


def in_rank_order(standings: Iterable[Standing]) -> list[Standing]:
    """Of equals, the newest comes first."""
    return sorted(standings, key=lambda standing: (standing.score, -standing.toolkit.order))


def winners(ranked: Sequence[Standing]) -> list[Standing]:
    """Only a toolkit that built everything can win, and only against a rival."""
    if len(ranked) < 2:
        return []
    return [standing for standing in ranked if not standing.gaps and standing.score == ranked[0].score]


def verdict(ranked: Sequence[Standing]) -> str:
    best, first = winners(ranked), ranked[0]
    label = first.toolkit.label
    if len(ranked) < 2:
        return f"{label} has no rival under the same compiler."
    if not best:
        nearest = f" Nearest: {label}, with {counted(len(first.gaps), 'build')} missing." if first.built else ""
        return f"No winner: none has built every case on every arch.{nearest} Narrow it to a case or an arch."
    equals = f" Equal to it: {listed(standing.toolkit.label for standing in best[1:])}." if best[1:] else ""
    rival = next((standing for standing in ranked if standing not in best and not standing.gaps), None)
    if rival:
        severity = next(s for s in (CRITICAL, MAJOR, MINOR) if rival.shortfalls[s] != first.shortfalls[s])
        reason = (
            f"It builds everything, with {counted(first.shortfalls[severity], f'{severity!s} shortfall')} "
            f"against {rival.shortfalls[severity]:,} for {rival.toolkit.label}."
        )
    elif best[1:]:
        reason = "It builds everything."
    else:
        reason = "It is the only one that has built everything, so its figures did not decide this."
    return f"Best: {label}. {reason}{equals}"
