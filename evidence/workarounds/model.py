"""The workarounds that were tried for a finding, as they are stored."""

from typing import Literal

from pydantic import BaseModel

from ...common.errors import InputError, WorkError, unknown
from ...db.records import ToolkitRecord
from ..rebuild.content import Content
from ..rebuild.edits import Edit
from ..rebuild.observation import Observation

Kind = Literal[
    "unroll", "noinline", "launch bounds", "name", "register cap", "global memory", "optimisation", "toolkit"
]
Outcome = Literal["fixes", "helps", "trades", "no gain", "fails"]
"""Best first. `trades` gains something, and pays with a major regression of its own or a launch that breaks."""


class Workaround(BaseModel, frozen=True):
    name: str
    """Unique in its finding, and fit for a file name: `unroll-boids.cu-49`."""
    kind: Kind
    title: str
    edits: tuple[Edit, ...] = ()
    patch: Content = b""
    """The edits as a unified diff, for `git apply` or `patch -p1`. Write it out as bytes."""
    patch_folder: str = "."
    """Where to apply it, from the case's folder; `_external/N` is an include folder that lies elsewhere."""
    flags: tuple[str, ...] = ()
    toolkit: ToolkitRecord
    """The one that compiled it: the first bad one, unless its kind is `toolkit`."""
    observation: Observation
    outcome: Outcome
    effect: str
    """Against the bad build, in a few words."""
    recovered: float | None = None
    """The share of the loss that it wins back: 1 is as the good build, and more is better than that."""
    costs: tuple[str, ...] = ()
    """What it makes worse than the bad build, in this kernel or in others of the case."""

    @property
    def effect_and_costs(self) -> str:
        return f"{self.effect}; at a cost: {'; '.join(self.costs)}" if self.costs else self.effect


class Workarounds(BaseModel, frozen=True):
    tried: tuple[Workaround, ...] = ()
    """Best first."""
    untried: int = 0
    """Changes that the limits on tries and time left out."""
    notes: tuple[str, ...] = ()
    destinations: tuple[str, ...] = ()
    """The labels of the investigation's `destinations` when these were tried."""
    costs_complete: bool = False
    """False in results stored by version 0.1, whose costs left out whatever the good build had too."""
    replayed_on: str | None = None
    """The card, if they were judged by a replay and not by their figures."""

    @property
    def useful(self) -> tuple[Workaround, ...]:
        """The workarounds that gain something, best first."""
        return tuple(each for each in self.tried if each.outcome in ("fixes", "helps", "trades"))

    @property
    def best(self) -> Workaround | None:
        """The best one that fixes or helps."""
        return next((each for each in self.tried if each.outcome in ("fixes", "helps")), None)

    def patch(self, which: str) -> bytes:
        """`which` is `best` for the best workaround that is a patch, a rank from 1, or a name."""
        patches = [each for each in self.useful if each.patch]
        if which == "best":
            chosen = next((each for each in patches if each.outcome != "trades"), None)
            if chosen is None:
                raise WorkError("no change to the source helps without a cost")
        else:
            chosen = next((each for rank, each in enumerate(self.tried, 1) if which in (each.name, str(rank))), None)
            if chosen is None:
                raise unknown("workaround", which, ["best", *(each.name for each in patches)])
        if not chosen.patch:
            raise InputError(f"{chosen.name} changes no source, so it has no patch: {chosen.title}")
        return chosen.patch
