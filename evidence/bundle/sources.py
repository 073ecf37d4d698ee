"""The source as it was measured: only what the finding needs, and fit to build in any folder."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...collector.sources.snapshot import as_compiled
from ...db.blobs import content_hash
from ...db.recipe import Recipe, Unit
from ..rebuild.edits import Edit, edited
from ..rebuild.session import RebuildSession
from ..workarounds.patches import unified_diff
from .archive import Files
from .privacy import Scrubber


@dataclass(frozen=True)
class Tree:
    recipe: Recipe
    files: dict[str, bytes]
    changed: tuple[str, ...]
    """The files in which a path of this machine was replaced."""

    def under(self, top: str) -> Files:
        folders = {posixpath.normpath(f"{top}/{name}") + "/" for name in (self.recipe.directory, *self.recipe.folders)}
        return dict.fromkeys(folders, b"") | {f"{top}/{name}": content for name, content in self.files.items()}


def needed_units(session: RebuildSession) -> tuple[Unit, ...]:
    """Modules that are not linked do not bear on each other."""
    regression, recipe = session.regression, session.regression.bad.recipe
    if regression.about_build:
        failed = [module.name for module in session.bad.compiled.modules if module.cubin is None][:1]
        return tuple(unit for unit in recipe.units if unit.source in failed) or recipe.units
    own = tuple(unit for unit in recipe.units if unit.source == regression.finding.module)
    return recipe.units if recipe.separate else own or recipe.units


class SourceAnonymizer:
    """Makes files and patches independent of this machine, in the same way, so that the patches still apply."""

    def __init__(self, recipe: Recipe, scrubber: Scrubber) -> None:
        self._recipe, self._scrubber = recipe, scrubber
        # An include that climbs out of the home folder puts that folder's name into the revision's paths.
        parts = recipe.directory.split("/")
        depth = next((index + 1 for index, part in enumerate(parts) if part in scrubber.names), 0)
        self._private, self._public = "/".join(parts[:depth]) + "/", "/".join([*parts[: depth - 1], "user", ""])
        if depth:
            scrubber.rename(self._private, self._public)

    def tree(self, recipe: Recipe, contents: Mapping[str, bytes]) -> Tree:
        ported = {name: self._file(name, content) for name, content in contents.items()}
        files = {self.name(name): content for name, content in ported.items()}
        recipe = replace(
            recipe,
            units=tuple(replace(unit, flags=self._scrubber.flags(unit.flags)) for unit in recipe.units),
            files={name: content_hash(content) for name, content in files.items()},
            directory=self.name(recipe.directory),
            folders=tuple(map(self.name, recipe.folders)),
            outside=(),
            live={},
            redirects={},
            twins={},
        )
        plain = {name: as_compiled(replace(self._recipe, redirects={}), name, contents[name]) for name in ported}
        return Tree(recipe, files, tuple(self.name(name) for name in ported if ported[name] != plain[name]))

    def patch(self, before: Mapping[str, bytes], edits: Sequence[Edit]) -> bytes:
        """A diff for `patch -p1` in the bundle's source folder, whichever of the revision's trees a file is in."""
        after, parts = edited(before, edits), []
        for name in dict.fromkeys(edit.file for edit in edits):
            old, place = self._file(name, before[name]), f"source/{self.name(name)}"
            whole = Edit(file=place, start=0, end=len(old), text=self._file(name, after[name]))
            parts.append(unified_diff({place: old}, [whole], ".")[0].replace(b"/source/", b"/", 2))
        return b"".join(parts)

    def name(self, name: str) -> str:
        inside = f"{name}/".startswith(self._private)
        return posixpath.normpath(self._public + name[len(self._private) :]) if inside else name

    def _file(self, name: str, content: bytes) -> bytes:
        return self._scrubber.source(self._redirected(name, content))

    def _redirected(self, name: str, content: bytes) -> bytes:
        redirects = self._recipe.redirects.get(name, {})
        renamed = {self.name(name): {operand: self.name(target) for operand, target in redirects.items()}}
        twins = {self.name(name): self._recipe.twins.get(name, 0)}
        return as_compiled(replace(self._recipe, redirects=renamed, twins=twins), self.name(name), content)
