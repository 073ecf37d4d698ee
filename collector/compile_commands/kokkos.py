"""Kokkos' nvcc_wrapper takes a host compiler's command, and makes one of nvcc from it."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ..sources.flags import FOR_HOST, STD, takes_value

WRAPPER = "nvcc_wrapper"
DEPENDS_ON_KOKKOS = "-DKOKKOS_DEPENDENCE"

_CXX_SUFFIXES = (".cpp", ".cxx", ".cc", ".C", ".c++", ".cu")
_ONLY_NVCC_TAKES = re.compile(r"-arch=sm_.*|-gencode.*|--?(?:expt-)?extended-lambda")
_LEFT_OUT = re.compile(r"--(?:show|nvcc-wrapper-show|replace-pragma-ident|remove-duplicate-link-files)|-ansi|-A|-\+")
# -std=gnu++17    --c++17
_STANDARD = re.compile(r"--?std=(?:gnu|c)\+\+(\w+)|--c\+\+(\d+)")
_DRAFT_STANDARDS = ("1y", "1z", "2a")
_NVCC_WARNING_KINDS = re.compile(
    r"all-warnings|cross-execution-space-call|reorder|default-stream-launch|missing-launch-bounds"
    r"|ext-lambda-captures-this|deprecated-declarations"
)
_OF_THE_HOST = re.compile(
    r"-f(?!tz|mad).*|-m(?!axrregcount).*|-W(?!ext-lambda|no-deprecated-gpu).*|-pthread|--param=.*"
)
_OF_THE_HOST_WITH_VALUE = ("-imacros", "-iquote", "-idirafter", "--param", "-Xassembler", "-Xpreprocessor")


def is_redirected(words: Sequence[str]) -> bool:
    """Whether kokkos_launch_compiler sends this command of the host compiler to the wrapper. CMake lists neither."""
    return DEPENDS_ON_KOKKOS in words and any(_ONLY_NVCC_TAKES.fullmatch(word) for word in words)


def unwrapped(words: Sequence[str]) -> list[str]:
    """The arguments that nvcc gets."""
    if "--host-only" in words:
        return ["-x", "c++"]
    language = ["-x", "cu"] if any(word.endswith(_CXX_SUFFIXES) for word in words) else []
    translated = list(_translated(words))
    for prefix in ("-O", f"{STD}="):  # nvcc takes one of each.
        last = [word for word in translated if word.startswith(prefix)][-1:]
        translated = [word for word in translated if not word.startswith(prefix)] + last
    return ["-forward-unknown-to-host-compiler", *translated, *language]


def _translated(words: Sequence[str]) -> Iterator[str]:
    remaining = list(reversed(words))
    while remaining:
        word = remaining.pop()
        if word == "-Werror" and remaining and _NVCC_WARNING_KINDS.match(remaining[-1]):
            word += f"={remaining.pop()}"
        if word.startswith("-Werror="):
            kinds = word.removeprefix("-Werror=").split(",")
            yield from (f"-Werror={kind}" for kind in kinds if _NVCC_WARNING_KINDS.fullmatch(kind))
        elif standard := _STANDARD.fullmatch(word):
            year = standard[1] or standard[2]
            if year != "98":
                yield f"{STD}=c++{'17' if year in _DRAFT_STANDARDS else year}"
        elif word == "-O":
            yield "-O2"
        elif word.startswith("-D") and word != "-D":
            yield re.sub(r"\\?,", r"\\,", word)
        elif word in _OF_THE_HOST_WITH_VALUE and remaining:
            yield f"{FOR_HOST}={word},{shlex.quote(remaining.pop())}"
        elif _OF_THE_HOST.fullmatch(word):
            yield f"{FOR_HOST}=" + word.replace(",", "\\,")
        elif takes_value(word) and remaining:
            yield f"{word}={remaining.pop()}"
        elif not _LEFT_OUT.fullmatch(word):
            yield word
