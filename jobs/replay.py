"""Replays a program's launches under each toolkit: here, or packed for another machine."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis.findings.list_text import findings_list
from ..analysis.rules import REPLAYED_KINDS
from ..collector.build.progress import SILENT, Progress
from ..collector.toolkits.specs import on_offer
from ..common.blocks import Block, Paragraph
from ..common.errors import InputError, WorkError
from ..common.locations import database_path
from ..config.project import load_project
from ..db.database import Database
from ..db.finding_record import Finding
from ..db.findings import load_findings
from ..db.kernels import load_kernels
from ..evidence.investigate.replay_pack import pack_for_finding
from ..evidence.investigate.replaying import require_replayed_kind
from ..evidence.rebuild.session import open_session
from ..evidence.replay.build_pack import pack_of_run
from ..evidence.replay.configured import require_program
from ..evidence.replay.here import Program, replay_here
from ..evidence.replay.model import Replay
from ..evidence.replay.pack import ReplayPack
from ..evidence.replay.results import read_replay
from ..evidence.replay.stored import store_replay
from ..evidence.timing.build_pack import Packing
from ..evidence.timing.here import local_device
from .run import RunRequest, prepare, run_matrix
from .timing import require_place_for_pack


@dataclass(frozen=True)
class Built:
    db: Path
    pack: ReplayPack


def build_for_replay(request: RunRequest, progress: Progress = SILENT) -> Built:
    """An ordinary run comes first, so that the times stand beside stored figures."""
    project, _ = load_project(request.config)
    if not (request.files or request.cases or project.cases or project.compile_commands):
        raise InputError(
            "a replay needs the program's CUDA sources. Run `ptxwatch init` in its project, or give --source FILE"
        )
    prepared = prepare(request)
    with Database(prepared.db, create=True) as database:
        report = run_matrix(prepared, database, progress)
        if report.problems:
            raise WorkError("\n  ".join(["not all the builds could be made:", *report.problems]))
        how = Packing(jobs=request.jobs, config=request.config, runner=request.runner, progress=progress)
        return Built(prepared.db, pack_of_run(database, report.run_id, how))


def write_replay_pack(request: RunRequest, path: Path, progress: Progress = SILENT) -> str:
    """Returns what to tell the user."""
    require_place_for_pack(path)
    return _written(build_for_replay(request, progress).pack, path)


def write_finding_pack(database: Database, finding: Finding, arch: str | None, path: Path, how: Packing) -> str:
    """For the replay that investigates a finding about run time or output. Returns what to tell the user."""
    require_replayed_kind(finding)
    require_place_for_pack(path)
    with open_session(database, finding.id, arch=arch, **how.session_options) as session:
        return _written(pack_for_finding(database, session, *on_offer()), path)


def _written(pack: ReplayPack, path: Path) -> str:
    pack.write(path)
    archs = ", ".join(pack.manifest.comparers)
    return f"Wrote {path}, for {archs}. On the GPU's machine, run: python3 {path.name} -- PROGRAM ARGUMENTS"


def for_this_card(request: RunRequest, program: Program) -> RunRequest:
    """Raises, before anything is compiled or stored, if there is no such program or no GPU."""
    require_program(program)
    device = local_device()
    return replace(request, archs=request.archs or [device.arch])


def replay_and_store(built: Built, program: Program) -> Replay:
    manifest, replay = replay_here(built.pack, program)
    with Database(built.db) as database:
        return store_replay(database, manifest, replay)[0]


def findings_blocks(db: Path | None, replay: Replay) -> list[Block]:
    """The open findings that only a replay shows, of the kernels that this one ran."""
    keys, cases = {kernel.key for kernel in replay.kernels}, {kernel.case for kernel in replay.kernels if kernel.case}
    with Database(database_path(db)) as database, database.read() as connection:
        histories = {
            each.history for case in cases for each in load_kernels(connection, case).values() if each.key in keys
        }
        of_kernels = [each for each in load_findings(connection) if each.history in histories]
    found = [each for each in of_kernels if each.kind in REPLAYED_KINDS and each.status == "open"]
    if not found or replay.finding:
        return []
    advice = "For the first bad version, the cause and a workaround, run `ptxwatch investigate ID -- PROGRAM ARGUMENTS`"
    return [findings_list(found, "Findings"), Paragraph(f"{advice}, or with --pack FILE in place of the program.")]


def import_replay(database: Database, path: Path) -> tuple[Replay, str]:
    """With what to tell the user."""
    manifest, replay = read_replay(path)
    try:
        replay, is_new = store_replay(database, manifest, replay)
    except InputError as error:
        raise InputError(f"{path} does not belong to this database: {error}") from None
    if not any(kernel.replayed for kernel in replay.kernels):
        return replay, "It holds no time, so nothing was stored."
    sentence = "Stored." if is_new else "The database has this replay already."
    if replay.finding:
        sentence += f" `ptxwatch investigate {replay.finding}` gives the answers."
    return replay, sentence
