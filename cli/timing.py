"""`ptxwatch time`."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import InputError
from .options import Archs, Config, Db, Jobs, ReportFormat, RunnerOption, ToolkitSpecs
from .output import notice, opened, print_blocks, print_json
from .replay import print_new_replay, print_replays


def time(
    name: Annotated[str | None, typer.Argument(help="A finding, a case or CASE:VARIANT.")] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a pack for another machine, and run nothing.")
    ] = None,
    result: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Store and show what a pack measured.")
    ] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Show what was measured before.")] = False,
    archs: Archs = None,
    toolkits: ToolkitSpecs = None,
    launches: Annotated[
        list[str] | None, typer.Option("--launch", metavar="NAME", help="Only this launch. May be repeated.")
    ] = None,
    workarounds: Annotated[int, typer.Option(min=0, help="How many of a finding's best workarounds to time.")] = 8,
    rounds: Annotated[int | None, typer.Option(min=10, help="Timed launches of each cubin. Default: 40.")] = None,
    output_format: ReportFormat = "table",
    jobs: Jobs = None,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Time a finding's two sides and its workarounds, or a case under each toolkit, on a GPU.

    The case must declare a launch. A pack needs only python3 and the driver.

    \b
    Example:
      ptxwatch time boids
      ptxwatch time 46a019da --arch sm_90 --pack boids.zip
      python3 boids.zip     # on the GPU's machine
      ptxwatch time --import boids.result.json
    """
    if [pack is not None, result is not None, stored].count(True) > 1:
        raise InputError("give only one of --pack, --import and --stored")
    if (name is None) == (result is None):
        raise InputError("name a finding or a case, or give --import FILE alone")
    if rounds and (pack or result or stored):
        raise InputError("--rounds is for a run. A pack takes it when it runs: python3 PACK --rounds N")

    from ..evidence.replay.results import is_replay_result
    from ..evidence.replay.stored import replays_of
    from ..evidence.timing import Timing, timing_blocks
    from ..evidence.timing.build_pack import Packing
    from ..evidence.timing.stored import import_result, stored_timing
    from ..jobs.replay import import_replay
    from ..jobs.timing import packed_sentence, time_here, write_pack
    from .progress import TerminalProgress

    with opened(db) as database, TerminalProgress() as progress:
        how = Packing(toolkits or (), launches or (), workarounds, jobs, config, runner, progress)
        name = name or ""
        if pack:
            notice(packed_sentence(write_pack(database, name, pack, archs or (), how), pack))
            return
        if result and is_replay_result(result):
            replay, sentence = import_replay(database, result)
            notice(sentence)
            print_new_replay(replay, db, output_format)
            return
        replays = []
        if stored:
            with database.read() as connection:
                timing, replays = stored_timing(connection, name), replays_of(connection, name)
        else:
            done = import_result(database, result) if result else time_here(database, name, archs or (), rounds, how)
            notice(done.sentence())
            timing = Timing(runs=(done.run,))
    if output_format == "json":
        print_json([run.model_dump(mode="json") for run in (*(timing.runs if timing else ()), *replays)])
        return
    if timing or not replays:
        print_blocks(timing_blocks(timing), output_format)
    if replays:
        print_replays(replays, output_format)
