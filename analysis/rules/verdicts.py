"""What a rule is, and what it says of a change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

from .context import Context

F = TypeVar("F")


class Severity(IntEnum):
    NONE = 0
    MINOR = 1
    MAJOR = 2
    CRITICAL = 3

    def __str__(self) -> str:
        return self.name.lower()


NONE, MINOR, MAJOR, CRITICAL = Severity


class Change(NamedTuple):
    text: str
    effects: tuple[str, ...] = ()
    size: float = 0
    """From 0 to 1, to order changes of one severity."""
    major_at: tuple[int, ...] = ()
    """The usual block sizes at which a minor change would be major, if the kernel's own is not known."""

    def sentence(self, where: str = "") -> str:
        if self.effects:
            return f"{self.text}{where}: {', '.join(self.effects)}"
        return self.text + where


@dataclass(frozen=True, eq=False)
class Rule(Generic[F]):
    """Weighs one kind of change by itself. Only `judge_step` calls it, since a step is judged whole."""

    kind: str
    watched: tuple[str, ...]
    """The figures whose change it judges."""
    severity: Callable[[F, F, Context], Severity]
    """Of what got worse from the first figures to the second. The other way round, it weighs a gain."""
    describe: Callable[[F, F, Context], Change]
    also_reads: tuple[str, ...] = ()
    """The other figures that bear on its verdict."""
    is_cost: bool = True
    """False for a size, which makes no kernel hurt or helped."""

    @property
    def reads(self) -> tuple[str, ...]:
        return self.watched + self.also_reads


class Verdict(NamedTuple):
    kind: str
    severity: Severity
    change: Change
    is_cost: bool = True

    @property
    def weight(self) -> tuple[Severity, bool, float]:
        """To put verdicts in order. More is worse, or for a gain, better."""
        return self.severity, self.is_cost, self.change.size


def would_be_major(block_sizes: Sequence[int]) -> str:
    return f"would be major with blocks of {' or '.join(map(str, block_sizes))} threads"


def arrow(label: str, before: int, after: int, unit: str = "") -> str:
    return f"{label} {before:,} -> {after:,} {unit}".rstrip()
