"""How much of its project a run covers, and so what its silence may be taken for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from ...collector.cases import CORPUS, Case
from ...collector.toolkits import Wanted
from ...common.paths import is_inside
from ...db.cases import note_all_toolkits, stored_path
from ...db.removal import claim_cases, remove_deleted_files, remove_unlisted
from ...db.runs import note_scope, sign_cases


@dataclass(frozen=True)
class Scope:
    own_toolkits: Sequence[Wanted] | None = None
    """The project's, if the run was asked for all of them."""
    all_archs: bool = False
    is_shard: bool = False
    project_file: Path | None = None
    """The `ptxwatch.toml` or compile database, if the run has all its cases and none as an experiment."""
    split_cases: Sequence[str] = ()


def store_scope(
    connection: Connection, run_id: int, scope: Scope, cases: Mapping[int, Case], at_hand: Sequence[Wanted]
) -> None:
    """`cases` are the run's, by id. `at_hand` are the toolkits that it builds with."""
    all_toolkits = scope.own_toolkits is not None and all(each in at_hand for each in scope.own_toolkits)
    own = [case_id for case_id, case in cases.items() if not case.is_experiment]
    sign_cases(connection, run_id, own)
    if all_toolkits:
        note_all_toolkits(connection, own)
    project = scope.project_file and stored_path(connection, scope.project_file)
    is_narrowed = not (all_toolkits and scope.all_archs)
    note_scope(connection, run_id, project, is_narrowed=is_narrowed, is_shard=scope.is_shard)
    if project:
        # Any project may build the corpus, so none may remove it for the others.
        listed = [case_id for case_id in own if not is_inside(cases[case_id].root, CORPUS)]
        claim_cases(connection, listed, project, scope.split_cases)


def remove_what_is_gone(connection: Connection, run_id: int, scope: Scope, cases: Sequence[Case]) -> set[str]:
    """Returns the names of the cases that the run shows to be no more. `cases` are its own, less the experiments."""
    if scope.project_file:
        return remove_unlisted(connection)
    folders = {Path(case.location).parent for case in cases if case.location}
    return remove_deleted_files(connection, run_id, folders) if folders else set()
