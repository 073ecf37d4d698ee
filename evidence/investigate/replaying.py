"""Runs, or packs for another machine, the one replay that investigates a run-time or output finding."""

from collections.abc import Sequence
from pathlib import Path

from ...analysis.rules import REPLAYED_KINDS
from ...collector.toolkits import Wanted
from ...common.arch import arch_number
from ...common.errors import InputError, WorkError
from ...db.database import Database
from ...db.finding_record import Finding
from ..rebuild.session import RebuildSession
from ..replay.configured import configured_program, require_program
from ..replay.here import Program, replay_here
from ..replay.stored import store_replay
from ..timing.here import local_device
from .replay_pack import pack_for_finding


def require_replayed_kind(finding: Finding) -> None:
    if finding.kind not in REPLAYED_KINDS:
        raise InputError(
            f"{finding.id} is about {finding.kind}, which a compile shows. A program and --pack are for findings about "
            "run time or output. `ptxwatch replay` measures what this one costs"
        )


def program_to_replay(finding: Finding, arch: str, given: Program | None, config: Path | None) -> Program:
    """Raises WorkError, which says how to go on, unless the replay can be made on this machine."""
    command = f"ptxwatch investigate {finding.id}"
    elsewhere = f"For a GPU elsewhere, run `{command} --pack FILE`"
    program = given or configured_program(config)
    if program is None:
        raise WorkError(f"it takes one more replay. Run `{command} -- PROGRAM ARGUMENTS`. {elsewhere}")
    require_program(program)
    try:
        device = local_device()
    except WorkError:
        raise WorkError(f"it takes one more replay, and this machine has no GPU to use. {elsewhere}") from None
    if arch_number(device.arch) != arch_number(arch):
        raise WorkError(f"it takes one more replay on {arch}, and this machine's GPU is {device.arch}. {elsewhere}")
    return program


def replay_finding(
    database: Database, session: RebuildSession, program: Program, offered: Sequence[Wanted], answered: bool
) -> None:
    pack = pack_for_finding(database, session, offered, answered)
    session.notice("Replaying the program")
    replay, _ = store_replay(database, *replay_here(pack, program))
    if not any(kernel.replayed for kernel in replay.kernels):
        names = {kernel.name for kernel in pack.manifest.kernels}
        reasons = (reason for kernel in replay.kernels if kernel.name in names for reason in kernel.skipped)
        raise WorkError(f"the kernel was not replayed: {next(reasons, 'the program did not launch it')}")
