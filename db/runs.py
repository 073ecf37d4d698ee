"""Runs: what each one covered, and how it ended."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from .database import now
from .schema import runs

BISECTION = "bisection"
"""The kind of run that stores what an investigation built."""


@dataclass(frozen=True)
class Matrix:
    """Three lists stand for their product, so that a run that builds nothing stores next to nothing."""

    revision_ids: Sequence[int] = ()
    toolkit_ids: Sequence[int] = ()
    archs: Sequence[str] = ()


def start_run(connection: Connection, kind: str, matrix: Matrix, planned: int = 0, runner: str | None = None) -> int:
    """`planned` is the number of builds that it will store."""
    row = {"key": uuid.uuid4().hex, "kind": kind, "runner": runner, "started": now(), "problems": []}
    statement = runs.insert().values(**row, matrix=asdict(matrix), planned=planned)
    return connection.execute(statement).lastrowid


def matrix_of(connection: Connection, run_id: int) -> Matrix:
    return Matrix(**connection.execute(select(runs.c.matrix).where(runs.c.id == run_id)).scalar_one())


def finish_run(connection: Connection, run_id: int, problems: Sequence[str] = ()) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(finished=now(), problems=list(problems)))
