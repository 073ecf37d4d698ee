"""Each side's PTX, SASS and raw logs."""

import posixpath
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...collector.toolkits.disassembler import obtain_disassembler
from ...common.errors import WorkError
from ...containers.runner import Command
from ...db.recipe import Unit
from ...db.records import LINKED
from ..rebuild.session import RebuildSession, Trial
from .archive import Files
from .privacy import Scrubber

# ptxas info    : Used 8 registers            0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
_AFTER_THE_FRONT_END = re.compile(
    r"(?:ptxas|nvlink|nvcc)(?: .+, line \d+;)? +(?:info|warning|error|fatal) *:|(?:ptxas +\.)? +\d+ bytes stack frame, "
    r"|(?:Segmentation fault|Floating point exception|Aborted)\b"
)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*(?s:.*?)\*/')


def stems(units: Sequence[Unit]) -> dict[str, str]:
    """The name that each module's files have in the bundle."""
    plain = [re.sub(r"[^\w.-]", "_", posixpath.basename(unit.source), flags=re.ASCII).lstrip(".-") for unit in units]
    numbered = [f"{index}-{name}" if plain.count(name) > 1 else name for index, name in enumerate(plain)]
    return {unit.source: name for unit, name in zip(units, numbered, strict=True)} | {LINKED: "(linked)"}


def products(
    session: RebuildSession, units: Sequence[Unit], scrubber: Scrubber, no_source: bool
) -> tuple[Files, list[str]]:
    """The files, and notes. Cubins are left out: they can hold paths, and repro.sh makes them."""
    files, notes, names = {}, [], stems(units)
    for side, trial in (("good", session.good), ("bad", session.bad)):
        for module in trial.compiled.modules:
            if module.name not in names:
                continue
            stem = f"{side}/{names[module.name]}"
            files[f"{stem}.log"] = scrubber.text(assembler_lines(module.log) if no_source else module.log)
            if module.ptx:
                files[f"{stem}.ptx"] = scrubber.ptx(without_comments(module.ptx) if no_source else module.ptx)
            if module.cubin:
                try:
                    files[f"{stem}.sass"] = scrubber.text(_sass(session, trial, module.cubin))
                except WorkError as error:
                    session.notice(f"No SASS for the {side} side: {error}")
                    notes.append(f"There is no SASS for the {side} side, as no disassembler could read its cubin here.")
    return {name: text.encode(errors="replace") for name, text in files.items()}, list(dict.fromkeys(notes))


def assembler_lines(log: str) -> str:
    """The front end's messages quote the source."""
    return "".join(f"{line}\n" for line in log.split("\n") if _AFTER_THE_FRONT_END.match(line))


def without_comments(ptx: str) -> str:
    """All but the banner, which names the compiler. With -src-in-ptx the others are the source itself."""
    banner, version, rest = ptx.partition("\n.version")
    return banner + version + _STRING_OR_COMMENT.sub(lambda match: match[1] or "", rest)


def _sass(session: RebuildSession, trial: Trial, cubin: bytes) -> str:
    tool = obtain_disassembler(trial.toolkit, session.downloading)
    with tempfile.TemporaryDirectory(dir=session.runner.scratch) as scratch:
        folder = Path(scratch)
        (folder / "module.cubin").write_bytes(cubin)
        argv, reads = (str(tool.program), "-c", "module.cubin"), (tool.program.parent,)
        command = Command(argv, folder, {"LC_ALL": "C"}, session.timeout, reads, trial.toolkit.image, folder / "sass")
        outcome = session.runner.run(command)
        if not outcome.succeeded:
            said = " ".join(outcome.output.split())[:300] or f"status {outcome.exit_code}"
            raise WorkError(f"nvdisasm {tool.version} does not read its cubin ({said})")
        return f"// nvdisasm {tool.version} -c\n" + (folder / "sass").read_text(errors="replace")
