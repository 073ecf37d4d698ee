"""Runs a bundle's repro.sh from a freshly unpacked copy, where the user's choice of runner says."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...collector.toolkits import Toolkit
from ...containers.runner import PYTHON, Command, CommandResult
from ..rebuild.session import RebuildSession
from .archive import Files, unpack, write_zip

# A container need have no python3 on its PATH, but every runner has this one.
_START = "import os, sys; os.execvpe('bash', ['bash', *sys.argv[1:]], {**os.environ, 'PYTHON': sys.executable})"


@dataclass(frozen=True)
class Proof:
    reproduced: bool
    output: str
    figures: dict[str, dict[str, int]]
    """What the script read, by side. Empty if it could not run."""


def prove(session: RebuildSession, files: Files, sides: Mapping[str, Toolkit], options: Sequence[str] = ()) -> Proof:
    with tempfile.TemporaryDirectory(dir=session.runner.scratch, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        write_zip(files, folder / "bug.zip")
        unpack(folder / "bug.zip", folder / "bug")

        def run(toolkits: Sequence[Toolkit], *arguments: str) -> CommandResult:
            first = toolkits[0]
            host = ["--ccbin", str(first.host_compiler_path)] if first.host_compiler_path else []
            argv = (PYTHON, "-I", "-S", "-c", _START, "repro.sh", *options, *host, f"--out={folder}/out", *arguments)
            variables = {"PATH": "/usr/local/bin:/usr/bin:/bin", "TMPDIR": scratch} | first.host_environment
            reads = tuple(dict.fromkeys(place for toolkit in toolkits for place in toolkit.folders))
            limit = 2 * session.timeout * (len(session.regression.bad.recipe.units) + 2)
            return session.runner.run(Command(argv, folder / "bug", variables, limit, reads, first.image))

        good, bad = sides["good"], sides["bad"]
        if _surroundings(good) == _surroundings(bad):
            outcome = run([good, bad], _root(good), _root(bad))
        else:
            for side, toolkit in sides.items():
                outcome = run([toolkit], "--build", side, _root(toolkit))
                if not outcome.succeeded:
                    return Proof(False, outcome.output, {})
            outcome = run([bad], "--judge")
        read = folder / "out" / "figures.json"
        return Proof(outcome.succeeded, outcome.output, json.loads(read.read_bytes()) if read.is_file() else {})


def _surroundings(toolkit: Toolkit) -> object:
    return toolkit.image, toolkit.host_compiler_path, toolkit.host_environment


def _root(toolkit: Toolkit) -> str:
    return str(toolkit.program.parents[1])
