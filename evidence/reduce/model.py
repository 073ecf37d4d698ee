"""A smaller source that shows the same regression, as it is stored."""

from dataclasses import replace

from pydantic import BaseModel

from ...db.recipe import Recipe
from ..rebuild.content import Content
from ..rebuild.observation import Observation


class Reduction(BaseModel, frozen=True):
    files: dict[str, Content]
    """By their paths in the revision. Modules and headers that are not needed are left out."""
    lines_before: int
    lines_after: int
    code_lines_before: int
    """Without comments and blank lines."""
    code_lines_after: int
    good: Observation
    """Measured on exactly these files, as is `bad`."""
    bad: Observation
    change: str
    """From `good` to `bad`, in a few words."""
    out_of_time: bool
    """Whether it stopped, by its budget or an interrupt, before it had tried everything."""
    tries: int = 0
    seconds: float = 0
    """Over all the calls that led to it, as is `tries`."""
    refused: frozenset[str] = frozenset()
    """Marks of the cuts that were tried in vain, so that a later call begins with others."""
    earlier_build: bool = False
    """Whether the finding's figures have changed since it was made."""

    def recipe(self, original: Recipe) -> Recipe:
        """How to build `files`: the original's units that are left. Its `files` still hold the original hashes."""
        units = tuple(unit for unit in original.units if original.path_of(unit) in self.files)
        return replace(original, units=units, files={name: original.files[name] for name in self.files})
