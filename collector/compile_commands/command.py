"""Takes a build system's nvcc command apart: what ptxwatch replaces, what cannot change device code, and the rest."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ..sources.flags import (
    INCLUDE_FOLDER,
    LTO,
    RELOCATABLE,
    SYSTEM_FOLDER,
    WITH_PATH,
    Flag,
    is_relocatable,
    read_flags,
    refuse_shell_text,
)
from ..sources.revision import anchored
from .entries import NvccCommand
from .moved import Relocate

_TARGETS = ("-arch", "-code", "-gencode")
# The compiler and its parts, the files that it writes, the host's link, and how many threads it uses.
_DROPPED_WITH_VALUE = re.compile(
    r"-(?:x|MF|MT|MQ|odir|keep-dir|time|t|l|L|arbin|ldir|target-dir|cudart|Xarchive|run-args|fdevice-time-trace|hls)"
    r"|--(?:x|dependency-output|dependency-target-name|output-directory|keep-dir|time|threads|library|library-path"
    r"|archiver-binary|libdevice-directory|target-directory|cudart|archive-options|run-args|fdevice-time-trace"
    r"|host-linker-script|sysroot)"
)
_DROPPED = re.compile(
    r"-(?:c|dw|cubin|ptx|fatbin|lib|link|run|shared|M|MM|MD|MMD|MP|keep|save-temps|clean|objtemp|dryrun|v|noprof"
    r"|res-usage|jobserver|t\d+|L.+|l(?!ineinfo$|to)[\w+:.-]+|MF.+|MT.+|o(?!pt).+)"
    r"|--(?:compile|device-w|cubin|ptx|fatbin|lib|link|run|shared|generate-(?:nonsystem-)?dependenc.*|keep|save-temps"
    r"|clean-targets|objdir-as-tempdir|dryrun|verbose|dont-use-profile|resource-usage|jobserver)"
)
_NOT_DEVICE_CODE = ("-E", "--preprocess", "-dlink", "--device-link", "-optix-ir", "--optix-ir")
_ONLY_DEPENDENCIES = {"-M", "-MM", "--generate-dependencies", "--generate-nonsystem-dependencies"}
# Our gcc may not know the warnings of the user's, and none of these changes what it preprocesses.
_DROPPED_FOR_HOST = re.compile(
    r"-W(?!p,).*|-w|-pedantic.*|-pipe|-g(?:\d|gdb\d?|dwarf.*|split-dwarf|z)?|-M(?:M?D|P|[FTQ].+)|-save-temps.*"
    r"|-f(?:no-)?(?:diagnostics-.*|color-diagnostics|\w+-prefix-map=.*|plugin.*|lto.*|fat-lto-objects|use-ld=.*)"
    r"|-B.+|--?specs=.*|--sysroot=.*|--gcc-toolchain=.*|@.*"
)
_DROPPED_FOR_HOST_WITH_VALUE = ("-MF", "-MT", "-MQ", "-B", "-wrapper", "-specs", "--sysroot", "-isysroot", "-o")
_NVCC_WARNINGS = re.compile(
    r"-w|-W(?:error.*|reorder|default-stream-launch|missing-launch-bounds|ext-lambda-captures-this|no-deprecated-\w.*)"
)
_HOST_FOLDERS = {"-iquote": INCLUDE_FOLDER, "-idirafter": SYSTEM_FOLDER}
_FILE = re.compile(r".*(?:/.*|\.(?:cu|c|cc|cpp|cxx|C|ptx|o|a|so))|[\w-]*\+\+[\d.-]*")
# arch=compute_80,code=[compute_80,sm_80]
_ARCH = re.compile(r"(?:sm|compute|lto)_(\d+[af]?)")


@dataclass(frozen=True)
class Compile:
    source: Path
    directory: Path
    output: Path | None
    flags: tuple[Flag, ...]
    """Without the arch, and with absolute paths."""
    separate: bool
    archs: tuple[str, ...]


def compile_of(entry: NvccCommand, relocate: Relocate) -> Compile | None:
    """None if the command makes no device code for ptxas."""
    words = set(entry.words)
    if words & set(_NOT_DEVICE_CODE) or (words & _ONLY_DEPENDENCIES and not words & {"-c", "-dc"}):
        return None
    if not _is_cuda(entry):
        return None
    try:
        flags = list(_without_files(list(read_flags(entry.words))))
    except InputError as error:
        raise InputError(f"in the command for {entry.file}: {error}") from None
    targets = " ".join(flag.value or "" for flag in flags if flag.name in _TARGETS)
    output = next((flag.value for flag in reversed(flags) if flag.name == "-o"), None)
    separate = is_relocatable(flags) or bool(words & {"-dc", "--device-c"}) or "lto_" in targets
    kept = list(_kept(flags))
    if "lto_" in targets and Flag(LTO) not in flags:
        kept.append(Flag(LTO))
    kept = [_relocated(flag, relocate) for flag in anchored(kept, entry.directory)]
    refuse_shell_text(entry.file.name, kept)
    archs = tuple(dict.fromkeys(f"sm_{number}" for number in _ARCH.findall(targets)))
    made = Path(anchored([Flag(INCLUDE_FOLDER, output)], entry.directory)[0].value or "") if output else None
    return Compile(entry.file, entry.directory, made and relocate(made), tuple(kept), separate, archs)


def _is_cuda(entry: NvccCommand) -> bool:
    if languages := re.findall(r"(?:^| )--?x[ =](\S+)", " ".join(entry.words)):
        return languages[-1] == "cu"
    return entry.file.suffix in (".cu", ".ptx")


def _without_files(flags: Sequence[Flag]) -> Iterator[Flag]:
    """Also without the flags that take a value and are dropped."""
    remaining = iter(flags)
    for flag in remaining:
        name, equals, _ = flag.name.partition("=")
        if _DROPPED_WITH_VALUE.fullmatch(name) or name in ("-isysroot", "-wrapper", "-specs", "-B"):
            if not equals:
                next(remaining, None)
        elif flag.name in _HOST_FOLDERS:
            yield Flag(_HOST_FOLDERS[flag.name], next(remaining, Flag(".")).name)
        elif flag.name.startswith("-") or (flag.name and not _FILE.fullmatch(flag.name)):
            yield flag


def _kept(flags: Sequence[Flag]) -> Iterator[Flag]:
    # `-Xcompiler -isystem -Xcompiler DIR` is one option of the host's, so all of them are read together.
    for_host: list[str] = []
    for flag in flags:
        if flag.name == "-Xcompiler":
            for_host += _host_words(flag.value or "")
        elif flag.name in (*_TARGETS, RELOCATABLE, "-ccbin", "-o", "-Xlinker", "-dc", "--device-c"):
            continue
        elif flag.value is not None or not _is_dropped(flag.name):
            yield flag
    remaining = iter(for_host)
    for word in remaining:
        if word in _DROPPED_FOR_HOST_WITH_VALUE:
            next(remaining, None)
        elif word in WITH_PATH or word in _HOST_FOLDERS:
            yield Flag(_HOST_FOLDERS.get(word, word), next(remaining, "."))
        elif word.startswith((INCLUDE_FOLDER, SYSTEM_FOLDER)):
            yield from read_flags([word])
        elif not _DROPPED_FOR_HOST.fullmatch(word):
            yield Flag("-Xcompiler", word.replace(",", "\\,"))


def _is_dropped(word: str) -> bool:
    """A word that nvcc does not know may be one that it forwards to the host compiler."""
    return not _NVCC_WARNINGS.fullmatch(word) and bool(_DROPPED.fullmatch(word) or _DROPPED_FOR_HOST.fullmatch(word))


def _host_words(value: str) -> list[str]:
    """nvcc splits at commas that no backslash or quotes protect, and its shell at spaces."""
    lexer = shlex.shlex(value, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t,", True, ""
    try:
        return [shlex.quote(part) if '"' in part else part for word in lexer for part in word.split()]
    except ValueError:
        return [value]


def _relocated(flag: Flag, relocate: Relocate) -> Flag:
    return Flag(flag.name, str(relocate(Path(flag.value)))) if flag.value and flag.name in WITH_PATH else flag
