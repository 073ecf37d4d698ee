"""Puts toolkits in order: first by what they build, then by how often another would serve a kernel better."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...common.compilers import toolkit_title
from ...common.text import counted, listed
from ...db.builds import StoredBuild
from ...db.toolkits import StoredToolkit
from ..rules import CRITICAL, MAJOR, MINOR, Severity, Step
from .matching import Skipped

_EXAMPLES = 3


class Shortfall(NamedTuple):
    """One kernel or module on one arch, for which another toolkit does better."""

    severity: Severity
    weight: tuple[Severity, bool, float]
    step: Step
    """From the better build."""
    better: StoredBuild
    """One of `builds` itself, for a kernel that no toolkit launches."""
    builds: Sequence[StoredBuild]
    """Those that fall short."""
    subject: int | str
    """A kernel's id, or a module's name."""


@dataclass
class Scorecard:
    toolkit: StoredToolkit
    built: int = 0
    gaps: list[Skipped] = field(default_factory=list)
    counts: Counter[Severity] = field(default_factory=Counter)
    examples: list[Shortfall] = field(default_factory=list)
    """The worst few shortfalls, one for each kernel or module."""

    @property
    def score(self) -> tuple[int, int, int, int]:
        """Less is better. Gaps come first, since a kernel that is not built cannot fall short."""
        return len(self.gaps), self.counts[CRITICAL], self.counts[MAJOR], self.counts[MINOR]

    def add(self, shortfall: Shortfall) -> None:
        self.counts[shortfall.severity] += 1
        if len(self.examples) == _EXAMPLES and shortfall.weight <= self.examples[-1].weight:
            return
        distinct: dict[tuple[int, int | str], Shortfall] = {}
        for each in sorted([*self.examples, shortfall], key=lambda each: each.weight, reverse=True):
            distinct.setdefault((each.better.case_id, each.subject), each)
        self.examples = list(distinct.values())[:_EXAMPLES]


class RankedToolkit(NamedTuple):
    """The fields are those of the JSON output."""

    toolkit: str
    version: str
    compiler: str
    rank: int
    best: bool
    built: int
    missing: int
    critical: int | None
    major: int | None
    minor: int | None
    gaps: list[str]
    shortfalls: list[str]

    @property
    def title(self) -> str:
        return toolkit_title(self.toolkit, self.compiler, brief=True)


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
    rows: list[RankedToolkit]

    @property
    def has_winner(self) -> bool:
        return self.rows[0].best

    def records(self) -> list[dict[str, Any]]:
        return [row._asdict() | {"verdict": self.verdict} for row in self.rows]


def in_rank_order(cards: Iterable[Scorecard]) -> list[Scorecard]:
    """Of equals, the newest comes first."""
    return sorted(cards, key=lambda card: (card.score, -card.toolkit.order))


def winners(ranked: Sequence[Scorecard]) -> list[Scorecard]:
    """Only a toolkit that built everything can win, and only against a rival."""
    if len(ranked) < 2:
        return []
    return [card for card in ranked if not card.gaps and card.score == ranked[0].score]


def verdict(ranked: Sequence[Scorecard], built_by_none: int) -> str:
    best, first = winners(ranked), ranked[0]
    title = first.toolkit.title
    if len(ranked) < 2:
        return f"{title} has no rival under the same compiler."
    if not best:
        nearest = f" Nearest: {title}, with {counted(len(first.gaps), 'build')} missing." if first.built else ""
        return f"No winner: none has built every case on every arch.{nearest} Narrow it to a case or an arch."
    equals = [card.toolkit.title for card in best if card is not first]
    rival = next((card for card in ranked if card not in best and not card.gaps), None)
    builds = "It builds everything"
    if built_by_none:
        builds = f"It lacks {counted(built_by_none, 'build')}, as all of them do, and has made the rest"
    if rival:
        severity = next(s for s in (CRITICAL, MAJOR, MINOR) if rival.counts[s] != first.counts[s])
        reason = (
            f"{builds}, with {counted(first.counts[severity], f'{severity!s} shortfall')} "
            f"against {rival.counts[severity]:,} for {rival.toolkit.title}."
        )
    elif equals:
        reason = f"{builds}."
    elif built_by_none:
        reason = f"{builds}. No other has, so its figures did not decide this."
    else:
        reason = "It is the only one that has built everything, so its figures did not decide this."
    return f"Best: {title}. {reason}" + (f" Equal to it: {listed(equals)}." if equals else "")
