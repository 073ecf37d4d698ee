"""Reads the nvcc flags that ptxwatch must understand: paths, the language standard, and those it sets itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...common.errors import InputError

INCLUDE_FOLDER = "-I"
SYSTEM_FOLDER = "-isystem"
PRE_INCLUDE = "-include"
MACRO = "-D"
STD = "-std"
RELOCATABLE = "-rdc"
LTO = "-dlto"
WITH_PATH = (INCLUDE_FOLDER, SYSTEM_FOLDER, PRE_INCLUDE)

_SHORT_NAMES = {
    "--include-path": INCLUDE_FOLDER,
    "--system-include": SYSTEM_FOLDER,
    "--pre-include": PRE_INCLUDE,
    "--define-macro": MACRO,
    "--std": STD,
    "--relocatable-device-code": RELOCATABLE,
    "--gpu-architecture": "-arch",
    "--gpu-code": "-code",
    "--generate-code": "-gencode",
    "--compiler-bindir": "-ccbin",
    "--output-file": "-o",
    "--options-file": "-optf",
    "--compiler-options": "-Xcompiler",
    "--ptxas-options": "-Xptxas",
    "--nvlink-options": "-Xnvlink",
    "--linker-options": "-Xlinker",
}
_SPELLINGS_OF_LTO = ("--dlink-time-opt", "-lto", "--lto")
_WITH_VALUE = {*_SHORT_NAMES.values(), "-Xcudafe", "-Xcicc", "-Xfatbin"}
# nvcc hands its tools' command lines to a shell: macros and paths in double quotes, and other options bare.
_RUNS_IN_QUOTES = re.compile(r'[`\n]|\$\(|\\".*[;|&<>]')
_RUNS_BARE = re.compile(r"[`\n;|&<>]|\$\(")
_OURS = {
    **dict.fromkeys(["-arch", "-code", "-gencode"], "choose archs with --arch or `archs`"),
    **dict.fromkeys(["-ccbin"], "each toolkit brings its host compiler"),
    **dict.fromkeys(["-dc", "--device-c", "-dlink", "--device-link"], "use -rdc=true or `separate = true`"),
    **dict.fromkeys(["-optf"], "give the file's flags themselves"),
    **dict.fromkeys(
        ["-o", "-c", "--compile", "-cubin", "--cubin", "-ptx", "--ptx", "-fatbin", "--fatbin", "-E", "-M", "-MM"],
        "ptxwatch chooses the output",
    ),
}


class Flag(NamedTuple):
    name: str
    value: str | None = None

    @property
    def words(self) -> tuple[str, ...]:
        if self.value is None:
            return (self.name,)
        return (self.name + self.value,) if self.name in (INCLUDE_FOLDER, MACRO) else (f"{self.name}={self.value}",)


def read_flags(words: Sequence[str]) -> Iterator[Flag]:
    """One spelling for each flag that takes a value. Any other word is passed on as it is."""
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if name not in _WITH_VALUE:
            attached = next((short for short in (INCLUDE_FOLDER, MACRO, SYSTEM_FOLDER) if word.startswith(short)), None)
            if attached is None:
                yield Flag(LTO if word in _SPELLINGS_OF_LTO else word)
                continue
            name, value = attached, word.removeprefix(attached)
        elif not equals and (value := next(remaining, None)) is None:
            raise InputError(f"the flag {word} needs a value")
        # nvcc reads a comma in a path as the end of it.
        yield from (Flag(name, part) for part in (filter(None, value.split(",")) if name in WITH_PATH else [value]))


def as_operand(path: str) -> str:
    """The path in a form that no compiler takes for a flag."""
    return f"./{path}" if path.startswith("-") else path


def refuse_reserved(flags: Sequence[Flag]) -> None:
    for flag in flags:
        if flag.name in _OURS:
            raise InputError(f"leave out the flag {flag.name}: {_OURS[flag.name]}")


def refuse_shell_text(source: str, flags: Iterable[Flag]) -> None:
    for flag in (Flag(PRE_INCLUDE, source), *flags):
        if (_RUNS_IN_QUOTES if flag.name in (MACRO, *WITH_PATH) else _RUNS_BARE).search(" ".join(flag.words)):
            text = flag.value or flag.name
            raise InputError(f"the command for {source!r} holds {text!r}, which nvcc would have a shell run.")


def is_relocatable(flags: Sequence[Flag]) -> bool:
    return last_value(flags, RELOCATABLE) == "true" or Flag(LTO) in flags


def last_value(flags: Sequence[Flag], name: str) -> str | None:
    return next((flag.value for flag in reversed(flags) if flag.name == name), None)
