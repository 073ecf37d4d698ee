"""What `compare --build` builds, and for which archs, where the user did not say."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from ...collector.cases import corpus_folders, database_at
from ...collector.compile_commands import DATABASE_NAME
from ...collector.compile_commands.host_files import HostFiles, host_files
from ...common.errors import InputError
from ...common.locations import database_path
from ...common.text import listed
from ...config.manifest import CompileCommands
from ...config.project import Project, load_project
from ...db.cases import case_locations, load_cases, load_recipe, revision_ids
from ...db.database import Database, exists
from ...db.results import stored_archs
from ..run import RunRequest


class Sources(NamedTuple):
    request: RunRequest
    """With its files and archs filled in."""
    database: HostFiles
    """Of the compile database. Empty without one."""
    settings: CompileCommands


def find_sources(request: RunRequest) -> Sources:
    project, folder = load_project(request.config)
    earlier_archs: list[str] = []
    if exists(db := database_path(request.db)):
        with Database(db) as database, database.read() as connection:
            earlier_archs = stored_archs(connection)
            if _names_nothing(request, project):
                request = replace(request, files=_files_of_earlier_runs(connection))
    if _names_nothing(request, project) and not earlier_archs:
        request = replace(request, files=_compile_database_here())

    path = next(filter(None, map(database_at, request.files)), None)
    if project.compile_commands and not request.files:
        path = folder / Path(project.compile_commands.path).expanduser()
    found = host_files(path.absolute(), folder) if path and path.is_file() else HostFiles([], [])
    # An arch that the project does not build must not block its upgrade.
    if not request.archs and "archs" not in project.model_fields_set:
        request = replace(request, archs=found.archs or earlier_archs)
    return Sources(request, found, project.compile_commands or CompileCommands())


def _names_nothing(request: RunRequest, project: Project) -> bool:
    return not (request.files or request.cases or project.cases or project.compile_commands or project.corpus)


def _compile_database_here() -> list[Path]:
    return [path for folder in (".", "build") if (path := Path(folder, DATABASE_NAME)).is_file()][:1]


def _files_of_earlier_runs(connection: Connection) -> list[Path]:
    """None if those were of the corpus. A file's `--flags` are not kept, so a file that had some is not guessed at."""
    own = {name: place for name, place in case_locations(connection).items() if name not in corpus_folders()}
    database = _compile_database_here() if None in own.values() else []
    unclear = [name for name, place in own.items() if not place and not database]
    for case in load_cases(connection):
        if (place := own.get(case.name)) and Path(place).is_file():
            recipe = load_recipe(connection, revision_ids(connection, case.id)[0])
            if recipe and any(unit.flags for unit in recipe.units):
                unclear.append(case.name)
    if unclear:
        raise InputError(
            f"it is not known how to build {listed(unclear, 3)} again. After the two sides, name the files with their "
            f"--flags, or the {DATABASE_NAME}; or write a ptxwatch.toml with `ptxwatch init`."
        )
    return database + [Path(place) for place in own.values() if place]
