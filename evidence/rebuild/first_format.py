"""A revision of the first format holds the headers that it includes by absolute path, but not their paths."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ...collector.sources.directives import SourceFile
from ...db.recipe import Recipe

_NUMBERED_TREE = re.compile(r"^_external/\d+/")


def with_redirects(recipe: Recipe, contents: Mapping[str, bytes]) -> Recipe:
    """Leads each such include to its frozen file. One that could mean several is left, and `rebuild` refuses it."""
    if not recipe.outside or recipe.live:
        return recipe
    ends = {place: "/" + _NUMBERED_TREE.sub("", place) for place in recipe.files}
    redirects: dict[str, dict[str, str]] = defaultdict(dict)
    for includer, key in recipe.files.items():
        for include in SourceFile(contents[key]).includes:
            path = posixpath.normpath(include.name or "")
            if posixpath.dirname(path) in recipe.outside:
                places = [place for place, end in ends.items() if path.endswith(end)]
                if len(places) == 1:
                    redirects[includer][include.operand] = places[0]
    return replace(recipe, redirects=dict(redirects))
