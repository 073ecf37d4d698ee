"""Measures again the builds of a run that seem to cost far more than under an earlier toolkit."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection

from ...analysis.findings.costly_builds import unconfirmed
from ...collector.build.execute import Finished
from ...common.errors import WorkError
from ...db.builds import StoredBuild, load_builds, store_build
from ...db.database import Database
from ...db.measurements import load_compile_costs
from ...db.runs import matrix_of
from ...db.schema import builds
from ...db.toolkits import load_toolkits


def builds_to_repeat(connection: Connection, run_id: int) -> list[StoredBuild]:
    """Both sides of each such step, as the cheap one may have been measured on another machine."""
    matrix = matrix_of(connection, run_id)
    of_run = builds.c.revision_id.in_(matrix.revision_ids), builds.c.arch.in_(matrix.archs)
    stored = load_builds(connection, load_toolkits(connection), *of_run)
    steps = unconfirmed(stored, load_compile_costs(connection, (build.id for build in stored)))
    sides = (side for step in steps if step.after.toolkit.id in matrix.toolkit_ids for side in step)
    return list({side.id: side for side in sides}.values())


def store_repeated(database: Database, run_id: int, finished: Iterable[Finished]) -> None:
    """One that did not succeed this time stays as it was, and the next run tries again."""
    for job, result in finished:
        if not isinstance(result, WorkError) and result.status == "ok":
            with database.write() as connection:
                store_build(connection, run_id, job.slot, replace(result, repeated_alone=True))
