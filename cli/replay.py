"""`ptxwatch replay`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import InputError, WorkError
from .options import Archs, Cases, Config, Db, Jobs, ReportFormat, RunnerOption, ToolkitSpecs, split_flags
from .output import notice, print_blocks, print_json

if TYPE_CHECKING:
    from ..evidence.replay.model import Replay


def replay(
    command: Annotated[list[str] | None, typer.Argument(metavar="-- PROGRAM [ARGUMENT]...", show_default=False)] = None,
    toolkits: ToolkitSpecs = None,
    cases: Cases = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--source", metavar="FILE", help="What `run` takes as a file, if there is no ptxwatch.toml."),
    ] = None,
    flags: Annotated[str, typer.Option(help='More nvcc flags for every case, as in "-DN=4 --use_fast_math".')] = "",
    archs: Archs = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a pack for another machine, and run nothing.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=10, help="Most timed launches in a batch. Default: 40.")] = None,
    budget: Annotated[float | None, typer.Option(min=1, help="Seconds to add in all. Default: 300.")] = None,
    memory: Annotated[float | None, typer.Option(min=0.001, help="Most GiB to save for a launch. Default: 8.")] = None,
    output_format: ReportFormat = "table",
    jobs: Jobs = None,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Run your own program once, and time its kernels under each toolkit on the GPU.

    The program is built as usual, and ends with its own output and status.

    \b
    Examples:
      ptxwatch replay --toolkit 12.6 --toolkit 13.5 -- ./app its arguments
      ptxwatch replay --toolkit 12.6 --toolkit 13.5 --arch sm_90 --pack app.zip
      python3 app.zip -- ./app its arguments     # on the GPU's machine
      ptxwatch time --import app.result.json
    """
    if bool(pack) == bool(command):
        raise InputError("give a program after --, or else --pack FILE. A pack takes the program when it runs")
    if pack and (rounds or budget or memory):
        raise InputError("--rounds, --budget and --memory are for a run. A pack takes them when it runs")

    from ..evidence.replay.here import Program
    from ..jobs.replay import build_for_replay, for_this_card, replay_and_store, write_replay_pack
    from ..jobs.run import RunRequest
    from .progress import TerminalProgress

    request = RunRequest(
        files=sources or (),
        cases=cases or (),
        toolkits=toolkits or (),
        archs=archs or (),
        flags=split_flags(flags),
        jobs=jobs,
        config=config,
        db=db,
        runner=runner,
    )
    program = Program(command or (), prints_aside=output_format != "table", rounds=rounds, budget=budget, memory=memory)
    with TerminalProgress() as progress:
        if pack:
            notice(write_replay_pack(request, pack, progress))
            return
        built = build_for_replay(for_this_card(request, program), progress)
    done = replay_and_store(built, program)
    print_new_replay(done, db, output_format)
    if not done.status and not any(kernel.replayed for kernel in done.kernels):
        raise WorkError("no kernel could be replayed")
    raise typer.Exit(done.status)


def print_new_replay(replay: "Replay", db: Path | None, output_format: str) -> None:
    from ..jobs.replay import findings_blocks

    print_replays([replay], output_format)
    if output_format != "json" and (findings := findings_blocks(db, replay)):
        print()
        print_blocks(findings, output_format)


def print_replays(replays: Sequence["Replay"], output_format: str) -> None:
    from ..evidence.replay.report import replay_blocks

    if output_format == "json":
        print_json([each.model_dump(mode="json") for each in replays])
    else:
        print_blocks([block for each in replays for block in replay_blocks(each)], output_format)
