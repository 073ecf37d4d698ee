"""Pairs the lines that name something with the lines of figures that follow, which name nothing.

Compilers that share a pipe mix their lines. A pair is made only if no other reading of the lines is possible.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, TypeVar

PATIENCE = 20
"""How many records of others a compiler is taken to let pass, at most, in the middle of one of its own."""

Name = TypeVar("Name")
Figures = TypeVar("Figures")


@dataclass
class Pairing(Generic[Name, Figures]):
    waiting: int = 0
    strays: int = 0
    """Lines of figures that came when no name was waiting."""
    _pairs: list[tuple[Name, Figures]] = field(default_factory=list)
    _names: list[Name] = field(default_factory=list)
    _figures: list[tuple[Figures, Name | None, int]] = field(default_factory=list)
    """Since no name last waited: each with the name just before it, and how many waited after it."""
    _just_named: Name | None = None

    def name(self, name: Name) -> None:
        self._names.append(name)
        self._just_named = name
        self.waiting += 1

    def figures(self, figures: Figures) -> None:
        if not self.waiting:
            # A name is missing, and its figures may be among those already given to others.
            del self._pairs[-PATIENCE:]
            self.strays += 1
            return
        self.waiting -= 1
        if len(self._names) == 1:
            self._pairs.append((self._names.pop(), figures))
            return
        self._figures.append((figures, self._just_named, self.waiting))
        self._just_named = None
        if not self.waiting:
            if all(other == figures for other, _, _ in self._figures):
                self._pairs += [(name, figures) for name in self._names]
            self._names.clear()
            self._figures.clear()

    def pairs(self) -> list[tuple[Name, Figures]]:
        """A name that waits to the end has lost its figures, as when ptxas is killed, and spoils only what is near."""
        runs: dict[int, list[tuple[Name | None, Figures]]] = defaultdict(list)
        lost = self.waiting
        for figures, name, waiting in reversed(self._figures):
            if waiting <= lost:
                lost = waiting
                runs[lost].append((name, figures))
        undisturbed = [pair for run in runs.values() if len(run) > PATIENCE for pair in run[:-1]]
        return self._pairs + [(name, figures) for name, figures in undisturbed if name is not None]
