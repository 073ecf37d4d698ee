"""Finds the cases that their project no longer has."""

from collections.abc import Collection
from pathlib import Path

from sqlalchemy import Connection, Select, select

from .cases import is_current_revision, real_path, remove_cases
from .changes import half_built_cases
from .runs import Matrix, sign_cases
from .schema import builds, cases, revisions, runs

_PRESENT = select(cases).join(revisions).where(is_current_revision(), revisions.c.position.is_not(None))


def claim_cases(connection: Connection, case_ids: Collection[int], project: str, split: Collection[str]) -> None:
    """Notes the file that lists these cases, since several projects may share a database.

    The project also takes over the cases that it had before it moved, and those parts of its `split` cases that no
    file is known to list.
    """
    before = connection.scalars(select(cases.c.project).where(cases.c.id.in_(case_ids)).distinct()).all()
    moved = [path for path in before if path and not real_path(connection, path).exists()]
    names = select(cases.c.name).where(cases.c.id.in_(case_ids)).correlate(None)
    claimed = cases.c.name.in_(names) | cases.c.project.in_(moved)
    for name in split:
        unlisted = cases.c.project.is_(None) & cases.c.location.is_(None)
        claimed |= unlisted & cases.c.name.startswith(f"{name}/", autoescape=True)
    connection.execute(cases.update().where(claimed, cases.c.project.is_distinct_from(project)).values(project=project))


def remove_unlisted(connection: Connection) -> set[str]:
    """Removes what the last run of all a project's cases did not have, and returns the names.

    A renamed case's findings must be there to take over. So that waits until the run's matrix is built, and a narrowed
    run removes only a case whose every toolkit and arch it has.
    """
    removed: set[str] = set()
    for project in connection.scalars(select(cases.c.project).where(cases.c.project.is_not(None)).distinct()).all():
        run = connection.execute(
            select(runs).filter_by(project=project).order_by(runs.c.position.desc()).limit(1)
        ).first()
        if run is None:
            continue
        matrix = Matrix(**run.matrix)
        listed = set(connection.scalars(select(revisions.c.case_id).where(revisions.c.id.in_(matrix.revision_ids))))
        run_since = select(runs.c.id).where(runs.c.key == cases.c.run_key, runs.c.position > run.position).exists()
        unlisted = _PRESENT.where(cases.c.project == project, cases.c.id.not_in(listed), ~run_since)
        if run.is_narrowed:
            outside = builds.c.toolkit_id.not_in(matrix.toolkit_ids) | builds.c.arch.not_in(matrix.archs)
            unlisted = unlisted.where(
                ~select(builds.c.id).where(builds.c.revision_id == revisions.c.id, outside).exists()
            )
        if connection.execute(unlisted).first() and not listed & half_built_cases(connection):
            removed |= _remove(connection, run.id, unlisted)
    return removed


def remove_deleted_files(connection: Connection, run_id: int, folders: Collection[Path]) -> set[str]:
    """Removes the cases that were files of these folders, and returns their names."""
    files = connection.execute(_PRESENT.where(cases.c.location.is_not(None))).all()
    paths = {case.id: real_path(connection, case.location) for case in files}
    gone = [case_id for case_id, path in paths.items() if path.parent in folders and not path.exists()]
    return _remove(connection, run_id, _PRESENT.where(cases.c.id.in_(gone)))


def _remove(connection: Connection, run_id: int, query: Select) -> set[str]:
    names = {case.id: case.name for case in connection.execute(query)}
    remove_cases(connection, list(names))
    sign_cases(connection, run_id, list(names))
    return set(names.values())
