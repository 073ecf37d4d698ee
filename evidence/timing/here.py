"""Runs a pack on this machine, just as a GPU node would, so that the driver never enters our own process."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...common.errors import WorkError
from .model import Device, GpuRun
from .pack import Pack, PackManifest, PackSubject
from .results import read_result


def local_device() -> Device:
    """Raises WorkError if there is no GPU."""
    empty = Pack(PackManifest(subject=PackSubject(case="", variant="", revision=""), groups=()), {})
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*_command(empty, folder), "--device"], capture_output=True, text=True)
    if done.returncode:
        raise WorkError(
            f"{done.stderr.strip()}. Nothing was measured. "
            "To measure on another machine, add --pack FILE --arch ARCH, and run `python3 FILE` there."
        )
    return Device.model_validate_json(done.stdout)


def run_here(pack: Pack, rounds: int | None, notice: Callable[[str], None]) -> tuple[PackSubject, GpuRun]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [*_command(pack, folder), "--output", str(result), *(["--rounds", str(rounds)] if rounds else [])]
        notice("Timing on this machine's GPU")
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise WorkError(f"nothing was measured: {reason}")
        return read_result(result)


def _command(pack: Pack, folder: str) -> list[str]:
    path = Path(folder, "pack.zip")
    pack.write(path)
    return [sys.executable, "-I", str(path)]
