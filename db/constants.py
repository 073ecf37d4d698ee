"""Each build's modules, with their constant memory."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from .cases import is_current_revision
from .records import Constant, Module
from .schema import builds, modules, revisions


def cases_with_constants(connection: Connection) -> list[int]:
    query = select(revisions.c.case_id).select_from(modules.join(builds).join(revisions)).distinct()
    return list(connection.scalars(query.where(modules.c.constant_bytes > 0, is_current_revision())))


def load_modules(connection: Connection, build_ids: Iterable[int]) -> dict[int, list[Module]]:
    """By build."""
    by_build: dict[int, list[Module]] = {build_id: [] for build_id in build_ids}
    for row in connection.execute(select(modules).where(modules.c.build_id.in_(by_build)).order_by(modules.c.name)):
        constants = tuple(Constant(**constant) for constant in row.constants or ())
        by_build[row.build_id].append(Module(row.name, constant_bytes=row.constant_bytes, constants=constants))
    return by_build
