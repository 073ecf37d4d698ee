"""Replays the program that ptxwatch.toml names, as a part of a nightly or a check."""

from dataclasses import replace
from typing import NamedTuple

from ..collector.build.progress import Progress, WithoutFindings
from ..collector.cases import CORPUS
from ..common.arch import arch_number
from ..common.errors import PtxwatchError, WorkError
from ..common.text import counted
from ..db.database import Database
from ..db.kernel_times import card_name
from ..evidence.replay.build_pack import EarlierSources, pack_of_run
from ..evidence.replay.configured import configured_program, require_program
from ..evidence.replay.here import Program, replay_here
from ..evidence.replay.model import Replay
from ..evidence.replay.stored import store_replay
from ..evidence.timing.build_pack import Packing
from ..evidence.timing.here import local_device
from .run import PreparedRun, run_matrix
from .run.scope import Scope

NO_GPU = "this machine has no GPU to use, so the program in [replay] was not run and nothing was timed"


class ConfiguredReplay(NamedTuple):
    """It is empty if the project names no program. No text in it holds the program's arguments."""

    replay: Replay | None = None
    lacks_a_gpu: bool = False
    problem: str | None = None

    @property
    def note(self) -> str | None:
        if self.replay is None:
            return NO_GPU if self.lacks_a_gpu else None
        replayed = sum(bool(kernel.replayed) for kernel in self.replay.kernels)
        ran = counted(len(self.replay.kernels), "kernel")
        return f"replayed {replayed:,} of the {ran} that the program ran, on {card_name(self.replay.device.name)}"


def replay_configured(
    prepared: PreparedRun, database: Database, progress: Progress, earlier: EarlierSources | None = None
) -> ConfiguredReplay:
    """Under the toolkits of `prepared`, for the arch of this machine's card."""
    program = configured_program(prepared.request.config)
    if program is None:
        return ConfiguredReplay()
    try:
        card = local_device().arch
    except WorkError:
        return ConfiguredReplay(lacks_a_gpu=True)
    try:
        replay = _replay(_for_the_card(prepared, card), program, database, progress, earlier)
    except PtxwatchError as error:
        return ConfiguredReplay(problem=f"the replay could not be made: {error}")
    return ConfiguredReplay(replay, problem=_shortfall(replay))


def _for_the_card(prepared: PreparedRun, card: str) -> PreparedRun:
    """A run of its own, whose silence says nothing of the project's other cases and archs."""
    own = [index for index, (case, _) in enumerate(prepared.cases) if not case.root.is_relative_to(CORPUS)]
    return replace(
        prepared,
        request=replace(prepared.request, kind="check" if prepared.request.kind == "check" else "replay"),
        cases=[prepared.cases[index] for index in own],
        checkouts=[prepared.checkouts[index] for index in own],
        archs=[arch for arch in prepared.archs if arch_number(arch) == arch_number(card)][-1:] or [card],
        scope=Scope(),
    )


def _replay(
    prepared: PreparedRun, program: Program, database: Database, progress: Progress, earlier: EarlierSources | None
) -> Replay:
    require_program(program)
    request = prepared.request
    report = run_matrix(prepared, database, WithoutFindings(progress))
    how = Packing(jobs=request.jobs, config=request.config, runner=request.runner, progress=progress)
    pack = pack_of_run(database, report.run_id, how, earlier)
    progress.notice("Replaying the program")
    return store_replay(database, *replay_here(pack, program))[0]


def _shortfall(replay: Replay) -> str | None:
    if not any(kernel.replayed for kernel in replay.kernels):
        reasons = (*replay.problems, *(reason for kernel in replay.kernels for reason in kernel.skipped))
        return f"no kernel could be replayed: {next(iter(reasons), 'none ran')}"
    if replay.status:
        return f"the replayed program ended with status {replay.status}, so it may not have run all its kernels"
    if any(launch.shared for kernel in replay.kernels for launch in kernel.replayed):
        return "another process was using the card during the replay, so a slowdown could not be confirmed"
    return None
