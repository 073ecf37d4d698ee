"""Runs a program, and times its kernels under each toolkit in this pack: python3 PACK -- ./app ARGUMENTS."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ...timing.program.driver import Card, DriverError
from ...timing.program.main import DEFAULT_ROUNDS, NO_GPU, arch_for, check_options
from ...timing.program.measure import Json
from ...timing.program.supervise import Stopped
from .session import Limits, Session
from .supervise import Supervisor

DEFAULT_BUDGET = 300
DEFAULT_MEMORY = 8
DEFAULT_TIMEOUT = 5
_LOOK_SECONDS = 0.05


def run_program(pack: Path, command: Sequence[str], limits: Limits, most_bytes: int) -> Json:
    supervisor = Supervisor(pack)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener, closing(supervisor):
        with zipfile.ZipFile(pack) as archive:
            text = archive.read("manifest.json").decode()
            manifest, device = json.loads(text), _usable_device()
            arch = arch_for(manifest["comparers"], device)
            if manifest["processor"] != os.uname().machine:
                raise Stopped(f"this pack is for {manifest['processor']}. Pack again on {os.uname().machine}")
            cupti = "libcupti.so.12" if int(device["cuda"].partition(".")[0]) < 13 else "libcupti.so.13"
            environment = {
                "CUDA_INJECTION64_PATH": archive.extract("capture.so", folder),
                "PTXWATCH_REPLAY_CUPTI": archive.extract(cupti, folder),
                "PTXWATCH_REPLAY_SOCKET": f"{folder}/socket",
                "PTXWATCH_REPLAY_BYTES": str(most_bytes),
            }
        listener.bind(environment["PTXWATCH_REPLAY_SOCKET"])
        listener.listen()
        session = Session(supervisor, manifest, arch, limits)
        try:
            program = subprocess.Popen(command, env={**os.environ, **environment}, close_fds=False)
        except OSError as error:
            raise Stopped(f"cannot run {command[0]}: {error.strerror}") from None
        # Ctrl-C reaches the program by itself. Either way it decides when to end, and what was measured is kept.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: program.terminate())
        processes = _serve(listener, session, program)
    session.finish()
    return {
        "pack": hashlib.sha256(text.encode()).hexdigest(),
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "device": device,
        "status": program.returncode if program.returncode >= 0 else 128 - program.returncode,
        "has_totals": session.ended == processes,
        "problems": session.problems,
        "kernels": session.kernels,
        "manifest": text,
    }


def _usable_device() -> Json:
    try:
        card = Card()
        if card.is_exclusive():
            raise DriverError("the card's compute mode admits one process at a time, and a replay needs two")
        return card.describe()
    except DriverError as error:
        raise Stopped(f"{NO_GPU}: {error}") from None


def _serve(listener: socket.socket, session: Session, program: subprocess.Popen[bytes]) -> int:
    """Until the program ends. Returns how many of its processes used CUDA."""
    processes = 0
    with selectors.DefaultSelector() as waiting:
        waiting.register(listener, selectors.EVENT_READ)
        while program.poll() is None:
            for key, _ in waiting.select(_LOOK_SECONDS):
                if key.fileobj is listener:
                    connection, _ = listener.accept()
                    waiting.register(connection, selectors.EVENT_READ, (connection, connection.makefile("rb")))
                    processes += 1
                    continue
                connection, lines = key.data
                try:
                    message = json.loads(lines.readline())
                    connection.sendall(b"y" if session.answer(key.fd, message) else b"n")
                except (json.JSONDecodeError, ConnectionError):  # That process has ended.
                    waiting.unregister(connection)
    return processes


def main(pack: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path(f"{pack.stem}.result.json"), metavar="FILE")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS, help="most timed launches of a cubin in a batch")
    parser.add_argument("--budget", type=float, default=DEFAULT_BUDGET, help="seconds that replays may add in all")
    parser.add_argument("--memory", type=float, default=DEFAULT_MEMORY, help="most GiB to save for one launch")
    parser.add_argument("--timeout", type=float, default=DEFAULT_TIMEOUT, help="seconds after which a cubin has hung")
    parser.add_argument("--quiet", action="store_true", help="say nothing if all goes well")
    parser.add_argument("command", nargs="+", help="the program and its arguments, after --")
    options = parser.parse_args()
    check_options(parser, options, pack)
    if not (0 < options.budget < 1e9 and 0 < options.memory < 1e6):
        parser.error("--budget and --memory must be above 0")
    limits = Limits(options.rounds, options.budget, options.timeout)
    try:
        result = run_program(pack.resolve(), options.command, limits, int(options.memory * 2**30))
        if not result["kernels"]:
            cause = "".join(result["problems"][:1]) or "no launch of a kernel was seen"
            print(f"Nothing was measured: {cause}", file=sys.stderr)
            return result["status"] or 3
        options.output.write_text(json.dumps(result))
    except (Stopped, OSError, zipfile.BadZipFile) as error:
        print(error, file=sys.stderr)
        return 3
    if not options.quiet:
        print(f"Wrote {options.output}. Bring it back for `ptxwatch time --import`.", file=sys.stderr)
    return result["status"]
