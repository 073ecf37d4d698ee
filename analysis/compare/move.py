"""What the two sides of a comparison differ in."""

from typing import Literal, NamedTuple

from ...db.toolkits import StoredToolkit

MoveOf = Literal["toolkit", "arch", "revision"]


class End(NamedTuple):
    label: str
    """For JSON and URLs."""
    title: str
    """For a reader."""


class Move(NamedTuple):
    of: MoveOf
    before: End
    after: End
    under: str = ""
    """The toolkits of a move between archs or revisions."""

    @classmethod
    def between(cls, before: StoredToolkit, after: StoredToolkit) -> "Move":
        return cls("toolkit", End(before.label, before.title), End(after.label, after.title))

    @property
    def title(self) -> str:
        arrow = f"{self.before.title} -> {self.after.title}"
        return f"{arrow} under {self.under}" if self.under else arrow
