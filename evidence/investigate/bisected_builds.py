"""What a bisection built are builds like any other. Once they are stored, every surface names the first bad version."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from ...analysis.findings.analyse import analyse
from ...db.builds import Slot, build_key, store_build
from ...db.database import Database
from ...db.runs import BISECTION, Matrix, finish_run, start_run
from ...db.schema import builds, revisions, toolkits
from ...db.toolkits import store_toolkit, toolkit_key
from ..rebuild.regression import Regression
from ..rebuild.session import Trial
from .bisection import Bisection


def store_trials(database: Database, regression: Regression, trials: Sequence[Trial], runner: str) -> None:
    """Adds those that the database lacks to the finding's revision, and judges its case again."""
    finding, arch = regression.finding, regression.arch
    with database.write() as connection:
        settled = select(builds.c.key).filter_by(revision_id=finding.revision_id, provisional=False)
        known = set(connection.scalars(settled))
        by_key = {key_of(connection, regression, trial): trial for trial in trials}
        if new := {key: trial for key, trial in by_key.items() if key not in known}:
            run_id = start_run(connection, BISECTION, Matrix(), len(new), runner)
            for key, trial in new.items():
                toolkit_id = store_toolkit(connection, trial.toolkit.record)
                slot = Slot(key, finding.case, finding.revision_id, toolkit_id, arch)
                store_build(connection, run_id, slot, trial.compiled.result)
            finish_run(connection, run_id)
    analyse(database, [finding.case])


def key_of(connection: Connection, regression: Regression, trial: Trial) -> str:
    """The key that the trial has as a stored build."""
    finding = regression.finding
    revision = connection.execute(select(revisions.c.hash).filter_by(id=finding.revision_id)).scalar_one()
    return build_key(finding.case, finding.variant, revision, toolkit_key(trial.toolkit.record), regression.arch)


def has_builds_of(connection: Connection, regression: Regression, bisection: Bisection) -> bool:
    """False for a bisection that the first format stored, whose answer the finding does not know."""
    query = select(toolkits.c.version).join(builds).where(builds.c.revision_id == regression.finding.revision_id)
    built = set(connection.scalars(query.where(builds.c.arch == regression.arch)))
    return {bisection.last_good.version, bisection.first_bad.version} <= built
