"""Cases and their revisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Update, func, select, true

from ..config.settings import CaseSettings
from .blobs import store_blob
from .bulk import as_json
from .database import now
from .recipe import Recipe
from .records import DEFAULT_VARIANT
from .schema import cases, revisions


@dataclass(frozen=True)
class StoredCase:
    """One variant of a case."""

    id: int
    name: str
    variant: str
    why: str
    settings: CaseSettings


LATEST_FIRST = revisions.c.is_current.desc(), revisions.c.position.desc(), revisions.c.id.desc()
"""The order of a case's revisions. Those that only experiments built come last."""


def store_case(
    connection: Connection,
    name: str,
    variant: str,
    settings: CaseSettings,
    why: str = "",
    location: str | None = None,
    *,
    experiment: bool = False,
) -> int:
    """An experiment's settings are stored only for a case that has none of its project's."""
    known = connection.scalar(select(cases.c.id).filter_by(name=name, variant=variant))
    if known and experiment and last_position(connection, known):
        return known
    row = {"name": name, "variant": variant} | _description(connection, settings, why, location)
    if known:
        connection.execute(cases.update().where(cases.c.id == known).values(row))
    return known or connection.execute(cases.insert().values(row)).lastrowid


def _description(connection: Connection, settings: CaseSettings, why: str, location: str | None) -> dict[str, Any]:
    return {
        "why": why,
        "settings": settings.model_dump(),
        "location": location and stored_path(connection, Path(location)),
    }


class StandingCases:
    """The variants as the project last left them, read at once. In a large project, a run finds most of them so."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        query = select(cases, revisions.c.hash, revisions.c.id.label("revision_id")).join(revisions)
        rows = connection.execute(query.where(is_current_revision(), revisions.c.position.is_not(None)))
        self._rows = {(row.name, row.variant, row.hash): row for row in rows}

    def ids_of(
        self, name: str, variant: str, settings: CaseSettings, why: str, location: str | None, *, content_hash: str
    ) -> tuple[int, int] | None:
        """Of the case and its revision, if to store them again would change nothing but `last_seen`."""
        if (row := self._rows.get((name, variant, content_hash))) is None:
            return None
        stored = {"why": row.why, "settings": row.settings, "location": row.location}
        is_same = as_json(stored) == as_json(_description(self._connection, settings, why, location))
        return (row.id, row.revision_id) if is_same else None


def note_seen(connection: Connection, revision_ids: Collection[int]) -> None:
    connection.execute(revisions.update().where(revisions.c.id.in_(revision_ids)).values(last_seen=now()))


def store_revision(
    connection: Connection,
    case_id: int,
    content_hash: str,
    recipe: Recipe | None,
    contents: Mapping[str, bytes],
    *,
    experiment: bool = False,
) -> int:
    """Also makes it the case's current revision. An experiment's is that only until the project has one.

    `contents` holds the recipe's files by hash; an import has neither.
    """
    revision_id = connection.scalar(select(revisions.c.id).filter_by(case_id=case_id, hash=content_hash))
    if revision_id is None:
        for key in set(recipe.files.values() if recipe else ()):
            store_blob(connection, contents[key])
        row = {"case_id": case_id, "hash": content_hash, "recipe": recipe and asdict(recipe)}
        revision_id = connection.execute(revisions.insert().values(**row, first_seen=now(), last_seen=now())).lastrowid
    if not experiment:
        make_current(connection, case_id, revision_id)
        note_seen(connection, [revision_id])
    elif not last_position(connection, case_id):
        _set_current(connection, case_id, revision_id, position=None)
    return revision_id


def make_current(connection: Connection, case_id: int, revision_id: int) -> None:
    """As a revision of the project, which comes after all its others."""
    stored = connection.execute(select(*revisions.c["is_current", "position"]).filter_by(id=revision_id)).one()
    if not stored.is_current or stored.position is None:
        _set_current(connection, case_id, revision_id, last_position(connection, case_id) + 1)


def _set_current(connection: Connection, case_id: int, revision_id: int, position: int | None) -> None:
    remove_cases(connection, [case_id])
    connection.execute(revisions.update().filter_by(id=revision_id).values(is_current=True, position=position))


def remove_cases(connection: Connection, case_ids: Collection[int]) -> None:
    """A removed case is one with no current revision."""
    connection.execute(_of_current(case_ids).values(is_current=False))


def present_cases(connection: Connection) -> set[int]:
    """Those that were not removed."""
    return set(connection.scalars(select(revisions.c.case_id).where(is_current_revision())))


def note_all_toolkits(connection: Connection, case_ids: Collection[int]) -> None:
    connection.execute(_of_current(case_ids).values(all_toolkits=True))


def _of_current(case_ids: Collection[int]) -> Update:
    return revisions.update().where(revisions.c.case_id.in_(case_ids), is_current_revision())


def last_position(connection: Connection, case_id: int) -> int:
    """0 if only experiments have built the case."""
    return connection.scalar(select(func.max(revisions.c.position)).filter_by(case_id=case_id)) or 0


def project_revisions(connection: Connection, case_id: int) -> Sequence[int]:
    query = select(revisions.c.id).where(revisions.c.case_id == case_id, revisions.c.position.is_not(None))
    return connection.scalars(query).all()


def load_cases(connection: Connection, name: str | None = None) -> list[StoredCase]:
    query = select(cases).order_by(cases.c.name, cases.c.variant != DEFAULT_VARIANT, cases.c.variant)
    if name is not None:
        query = query.where(cases.c.name == name)
    return [
        StoredCase(row.id, row.name, row.variant, row.why, CaseSettings.model_validate(row.settings))
        for row in connection.execute(query)
    ]


def case_locations(connection: Connection) -> dict[str, str | None]:
    """By name, the absolute path of each case that is a loose file or folder."""
    rows = connection.execute(select(cases.c.name, cases.c.location))
    return {row.name: row.location and str(real_path(connection, row.location)) for row in rows}


def stored_path(connection: Connection, path: Path) -> str:
    """Relative to the database's folder if it is inside, so that the two can move together."""
    folder = _database_folder(connection)
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def real_path(connection: Connection, stored: str) -> Path:
    return _database_folder(connection) / stored


def _database_folder(connection: Connection) -> Path:
    return Path(connection.engine.url.database or "").parent.resolve()


def revision_ids(connection: Connection, case_id: int) -> list[int]:
    """The current one first."""
    return list(connection.scalars(select(revisions.c.id).filter_by(case_id=case_id).order_by(*LATEST_FIRST)))


def is_current_revision() -> ColumnElement[bool]:
    return revisions.c.is_current == true()


def load_recipe(connection: Connection, revision_id: int) -> Recipe | None:
    """None for imported figures, which came with no sources."""
    data = connection.scalar(select(revisions.c.recipe).where(revisions.c.id == revision_id))
    return data and Recipe.from_json(data)
