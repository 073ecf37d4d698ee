"""Builds the pack for the builds of a run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...collector.build.configured_runner import configured_runner
from ...collector.sources.revision import Revision
from ...common.errors import WorkError
from ...common.machine import usable_cores
from ...config.project import load_project
from ...db.builds import StoredBuild, load_builds
from ...db.database import Database
from ...db.fingerprints import fingerprints
from ...db.runs import matrix_of
from ...db.schema import builds, cases, revisions
from ...db.toolkits import load_toolkits
from ..rebuild.stored_build import load_inputs, rebuild, same_toolkit
from ..timing.build_pack import Packing
from ..timing.packer import SetupCompiler
from .pack import PackedRevision, ReplayPack
from .packer import Candidate, ReplayPacker


class EarlierSources(NamedTuple):
    """Another state of the sources, whose cubins run beside the present ones."""

    label: str
    revisions: Mapping[tuple[str, str], Revision]
    """By case and variant."""

    def label_under(self, toolkit: str) -> str:
        return f"{toolkit} at {self.label}"


def pack_of_run(database: Database, run_id: int, how: Packing, earlier: EarlierSources | None = None) -> ReplayPack:
    """The database keeps no cubins, so each build is compiled again."""
    with database.read() as connection:
        stored = _builds_to_replay(connection, run_id)
        inputs = {build.id: load_inputs(connection, build.id) for build in stored}
        packed = {
            revision: packed_revision(connection, revision, [build.id for build in of_revision])
            for revision, of_revision in groupby(stored, lambda build: build.revision_id)
        }
    if not stored:
        raise WorkError("there is nothing to replay: no case was built. See why with `ptxwatch results`")
    one_of_each = {build.toolkit.id: inputs[build.id] for build in stored}
    toolkits = {id_: same_toolkit(build, how.progress.downloading) for id_, build in one_of_each.items()}
    timeout, packer = load_project(how.config)[0].timeout, ReplayPacker()
    runner = configured_runner(how.progress, list(toolkits.values()), config=how.config, choice=how.runner)

    def candidates_of(build: StoredBuild) -> list[Candidate]:
        toolkit, title, case = toolkits[build.toolkit.id], build.toolkit.title, packed[build.revision_id]
        found = [Candidate(title, toolkit, rebuild(runner, inputs[build.id], toolkit), build.key)]
        if earlier and (then := earlier.revisions.get((case.case, case.variant))):
            sources = replace(inputs[build.id], recipe=then.recipe, contents=then.contents)
            found.insert(0, Candidate(earlier.label_under(title), toolkit, rebuild(runner, sources, toolkit)))
        return found

    how.progress.notice("Building the cubins")
    with ThreadPoolExecutor(how.jobs or usable_cores()) as threads, closing(runner):
        built = zip(stored, threads.map(candidates_of, stored), strict=True)
        for (revision, arch), group in groupby(built, lambda pair: (pair[0].revision_id, pair[0].arch)):
            candidates = [each for _, of_build in group for each in of_build]
            if oldest := next((each.toolkit for each in candidates if each.compiled.result.status == "ok"), None):
                packer.add(packed[revision], arch, candidates, SetupCompiler(runner, oldest, timeout))
    return packer.pack(how.progress.downloading)


def packed_revision(connection: Connection, revision_id: int, build_ids: Sequence[int]) -> PackedRevision:
    query = select(cases.c.name, cases.c.variant, revisions.c.hash).join_from(revisions, cases)
    case, variant, content = connection.execute(query.where(revisions.c.id == revision_id)).one()
    return PackedRevision(case=case, variant=variant, hash=content, fingerprints=fingerprints(connection, build_ids))


def _builds_to_replay(connection: Connection, run_id: int) -> list[StoredBuild]:
    """By revision, arch and toolkit. A program is one variant of a case, so only the first of each is taken."""
    matrix = matrix_of(connection, run_id)
    query = select(revisions.c.id, cases.c.name).join_from(revisions, cases)
    names = dict(connection.execute(query.where(revisions.c.id.in_(matrix.revision_ids))).all())
    first = {names[revision]: revision for revision in reversed(matrix.revision_ids)}
    found = load_builds(
        connection,
        load_toolkits(connection),
        builds.c.revision_id.in_(list(first.values())),
        builds.c.toolkit_id.in_(matrix.toolkit_ids),
        builds.c.arch.in_(matrix.archs),
        builds.c.status.in_(("ok", "failed")),
    )
    return sorted(found, key=lambda build: (build.revision_id, build.arch, build.toolkit.order))
