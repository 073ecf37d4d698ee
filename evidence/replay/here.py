"""Runs a replay's pack on this machine, just as a GPU node would."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import WorkError
from .model import Replay
from .pack import ReplayManifest, ReplayPack
from .results import read_replay


@dataclass(frozen=True)
class Program:
    """The user's program, and the limits on its replay. None stands for a pack's default."""

    command: Sequence[str]
    folder: Path | None = None
    prints_aside: bool = False
    """Sends its standard output to standard error, where ours is for a machine to read."""
    rounds: int | None = None
    budget: float | None = None
    memory: float | None = None
    timeout: float | None = None
    """Seconds after which the program is stopped. What was measured until then is kept."""


def replay_here(pack: ReplayPack, program: Program) -> tuple[ReplayManifest, Replay]:
    limits = {"rounds": program.rounds, "budget": program.budget, "memory": program.memory}
    with tempfile.TemporaryDirectory() as folder:
        path, result = Path(folder, "pack.zip"), Path(folder, "result.json")
        pack.write(path)
        options = ["--quiet", f"--output={result}", *(f"--{name}={limit}" for name, limit in limits.items() if limit)]
        command = [sys.executable, "-I", str(path), *options, "--", *program.command]
        with subprocess.Popen(command, cwd=program.folder, stdout=2 if program.prints_aside else None) as running:
            try:
                running.wait(program.timeout)
            except subprocess.TimeoutExpired:
                pass
            except KeyboardInterrupt:
                # The program has had the Ctrl-C too, and what was measured is still to be written.
                with suppress(subprocess.TimeoutExpired):
                    running.wait(10)
            finally:
                running.send_signal(signal.SIGTERM)
        if not result.exists():
            raise WorkError(f"nothing was measured (status {running.returncode})")
        return read_replay(result)
