"""Reads the nvcc flags that ptxwatch must understand: paths, the language standard, and those it sets itself."""

import re
import shlex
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
TILE = ("--enable-tile", "-enable-tile")
FOR_HOST = "-Xcompiler"
FOR_PTXAS = "-Xptxas"
FOR_NVLINK = "-Xnvlink"
MACROS_FILE = "-Xcompiler=-imacros"
QUOTE_FOLDER = "-Xcompiler=-iquote"
LAST_FOLDER = "-Xcompiler=-idirafter"
CONTROLS = "--apply-controls"
PTXAS_FILES = ("-Xptxas=--apply-controls", "-Xptxas=--options-file")
WITH_FOLDER = (QUOTE_FOLDER, INCLUDE_FOLDER, SYSTEM_FOLDER, LAST_FOLDER)
"""In the order of gcc's search."""
WITH_FILE = (PRE_INCLUDE, MACROS_FILE, CONTROLS, *PTXAS_FILES)
"""Each names a file that the compile reads. No dependency list has the files of controls or options."""
WITH_PATH = (*WITH_FOLDER, *WITH_FILE)
LINK_OPTIONS_FOLLOW = "-Xnvlink=-dlto"
"""Where a build's own LTO link is known, the flags before this one are not given to the link."""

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
    "-apply-controls": CONTROLS,
}
# The other options of nvcc that take a value. They keep their spelling, which is part of a revision.
_OTHERS_WITH_VALUE = """
    U:undefine-macro l:library L:library-path odir:output-directory arbin:archiver-binary cudart cudadevrt x e:entries
    ldir:libdevice-directory target-dir:target-directory MF:dependency-output MT:dependency-target-name m:machine
    opt-info:optimization-info O:optimize Ofc:Ofast-compile dopt ftemplate-backtrace-limit ftemplate-depth stdlib
    Xarchive:archive-options Xnvprune:nvprune-options Xtileiras:tileiras-options Xfatbin:fatbin-options Xnvvm
    Xcudafe:cudafe-options Xcicc:cicc-options tile-preview static-global-template-stub t:threads fmax-errors
    device-entity-has-hidden-visibility split-compile split-compile-extended fdevice-time-trace keep-dir time run-args
    fdevice-time-trace-granularity idp:input-drive-prefix ddp:dependency-drive-prefix dp:drive-prefix maxrregcount ftz
    prec-div prec-sqrt fmad default-stream Werror qpp-config diag-error diag-suppress diag-warn hls:host-linker-script
    brief-diag:brief-diagnostics jtd:jump-table-density device-stack-protector compress-mode frandom-seed
    fdevice-sanitize
"""
_PAIRS = [(f"-{each.split(':')[0]}", f"--{each.split(':')[-1]}") for each in _OTHERS_WITH_VALUE.split()]
_PAIRS += [(short, long) for long, short in _SHORT_NAMES.items()]
_SPELLINGS = {name: pair for pair in _PAIRS for name in pair}
HOST_PATHS = {
    **{name: name for name in (INCLUDE_FOLDER, SYSTEM_FOLDER, PRE_INCLUDE)},
    **{"-iquote": QUOTE_FOLDER, "-idirafter": LAST_FOLDER, "-imacros": MACROS_FILE, "--imacros": MACROS_FILE},
    **{"--include-directory-after": LAST_FOLDER, "--include-directory": INCLUDE_FOLDER, "--include": PRE_INCLUDE},
}
"""gcc's options that name a path, each with the flag that stands for it. None begins a later one."""
_PTXAS_PATHS = {spelling: name for name in PTXAS_FILES for spelling in _SPELLINGS[name.partition("=")[2]]}
# What nvcc does not know and forwards to gcc, with its value attached.
_FORWARDED = ("-iquote", "-idirafter", "-imacros", "-Wp,")
_SPELLINGS_OF_LTO = ("--dlink-time-opt", "-lto", "--lto")
# nvcc hands its tools' command lines to a shell: macros and paths in double quotes, and other options bare.
_IN_QUOTES = (MACRO, INCLUDE_FOLDER, SYSTEM_FOLDER, PRE_INCLUDE)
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
        if self.name in WITH_PATH and "=" in self.name:
            return (f"{self.name},{shlex.quote(self.value)}",)
        return (self.name + self.value,) if self.name in (INCLUDE_FOLDER, MACRO) else (f"{self.name}={self.value}",)


def read_flags(words: Sequence[str]) -> Iterator[Flag]:
    """Each flag with its value, and each path as a flag of its own. Any other word is passed on as it is."""
    flags = _with_paths_apart(list(_paired(words)), FOR_HOST, HOST_PATHS)
    return iter(_with_paths_apart(flags, FOR_PTXAS, _PTXAS_PATHS))


def takes_value(name: str) -> bool:
    return name in _SPELLINGS


def spellings(name: str) -> tuple[str, ...]:
    """Of an option with a value, the short name and the long one."""
    return _SPELLINGS.get(name, (name,))


def passed_words(value: str) -> list[str]:
    """What a tool gets of `-Xcompiler VALUE`. nvcc splits at commas that nothing protects, and its shell at spaces."""
    lexer = shlex.shlex(value, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t,", True, ""
    try:
        return [part for word in lexer for part in ([word] if f"'{word}'" in value else word.split())]
    except ValueError:
        return [value]


def tool_words(value: str) -> list[str]:
    """`passed_words`, with gcc's ways to reach its preprocessor taken off: `-Wp,-DN,-Idir` and `-Xpreprocessor`."""
    words = (word for word in passed_words(value) if word != "-Xpreprocessor")
    return [part for word in words for part in (word.split(",")[1:] if re.match("-Wp,-[DUIi]", word) else [word])]


def passing(tool: str, word: str) -> Flag:
    """The flag that hands a tool this one word."""
    return Flag(tool, (shlex.quote(word) if '"' in word or " " in word else word).replace(",", "\\,"))


def _paired(words: Sequence[str]) -> Iterator[Flag]:
    remaining = iter(words)
    for word in remaining:
        if word.startswith(_FORWARDED):
            yield passing(FOR_HOST, word)
            continue
        name, equals, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if not takes_value(name):
            attached = next((short for short in (INCLUDE_FOLDER, MACRO, SYSTEM_FOLDER) if word.startswith(short)), None)
            if attached is None:
                yield Flag(LTO if word in _SPELLINGS_OF_LTO else word)
                continue
            name, value = attached, word.removeprefix(attached)
        elif not equals and (value := next(remaining, None)) is None:
            raise InputError(f"the flag {word} needs a value")
        # nvcc reads a comma in a path as the end of it.
        yield from (Flag(name, part) for part in (filter(None, value.split(",")) if name in WITH_PATH else [value]))


def _with_paths_apart(flags: list[Flag], tool: str, options: dict[str, str]) -> list[Flag]:
    """The paths come first, as on the tool's command line. `-Xcompiler -isystem -Xcompiler DIR` is one option."""
    remaining = iter([word for flag in flags if flag.name == tool for word in tool_words(flag.value or "")])
    paths, rest = [], []
    for word in remaining:
        if name := next((name for name in options if word.startswith(name)), None):
            paths.append(Flag(options[name], word.removeprefix(name).removeprefix("=") or next(remaining, ".")))
        else:
            rest.append(passing(tool, word))
    return [*paths, *(flag for flag in flags if flag.name != tool), *rest] if paths else flags


def as_operand(path: str) -> str:
    """The path in a form that no compiler takes for a flag."""
    return f"./{path}" if path.startswith("-") else path


def refuse_reserved(flags: Sequence[Flag]) -> None:
    for flag in flags:
        if flag.name in _OURS:
            raise InputError(f"leave out the flag {flag.name}: {_OURS[flag.name]}")


def refuse_shell_text(source: str, flags: Iterable[Flag]) -> None:
    for flag in (Flag(PRE_INCLUDE, source), *flags):
        if (_RUNS_IN_QUOTES if flag.name in _IN_QUOTES else _RUNS_BARE).search(" ".join(flag.words)):
            text = flag.value or flag.name
            raise InputError(f"the command for {source!r} holds {text!r}, which nvcc would have a shell run.")


def is_relocatable(flags: Sequence[Flag]) -> bool:
    return last_value(flags, RELOCATABLE) == "true" or Flag(LTO) in flags


def search_order(flags: Iterable[Flag]) -> list[Flag]:
    """The include folders as gcc tries them. A folder that is also named as a system one stands only there."""
    folders = sorted(
        (flag for flag in flags if flag.name in WITH_FOLDER), key=lambda flag: WITH_FOLDER.index(flag.name)
    )
    of_system = {flag.value for flag in folders if flag.name in (SYSTEM_FOLDER, LAST_FOLDER)}
    return [flag for flag in folders if flag.name in (SYSTEM_FOLDER, LAST_FOLDER) or flag.value not in of_system]


def last_value(flags: Sequence[Flag], name: str) -> str | None:
    return next((flag.value for flag in reversed(flags) if flag.name == name), None)
