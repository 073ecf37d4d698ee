"""What the shell offers for a name. It is read from the default database, and nothing is offered if there is none."""

import shlex
import sqlite3
from contextlib import closing

from ..common.locations import database_path

_MOST_OFFERED = 200


def case_names(incomplete: str) -> list[str]:
    return _starting_with(incomplete, "SELECT name AS offer FROM cases UNION SELECT name || ':' || variant FROM cases")


def finding_ids(incomplete: str) -> list[str]:
    return _starting_with(incomplete, "SELECT id AS offer FROM findings WHERE status = 'open'")


def toolkit_versions(incomplete: str) -> list[str]:
    return _starting_with(incomplete, "SELECT DISTINCT version AS offer FROM toolkits")


def _starting_with(start: str, query: str) -> list[str]:
    """Plain sqlite3, since a Tab must be answered at once, and must not migrate a database."""
    try:
        with closing(sqlite3.connect(f"{database_path().as_uri()}?mode=ro", uri=True)) as connection:
            wanted = f"SELECT offer FROM ({query}) WHERE instr(offer, ?) = 1 LIMIT {_MOST_OFFERED}"
            return [offer for (offer,) in connection.execute(wanted, [start]) if shlex.quote(offer) == offer]
    except sqlite3.Error:
        return []
