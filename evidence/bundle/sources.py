"""The source as it was measured: only what the finding needs, and fit to build in any folder."""

import os
import posixpath
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...collector.build.compile import supply
from ...collector.compilers import compiler_of, tool_command
from ...collector.sources.snapshot import write_files
from ...db.blobs import content_hash
from ...db.recipe import Recipe, Unit
from ..rebuild.absolute_includes import reached_from
from ..rebuild.edits import Edit, edited
from ..rebuild.session import RebuildSession
from ..workarounds.patches import unified_diff
from .archive import Files
from .privacy import Scrubber

# #include "/home/ada/lib/grid.cuh"
_ABSOLUTE_INCLUDE = re.compile(rb'((?:\#[ \t]*include|__has_include[ \t]*\()[ \t]*)["<](/[^">\n]+)[">]')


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
        )
        return Tree(recipe, files, tuple(self.name(name) for name in ported if ported[name] != contents[name]))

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
        def relative(include: re.Match[bytes]) -> bytes:
            place = self._place_of(posixpath.normpath(os.fsdecode(include[2])))
            if place is None:
                return include[0]
            path = posixpath.relpath(f"/{self.name(place)}", posixpath.dirname(f"/{self.name(name)}"))
            return include[1] + b'"' + os.fsencode(path) + b'"'

        return self._scrubber.source(_ABSOLUTE_INCLUDE.sub(relative, content))

    def _place_of(self, path: str) -> str | None:
        """A revision keeps the end of a file's path, in the root's tree or in a numbered one."""
        if posixpath.dirname(path) not in self._recipe.outside:
            return None
        ends = {place: re.sub(r"^_external/\d+/", "", place) for place in self._recipe.files}
        fitting = [place for place, end in ends.items() if path.endswith(f"/{end}")]
        return max(fitting, key=lambda place: (len(ends[place]), len(place)), default=None)


def without_unneeded(tree: Tree, session: RebuildSession) -> Tree:
    """Keeps the files that the units can reach and, where nvcc can tell, that one of the two sides really reads."""
    recipe = tree.recipe
    with tempfile.TemporaryDirectory(dir=session.runner.scratch) as scratch:
        by_hash = {recipe.files[name]: content for name, content in tree.files.items()}
        write_files(recipe, by_hash.__getitem__, Path(scratch))
        cwd = Path(os.path.normpath(Path(scratch, recipe.directory)))
        reached = reached_from(recipe, Path(scratch)).contents
        kept = {name for name, key in recipe.files.items() if key in reached}
        own = {recipe.path_of(unit) for unit in recipe.units}
        if kept - own and (read := _dependencies(session, recipe, cwd)) is not None:
            # A header that is only asked about is not read, and still changes the code.
            asked = b" ".join(line for c in tree.files.values() for line in re.findall(rb"__has_include.*", c))
            read += os.fsdecode(asked)
            kept = own | {name for name in kept if _mentions(read, posixpath.basename(name))}
    files = {name: content for name, content in tree.files.items() if name in kept}
    recipe = replace(recipe, files={name: recipe.files[name] for name in files})
    return Tree(recipe, files, tuple(name for name in tree.changed if name in kept))


def _mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", text) is not None


def _dependencies(session: RebuildSession, recipe: Recipe, cwd: Path) -> str | None:
    """What `nvcc -M` prints for both sides. None if it cannot be had."""
    listing = ""
    for trial in (session.good, session.bad):
        for unit in recipe.units:
            if not compiler_of(trial.toolkit).has_host_compiler:
                return None
            mode = ["-rdc=true"] if recipe.separate else []
            flags = [*unit.flags, *supply(recipe, trial.toolkit)]
            arguments = ["-M", f"-arch={session.regression.arch}", *mode, *flags, "-x", "cu", unit.source]
            command = tool_command(
                trial.toolkit, arguments, cwd=cwd, out=session.runner.scratch, timeout=session.timeout
            )
            outcome = session.runner.run(command)
            if not outcome.succeeded:
                return None
            listing += outcome.output.replace("\\", "").replace("$$", "$")
    return listing
