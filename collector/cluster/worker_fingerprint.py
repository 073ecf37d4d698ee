"""What must be the same on a worker as on the coordinator, in a form that the two can compare."""

import hashlib
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ...db.recipe import Recipe, digest
from ..sources.revision import Revision
from ..toolkits import Toolkit
from ..toolkits.on_demand import header_packages

_LAYERS_THAT_BUILD = ("common", "config", "db", "containers", "collector")


def file_digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _tree_digest(root: Path, paths: Iterable[Path]) -> str:
    return digest(sorted((str(path.relative_to(root)), file_digest(path)) for path in paths))


def _program() -> str:
    """Two checkouts can share a version number and read a log differently."""
    root = Path(__file__).parents[2]
    code = _tree_digest(root, (path for layer in _LAYERS_THAT_BUILD for path in (root / layer).rglob("*.py")))
    return f"ptxwatch {version('ptxwatch')} (code {code[:8]}) on {platform.system()} {platform.machine()}"


PROGRAM = _program()
"""Taken on import: a worker goes on with the code that it has loaded, whatever is installed after that."""


def outside_digests(revision: Revision) -> dict[Path, str]:
    """The files that are included by absolute path. The compiler reads those from the machine, not the snapshot."""
    folders = set(map(Path, revision.recipe.outside))
    return {
        path: hashlib.sha256(revision.content_at(place)).hexdigest()
        for place, path in revision.origins.items()
        if path.parent in folders
    }


def library_versions(toolkit: Toolkit, recipe: Recipe) -> list[str]:
    """Of the headers that are fetched on demand. conda-forge and the wheels name one package differently."""
    return list(header_packages(toolkit, recipe.libraries).values())
