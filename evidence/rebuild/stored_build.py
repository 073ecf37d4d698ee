"""Builds a stored build again: from the sources as they were measured, under the very toolkit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, select

from ...collector.build.compile import Compiled, build
from ...collector.sources.flags import read_flags, refuse_shell_text
from ...collector.sources.snapshot import snapshot
from ...collector.toolkits import Toolkit, image, local
from ...collector.toolkits.contents import DownloadProgress
from ...collector.toolkits.exact import described, published, require_same
from ...common.errors import InputError, WorkError
from ...common.text import listed
from ...containers.runner import Runner
from ...db.blobs import load_blob
from ...db.cases import load_recipe
from ...db.recipe import Recipe
from ...db.records import ToolkitRecord
from ...db.schema import builds, toolkits
from .first_format import with_redirects

_USUAL_TIME_LIMIT = 600


@dataclass(frozen=True)
class BuildInputs:
    """All that a rebuild needs, so that no transaction stays open while it compiles."""

    id: int
    recipe: Recipe
    contents: dict[str, bytes]
    """The recipe's files, by hash."""
    toolkit: ToolkitRecord
    arch: str
    command: str | None
    time_limit: float = _USUAL_TIME_LIMIT

    def sources(self) -> Path:
        """The folder that the run compiled in. It is shared: for edits, use `snapshot.write_files` on another."""
        return snapshot(self.recipe, self.contents.__getitem__)


def load_inputs(connection: Connection, build_id: int) -> BuildInputs:
    """Raises WorkError for imported figures, which have no sources."""
    own = builds.c["revision_id", "arch", "command", "time_limit", "compile_seconds"]
    query = select(*own, toolkits).select_from(builds.join(toolkits))
    row = connection.execute(query.where(builds.c.id == build_id)).one_or_none()
    if row is None:
        raise InputError(f"there is no build {build_id} in this database")
    recipe = load_recipe(connection, row.revision_id)
    if recipe is None:
        raise WorkError("these figures were imported, so there are no sources to build again")
    for unit in recipe.units:  # The database may be someone else's.
        refuse_shell_text(unit.source, read_flags(unit.flags))
    contents = {key: load_blob(connection, key) for key in recipe.files.values()}
    archs = row.archs and tuple(row.archs)
    record = ToolkitRecord(row.version, row.compiler, row.host_compiler, row.default_std, row.parts, row.source, archs)
    # A build that the first format stored has no limit, unless that stopped it.
    time_limit = row.time_limit or max(_USUAL_TIME_LIMIT, 2 * (row.compile_seconds or 0))
    return BuildInputs(build_id, with_redirects(recipe, contents), contents, record, row.arch, row.command, time_limit)


def same_toolkit(stored: BuildInputs, progress: DownloadProgress | None = None) -> Toolkit:
    """The toolkit that made the build, downloaded if need be. Raises WorkError rather than give one like it."""
    record = stored.toolkit
    if record.source == "path":
        return _by_path(stored, progress)
    if record.source == "image":
        # As with a path, only an image that the user has named on this machine is run.
        return image.obtain(record.parts["image"])
    return require_same(published(record, progress), record, "the build was made by")


def rebuild(
    runner: Runner,
    stored: BuildInputs,
    toolkit: Toolkit,
    extra_flags: Sequence[str] = (),
    *,
    sources: Path | None = None,
    timeout: float | None = None,
) -> Compiled:
    """`toolkit` may be any, and `sources` an edited copy. A failed compile is a result, as in a run."""
    units = tuple(replace(unit, flags=(*unit.flags, *extra_flags)) for unit in stored.recipe.units)
    recipe, timeout = replace(stored.recipe, units=units), timeout or stored.time_limit
    compiled = build(runner, recipe, sources or stored.sources(), toolkit, stored.arch, timeout)
    if foreign := sorted(compiled.result.reads.foreign):
        raise WorkError(
            f"{toolkit.title} read {listed(foreign)}, which the measured sources do not hold. "
            f"Measure again with `ptxwatch run`, under that toolkit too"
        )
    return compiled


def _by_path(stored: BuildInputs, progress: DownloadProgress | None) -> Toolkit:
    """Only toolkits that the user has named on this machine are tried: a path in a database is never run."""
    known = [each for each in local.remembered_toolkits() if local.made(each, stored.toolkit)]
    # The one that the build's own command names comes first.
    for candidate in sorted(known, key=lambda each: str(each.program) not in (stored.command or "")):
        try:
            toolkit = local.obtain(candidate.program, progress)
        except (InputError, WorkError):
            continue
        if local.made(toolkit, stored.toolkit):
            return toolkit
    raise WorkError(
        f"the build was made by {described(stored.toolkit)}, which was given by its path and has changed or is not "
        "known here now. Name it again with `ptxwatch run --toolkit PATH`"
    )
