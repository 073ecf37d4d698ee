"""Headers that are included by absolute path. The compiler reads those from the machine, not from the snapshot."""

import posixpath
from pathlib import Path

from ...collector.sources.flags import read_flags
from ...collector.sources.includes import IncludeScanner
from ...collector.sources.revision import Revision, Source, anchored, freeze
from ...common.errors import WorkError
from ...common.text import listed
from ...db.recipe import Recipe


def reached_from(recipe: Recipe, folder: Path) -> Revision:
    """All that the recipe's units can include today, with its files written out in `folder`."""
    cwd = Path(posixpath.normpath(folder / recipe.directory))
    sources = [Source(folder / recipe.path_of(unit), anchored(read_flags(unit.flags), cwd)) for unit in recipe.units]
    return freeze(sources, cwd, recipe.separate, IncludeScanner())


def require_as_measured(recipe: Recipe, snapshot: Path) -> None:
    """Raises WorkError if a build would now read other text than was measured."""
    if not recipe.outside:
        return
    today = reached_from(recipe, snapshot)
    measured = {(posixpath.basename(place), key) for place, key in recipe.files.items()}
    edited = [
        str(path)
        for place, path in today.origins.items()
        if str(path.parent) in today.recipe.outside and (path.name, today.recipe.files[place]) not in measured
    ]
    gone = sorted({name for name, _ in measured} - {path.name for path in today.origins.values()})
    if edited or gone:
        what = f"changed: {listed(edited)}" if edited else f"missing from {listed(recipe.outside)}: {listed(gone)}"
        raise WorkError(
            f"headers that are included by absolute path are not as they were measured ({what}). "
            "Put them back, or measure again with `ptxwatch run`. Those that are found through -I need neither"
        )
