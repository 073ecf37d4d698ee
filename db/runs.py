"""Runs: what each one covered, and how it ended."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection, func, select

from .database import now
from .order import position_after
from .schema import cases, runs
from .toolkits import load_toolkits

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
    position = position_after(connection.scalar(select(func.max(runs.c.position))))
    statement = runs.insert().values(**row, matrix=asdict(matrix), planned=planned, position=position)
    return connection.execute(statement).lastrowid


def widen_run(
    connection: Connection, run_id: int, toolkit_ids: Sequence[int], more_planned: int, runner: str | None
) -> None:
    """For the toolkits that a run takes up as it goes."""
    matrix, stored = matrix_of(connection, run_id), load_toolkits(connection)
    ids = sorted({*matrix.toolkit_ids, *toolkit_ids}, key=lambda id_: (stored[id_].order, id_))
    values = {"matrix": asdict(replace(matrix, toolkit_ids=ids)), "planned": runs.c.planned + more_planned}
    connection.execute(runs.update().filter_by(id=run_id).values(**values, runner=func.coalesce(runs.c.runner, runner)))


def note_scope(connection: Connection, run_id: int, project: str | None, *, is_narrowed: bool, is_shard: bool) -> None:
    """`project` is the file whose every case the run has."""
    scope = {"project": project, "is_narrowed": is_narrowed, "is_shard": is_shard}
    connection.execute(runs.update().where(runs.c.id == run_id).values(scope))


def sign_cases(connection: Connection, run_id: int, case_ids: Collection[int]) -> None:
    """Notes the run as the last that said what these cases are."""
    key = select(runs.c.key).where(runs.c.id == run_id).scalar_subquery()
    connection.execute(cases.update().where(cases.c.id.in_(case_ids)).values(run_key=key))


def matrix_of(connection: Connection, run_id: int) -> Matrix:
    return Matrix(**connection.execute(select(runs.c.matrix).where(runs.c.id == run_id)).scalar_one())


def finish_run(connection: Connection, run_id: int, problems: Sequence[str] = ()) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(finished=now(), problems=list(problems)))
