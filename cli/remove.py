"""`ptxwatch remove`."""

from typing import Annotated

import typer

from ..common.locations import database_path
from ..common.text import listed
from .options import Db
from .output import notice


def remove(
    cases: Annotated[list[str], typer.Argument(metavar="CASE...", help="As NAME or NAME:VARIANT.")], db: Db = None
) -> None:
    """Stop watching cases, and close their findings.

    Their builds and triage stay in the database, and a run of a case brings it back.

    \b
    Example:
      ptxwatch remove boids app/old.cu
    """
    from ..db.database import Database
    from ..db.labels import label_case
    from ..jobs import remove as job

    with Database(database_path(db)) as database:
        labels = [label_case(case.name, case.variant) for case in job.remove(database, cases)]
    notice(f"Removed {listed(labels)}." if labels else "That was removed already.")
