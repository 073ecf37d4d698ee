"""Brings the stored findings up to date with the stored builds."""

import gc
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import Connection

from ...common.cycle_search import cycle_search_paused
from ...common.machine import usable_cores
from ...db.blobs import content_hash
from ...db.cases import load_cases
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.findings import replace_findings
from ...db.judged import (
    last_judged,
    measurement_count,
    revision_ids_to_judge,
    revisions_to_judge,
    set_bearing,
    set_judged,
    stored_inputs,
)
from ...db.kernels import family_appearances, load_kernels, new_labels, set_histories
from ...db.recipe import digest
from ...db.toolkits import load_toolkits
from .answers import LaterAnswers
from .carry_over import Known, carry_over
from .contexts import Contexts
from .detect import find
from .histories import histories
from .measured import add_declared_times
from .series import load_revision
from .triage import apply_triage

_JUDGING = [Path(__file__).parents[2] / layer for layer in ("common", "config", "db", "analysis")]
_OWN_CODE = content_hash(b"".join(path.read_bytes() for folder in _JUDGING for path in sorted(folder.rglob("*.py"))))
"""The rules can change with no new version number, as in a checkout."""

MEASUREMENTS_PER_PROCESS = 100_000
"""A third as many are judged in the time that a process takes to start."""
MOST_PROCESSES = 8
"""More would wait for the one write lock."""


def analyse(database: Database, case_names: Iterable[str] | None = None) -> None:
    """For the named cases, or for all. It passes over those whose findings would come out as they are stored."""
    names = _changed(database, _all_names(database) if case_names is None else case_names)
    with database.read() as connection:
        measurements = sum(measurement_count(connection, name) for name in names)
    useful = min(MOST_PROCESSES, len(names), measurements // MEASUREMENTS_PER_PROCESS)
    if useful > 1 and (processes := min(useful, usable_cores())) > 1:
        while_they_start = len(names) * MEASUREMENTS_PER_PROCESS // (3 * measurements)
        _analyse_in_processes(database, names, processes, while_they_start)
        names = _changed(database, names)
    _analyse_cases(database, names)


def _analyse_in_processes(database: Database, names: Sequence[str], processes: int, head_start: int) -> None:
    """It only saves time. What a process leaves undone, for any reason, still counts as changed."""
    from loky import ProcessPoolExecutor

    first, shared = names[:head_start], names[head_start:]
    with ProcessPoolExecutor(processes - 1) as workers:
        for share in range(1, processes):
            workers.submit(_analyse_share, database.path, shared[share::processes])
        _analyse_cases(database, [*first, *shared[::processes]])


def _analyse_share(path: Path, names: Sequence[str]) -> None:
    with Database(path) as database:
        _analyse_cases(database, names)
    gc.freeze()  # The process ends now, and would first search all that the rules remember for cycles.


@cycle_search_paused()
def _analyse_cases(database: Database, names: Sequence[str]) -> None:
    for name in names:
        analyse_case(database, name)


def analyse_case(database: Database, name: str) -> list[Finding]:
    with cycle_search_paused():
        with database.read() as connection:
            inputs = _inputs(connection, name)
            renamed = _new_histories(connection, name) or new_labels(connection, name)
            found = None if renamed else _judge(connection, name)
        with database.write() as connection:
            # Judged without the write lock, so another run may have made that view stale.
            if found is None or inputs != _inputs(connection, name):
                set_histories(connection, name, _new_histories(connection, name))
                found = _judge(connection, name)
            judged = revision_ids_to_judge(connection, name)
            for case_id, known in found.items():
                replace_findings(connection, case_id, judged, known.findings)
            set_bearing(connection, name, {case_id: known.bearing for case_id, known in found.items()})
            set_judged(connection, name, _inputs(connection, name))
    return [finding for known in found.values() for finding in known.findings]


def _judge(connection: Connection, name: str) -> dict[int, Known]:
    """By the id of each variant."""
    toolkits, kernels, contexts = load_toolkits(connection), load_kernels(connection, name), Contexts(connection)
    found, to_judge = {}, revisions_to_judge(connection, name)
    for case in load_cases(connection, name):
        revisions = [
            find(case, revision, load_revision(connection, revision.id, toolkits, kernels, contexts), kernels, contexts)
            for revision in to_judge[case.id]
        ]
        found[case.id] = carry_over(revisions, LaterAnswers(connection, kernels, contexts))
        add_declared_times(connection, found[case.id].findings)
        apply_triage(connection, found[case.id].findings)
    return found


def _new_histories(connection: Connection, name: str) -> dict[int, str]:
    if not (appearances := family_appearances(connection, name, revision_ids_to_judge(connection, name))):
        return {}
    kernels = load_kernels(connection, name)
    paired = histories(name, kernels, appearances)
    return {kernel: history for kernel, history in paired.items() if kernels[kernel].history != history}


def _changed(database: Database, names: Iterable[str]) -> list[str]:
    with database.read() as connection:
        last, now = last_judged(connection), stored_inputs(connection, list(names))
    return [name for name, inputs in now.items() if last.get(name) != digest(_OWN_CODE, inputs)]


def _all_names(database: Database) -> Iterable[str]:
    with database.read() as connection:
        return dict.fromkeys(case.name for case in load_cases(connection))


def _inputs(connection: Connection, name: str) -> str:
    return digest(_OWN_CODE, stored_inputs(connection, [name])[name])
