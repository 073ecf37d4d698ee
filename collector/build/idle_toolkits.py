"""Finds the toolkits that need no download, because the database has every build that is wanted of them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from sqlalchemy import Connection, Row, select

from ...db.database import Database
from ...db.schema import toolkits
from ..compilers import COMPILERS
from ..toolkits import Toolkit, Wanted
from ..toolkits.package import PackageSource
from .plan import BuildPlan

_HEADERS_OF_NVCC = frozenset(["headers", "cccl", "curand"])


def idle_toolkits(
    database: Database, wanted: Sequence[Wanted], plan: Callable[[Connection, Sequence[Toolkit]], BuildPlan]
) -> dict[Wanted, Toolkit]:
    """Each is described from the database. It can be planned with, and cannot compile."""
    missing = [each for each in wanted if each.offers and not each.installed]
    if not missing:
        return {}
    with database.write() as connection, connection.begin_nested() as trial:
        published = select(toolkits).where(toolkits.c.source.in_(get_args(PackageSource))).order_by(toolkits.c.id)
        rows = {(row.version, row.compiler): row for row in connection.execute(published)}
        known = {each: _described(row) for each in missing if (row := rows.get((each.version, each.compiler)))}
        needed = [job.toolkit for job in plan(connection, list(known.values())).jobs] if known else []
        trial.rollback()
    return {each: toolkit for each, toolkit in known.items() if toolkit not in needed}


def _described(row: Row) -> Toolkit:
    return Toolkit(
        version=row.version,
        compiler=row.compiler,
        program=Path(row.compiler),
        folders=(),
        archs=tuple(row.archs),
        default_std=row.default_std,
        libraries=_HEADERS_OF_NVCC if COMPILERS[row.compiler].has_host_compiler else frozenset(),
        parts=row.parts,
        source=row.source,
        host_compiler=row.host_compiler,
    )
