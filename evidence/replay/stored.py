"""Stores a replay with each revision whose kernels it timed, and reads it back."""

from sqlalchemy import Connection

from ...analysis.findings.analyse import analyse
from ...analysis.findings.record_news import record_changes
from ...common.errors import InputError
from ...db.cases import revision_ids
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.fingerprints import any_changed
from ...db.kernels import load_kernels
from ...db.runs import Matrix, finish_run, start_run
from ...db.timings import find_revision, load_replays, store_timing
from ..timing.build_pack import look_up_timeable
from .model import Replay
from .pack import ReplayManifest

RUN_KIND = "replay"


def store_replay(database: Database, manifest: ReplayManifest, replay: Replay) -> tuple[Replay, bool]:
    """With whether it is new. Findings and news follow from it at once."""
    timed = {kernel.case for kernel in replay.kernels if kernel.replayed}
    packed = [revision for revision in manifest.revisions if revision.case in timed]
    is_new = False
    with database.write() as connection:
        for revision in packed:
            revision_id = find_revision(connection, revision.case, revision.variant, revision.hash)
            if revision_id is None:
                raise InputError(f"it has no {revision.case}:{revision.variant} with the sources that were packed")
            if any_changed(connection, revision.fingerprints):
                replay = replay.model_copy(update={"earlier_build": True})
            own = tuple(kernel for kernel in replay.kernels if kernel.case == revision.case or not kernel.replayed)
            part = replay.model_copy(update={"kernels": own}).model_dump(mode="json")
            is_new |= store_timing(connection, revision_id, part, revision.fingerprints)
    if is_new:
        analyse(database, [revision.case for revision in packed])
        with database.write() as connection:
            run_id = start_run(connection, RUN_KIND, Matrix())
            finish_run(connection, run_id)
            record_changes(connection, run_id)
    return replay, is_new


def replays_of(connection: Connection, name: str) -> list[Replay]:
    """For a case's present sources, or for a finding's kernel."""
    what = look_up_timeable(connection, name)
    if what.finding is None:
        return stored_replays(connection, revision_ids(connection, what.variants[0].id)[0])
    return replays_of_finding(connection, what.finding)


def replays_of_finding(connection: Connection, finding: Finding) -> list[Replay]:
    """Narrowed to its kernel: the program's replays, and then those that investigate it."""
    keys = {
        kernel.key for kernel in load_kernels(connection, finding.case).values() if kernel.history == finding.history
    }
    found = []
    for subject in (None, finding.id):
        for replay in stored_replays(connection, finding.revision_id, subject):
            if kernels := tuple(kernel for kernel in replay.kernels if kernel.key in keys):
                found.append(replay.model_copy(update={"kernels": kernels}))
    return found


def stored_replays(connection: Connection, revision_id: int, finding: str | None = None) -> list[Replay]:
    """The latest on each model of card: of the program as a whole, or those that investigate `finding`."""
    replays = map(Replay.model_validate, load_replays(connection, revision_id, finding))
    return list({each.device.name: each for each in replays if each.finding == finding}.values())
