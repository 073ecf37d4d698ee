"""Has a compile say which files it included, and which it looked for in vain."""

import mmap
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...containers.runner import Command, CommandResult, Runner
from ..sources.flags import as_operand
from .commands import compiler_of, tool_command
from .toolkit import Toolkit

# # 1 "/usr/include/c++/11/cmath" 1 3
_ENTERED = re.compile(rb'\n# 1 "([^<].*)" 1( 3)?')
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
# k.cu:1:10: fatal error: a.h: No such file or directory        k.cu:1:10: fatal error: 'a.h' file not found
# k.cu(1): catastrophic error: cannot open source file "a.h"
_MISSING = re.compile(
    r"^\S.*?(?:fatal error: (?:(.+): No such file or directory|'(.+)' file not found)"
    r'|(?:cannot|could not) open source file "(.+)")',
    re.MULTILINE,
)
_BUILT_INTO_NVRTC = re.compile(r"__nv_[\w.]+")
_IN_IMAGE = re.compile(r"(?:/[\w.+-]+)+")


class Included(NamedTuple):
    path: str
    """As the compiler spelt it, from its working folder."""
    is_system: bool = False


class Traced(NamedTuple):
    outcome: CommandResult
    included: list[Included]


def run_traced(runner: Runner, toolkit: Toolkit, command: Command, out: Path) -> Traced:
    """Runs a command of `compile_command`."""
    if compiler_of(toolkit).has_host_compiler:
        outcome = runner.run(command)
        return Traced(outcome, entered_in(out))
    # NVRTC's front end prints each file as it opens it, so that even a crash leaves the list.
    outcome = runner.run(replace(command, argv=(*command.argv, "-Xcudafe", "-H")))
    included, log = [], []
    for line in outcome.output.split("\n"):
        path = line.lstrip(" ")  # One space for each level of nesting.
        if os.path.isfile(command.cwd / path):  # noqa: PTH113 (a line may be too long for a name)
            included.append(Included(path))
        elif not (_BUILT_INTO_NVRTC.fullmatch(path) or (toolkit.image and _IN_IMAGE.fullmatch(path))):
            log.append(line)
    return Traced(replace(outcome, output="\n".join(log)), included)


def included_before_error(
    runner: Runner, toolkit: Toolkit, command: Command, arch: str, source: str, flags: Sequence[str], out: Path
) -> list[Included]:
    """A preprocessor that fails deletes its output. So it is run again, alone, and prints as far as it gets."""
    arguments = ["-E", f"-arch={arch}", *flags, "-x", "cu", as_operand(source)]
    again = tool_command(toolkit, arguments, cwd=command.cwd, out=out, timeout=command.timeout)
    runner.run(replace(again, reads=command.reads, stdout=out / "stopped.ii"))
    return entered_in(out)


def missing_in(log: str) -> list[str]:
    return ["".join(names) for names in _MISSING.findall(log)]


def entered_in(out: Path) -> list[Included]:
    """nvcc keeps the preprocessed source, whose line markers name every file."""
    entered: dict[tuple[bytes, bytes], None] = {}
    for path in out.glob("*.ii"):
        if path.stat().st_size:  # One that a limit stopped may be larger than our memory.
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                entered.update(dict.fromkeys(_ENTERED.findall(text)))
    return [Included(os.fsdecode(_ESCAPE.sub(_unescaped, path)), bool(system)) for path, system in entered]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if escape[1][1:] else escape[1]
