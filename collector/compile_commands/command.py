"""Takes a build system's nvcc command apart: what ptxwatch replaces, what cannot change device code, and the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.errors import InputError
from ..sources.flags import (
    FOR_HOST,
    FOR_NVLINK,
    FOR_PTXAS,
    INCLUDE_FOLDER,
    LINK_OPTIONS_FOLLOW,
    LTO,
    RELOCATABLE,
    WITH_PATH,
    Flag,
    is_relocatable,
    passed_words,
    passing,
    read_flags,
    refuse_shell_text,
    spellings,
)
from ..sources.revision import anchored
from .entries import NvccCommand
from .moved import Relocate

_TARGETS = ("-arch", "-code", "-gencode")
# The compiler and its parts, the files that it writes, the host's link, and how many threads it uses.
_DROPPED_WITH_VALUE = re.compile(
    r"-(?:x|o|ccbin|MF|MT|odir|keep-dir|time|t|l|L|arbin|ldir|target-dir|cudart|Xarchive|Xlinker|run-args|hls"
    r"|fdevice-time-trace.*)"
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
    r"-W(?!p,-[^M]).*|-w|-pedantic.*|-pipe|-g(?:\d|gdb\d?|dwarf.*|split-dwarf|z)?|-M(?:M?D|P|[FTQ].+)|-save-temps.*"
    r"|-f(?:no-)?(?:diagnostics-.*|color-diagnostics|\w+-prefix-map=.*|plugin.*|lto.*|fat-lto-objects|use-ld=.*)"
    r"|-B.+|--?specs=.*|--sysroot=.*|--gcc-toolchain=.*|@.*"
)
_DROPPED_FOR_HOST_WITH_VALUE = ("-MF", "-MT", "-MQ", "-B", "-wrapper", "-specs", "--sysroot", "-isysroot", "-o")
_NVCC_WARNINGS = re.compile(
    r"-w|-W(?:reorder|default-stream-launch|missing-launch-bounds|ext-lambda-captures-this"
    r"|no-deprecated-(?:declarations|gpu-targets))"
)
_EXCUSES_WARNING = re.compile(r"-w|-Wno-.+")
_PASSED_TO_NVLINK = ("-maxrregcount", "-split-compile", "-split-compile-extended")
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


def linked_with(compiles: Sequence[Compile], link: Sequence[Flag]) -> list[Compile]:
    """With the options of their device link, in a form that a compile ignores."""
    options = [flag for flag in link if flag.name == FOR_NVLINK]
    if Flag(LTO) not in link and not any("lto_" in (flag.value or "") for flag in link if flag.name in _TARGETS):
        # The link then takes the machine code that the objects have beside their intermediate code.
        compiles = [replace(each, flags=tuple(flag for flag in each.flags if flag != Flag(LTO))) for each in compiles]
    elif any(Flag(LTO) in each.flags for each in compiles):
        options = [*read_flags([LINK_OPTIONS_FOLLOW]), *options, *_for_code_made_at_link(link)]
    return [replace(each, flags=(*each.flags, *options)) for each in compiles]


def _for_code_made_at_link(link: Sequence[Flag]) -> Iterator[Flag]:
    for name, value in link:
        if name == FOR_PTXAS:
            yield from (passing(FOR_NVLINK, f"{FOR_PTXAS}={word}") for word in passed_words(value or ""))
        elif (short := spellings(name)[0]) in _PASSED_TO_NVLINK:
            yield Flag(FOR_NVLINK, f"{short}={value}")


def _is_cuda(entry: NvccCommand) -> bool:
    if languages := re.findall(r"(?:^| )--?x[ =](\S+)", " ".join(entry.words)):
        return languages[-1] == "cu"
    return entry.file.suffix in (".cu", ".ptx")


def _without_files(flags: Sequence[Flag]) -> Iterator[Flag]:
    """Also without the host's options whose value is a word of its own."""
    remaining = iter(flags)
    for flag in remaining:
        if flag.value is None and flag.name in _DROPPED_FOR_HOST_WITH_VALUE:
            next(remaining, None)
        elif flag.name.startswith("-") or (flag.name and not _FILE.fullmatch(flag.name)):
            yield flag


def _kept(flags: Sequence[Flag]) -> Iterator[Flag]:
    for_host: list[str] = []
    for flag in flags:
        if flag.name == FOR_HOST:
            for_host += passed_words(flag.value or "")
        elif flag.name in (*_TARGETS, RELOCATABLE, "-dc", "--device-c"):
            continue
        elif flag.value is not None:
            if not _DROPPED_WITH_VALUE.fullmatch(spellings(flag.name)[0]):
                yield flag
        elif _NVCC_WARNINGS.fullmatch(flag.name):
            yield flag
        elif _DROPPED_FOR_HOST.fullmatch(flag.name):  # nvcc forwards what it does not know.
            for_host.append(flag.name)
        elif not _DROPPED.fullmatch(flag.name):
            yield flag
    # nvcc's -Werror holds for the host compiler too, so the exceptions from it must stay with it.
    warnings_fail = any(flag.name in spellings("-Werror") for flag in flags)
    remaining = iter(for_host)
    for word in remaining:
        if word in _DROPPED_FOR_HOST_WITH_VALUE:
            next(remaining, None)
        elif warnings_fail and _EXCUSES_WARNING.fullmatch(word):
            # gcc refuses -Wno-error=NAME for a warning that it does not know, and lets -Wno-NAME pass.
            yield passing(FOR_HOST, word.replace("-Wno-error=", "-Wno-"))
        elif not _DROPPED_FOR_HOST.fullmatch(word):
            yield passing(FOR_HOST, word)


def _relocated(flag: Flag, relocate: Relocate) -> Flag:
    return Flag(flag.name, str(relocate(Path(flag.value)))) if flag.value and flag.name in WITH_PATH else flag
