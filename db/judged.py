"""What a case's stored findings were made from, so that a night with nothing new need not judge it again."""

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from .recipe import digest
from .schema import judged

_OF_CASE = "revisions r JOIN cases c ON c.id = r.case_id AND c.name = :case"
_BUILDS_OF_CASE = f"{_OF_CASE} JOIN builds b ON b.revision_id = r.id"
_INPUTS = (
    "SELECT * FROM toolkits ORDER BY id",
    f"SELECT c.id, c.settings, r.id FROM {_OF_CASE} ORDER BY c.id, r.last_seen",
    f"SELECT b.id, b.run_id, b.repeated_alone FROM {_BUILDS_OF_CASE} ORDER BY b.id",
    "SELECT count(*) FROM triage",
)


def stored_inputs(connection: Connection, case: str) -> str:
    """Differs whenever the case's findings could, and reads no measurement.

    A build's figures never change in place: another run replaces the build, or its own run repeats it alone.
    Triage entries are only ever added.
    """
    return digest(*([*map(tuple, connection.exec_driver_sql(query, {"case": case}).all())] for query in _INPUTS))


def measurement_count(connection: Connection, case: str) -> int:
    query = f"SELECT sum(b.kernel_count) FROM {_BUILDS_OF_CASE}"
    return connection.exec_driver_sql(query, {"case": case}).scalar() or 0


def last_judged(connection: Connection, case: str) -> str | None:
    return connection.scalar(select(judged.c.inputs).where(judged.c.case_name == case))


def set_judged(connection: Connection, case: str, inputs: str) -> None:
    statement = insert(judged).on_conflict_do_update(["case_name"], set_={"inputs": inputs})
    connection.execute(statement, {"case_name": case, "inputs": inputs})
