"""nvcc's flags as NVRTC takes them. NVRTC's own pass through, and it says itself which it does not know."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...common.versions import version_order
from ..sources.flags import (
    FOR_HOST,
    FOR_PTXAS,
    LTO,
    MACROS_FILE,
    PTXAS_FILES,
    WITH_FOLDER,
    Flag,
    passed_words,
    read_flags,
    search_order,
    spellings,
    tool_words,
)
from .protocol import Unsupported
from .toolkit import Toolkit

_LISTS = {
    "-D": "--define-macro",
    "-U": "--undefine-macro",
    **dict.fromkeys(WITH_FOLDER, "--include-path"),
    "-include": "--pre-include",
}
_LONG_NAMES = {
    "-lineinfo": "--generate-line-info",
    "-G": "--device-debug",
    "-w": "--disable-warnings",
    "-ewp": "--extensible-whole-program",
    "-default-device": "--device-as-default-execution-space",
    **{name: f"-{name}" for name in ("-use_fast_math", "-restrict", "-extra-device-vectorization", "-minimal")},
}
_OWN_OPTION = re.compile(
    r"--?(?:device-as-default-execution-space|default-device|minimal|device-(?:int|float)128|no-source-include"
    r"|builtin-(?:move-forward|initializer-list)|modify-stack-limit|no-cache|(?:create-|use-)?pch(?:-\w+)?"
    r"|instantiate-templates-in-pch|warning-as-error)(?:=.*)?"
)
# Each is matched against a flag's short name, less its dashes. None can change device code.
_OF_DIAGNOSTICS = (
    r"W.*|warning-as-error.*|pedantic.*|diag-\w+|brief-diag|(?:no-)?(?:display-error-number|err-no)|opt-info"
    r"|res-usage|resource-usage|src-in-ptx|source-in-ptx|v|verbose"
)
_OF_THE_HOST = (
    r"O(?:\d|s|g|fast)?|g(?:\d|gdb\d?)?|debug|pg|profile|pthread|pipe|shared|x|t\d*|L.*|l(?!ineinfo$|to)[\w+:.-]*|cudart"
    r"|cudadevrt|X(?:linker|nvlink|fatbin|archive)|forward-unknown-.*|allow-unsupported-compiler|compress-mode"
    r"|no-compress|concat|static-global-template-stub|device-entity-has-hidden-visibility|default-stream"
    r"|m(?!ax|in|odify).*|f(?!tz|mad|random-seed|device-s).*"
)
# NVRTC has no line between host and device code. Its precompiled headers only save time, and are written to disk.
_WITHOUT_EFFECT = (
    r"(?:expt-)?extended-lambda|expt-relaxed-constexpr|(?:create-|use-)?pch.*|instantiate-templates-in-pch.*"
)
_IGNORED = re.compile(f"{_OF_DIAGNOSTICS}|{_OF_THE_HOST}|{_WITHOUT_EFFECT}")
_OF_NVCC_ALONE = (LTO, MACROS_FILE, "-Xcicc", "-Xcudafe", "-Xnvvm")
# These reach device code through the language or the layout of types.
_HOST_FLAGS_THAT_MATTER = ("-std=", "-fshort-", "-fpack-struct", "-funsigned-char")
_FIRST_RELEASE_WITH = {
    "--std=c++20": (12, 0),
    "--dopt": (11, 7),
    "--Ofast-compile": (12, 9),
}


def nvrtc_flags(toolkit: Toolkit, flags: Sequence[str]) -> list[str]:
    """Raises Unsupported rather than leave out a flag that may change the code."""
    given = list(read_flags(flags))
    # NVRTC has one kind of include folder, and searches them in the order given.
    ordered = [*(flag for flag in given if flag.name not in WITH_FOLDER), *search_order(given)]
    options = [option for flag in ordered for option in _options(flag)]
    release = version_order(toolkit.release)
    for option in options:
        for name, first in _FIRST_RELEASE_WITH.items():
            if option.startswith(name) and release < first:
                raise Unsupported(f"NVRTC {toolkit.release} lacks {option}")
    listed = [option for option in options if option.partition("=")[0] in _LISTS.values()]
    # nvcc takes the last of a repeated option, where NVRTC may refuse it.
    single = {option.partition("=")[0]: option for option in options if option not in listed}
    single.setdefault("--std", f"--std={toolkit.default_std}")
    return [*single.values(), *listed, *_for_ptxas(given)]


def own_option(flags: Iterable[str]) -> str | None:
    """The first of the flags that NVRTC has and nvcc has not."""
    return next(filter(_OWN_OPTION.fullmatch, flags), None)


def _options(flag: Flag) -> Iterator[str]:
    name, value = flag
    if value is None and name.startswith("-U"):
        name, value = "-U", name.removeprefix("-U")
    short = spellings(name)[0]
    if name == FOR_HOST:
        for word in tool_words(value or ""):
            if word.startswith(_HOST_FLAGS_THAT_MATTER) or word in ("-D", "-U"):
                raise Unsupported(f"NVRTC has no host compiler to take {word}")
            if word.startswith(("-D", "-U")):
                yield f"{_LISTS[word[:2]]}={word[2:]}"
    elif name in _OF_NVCC_ALONE or name.startswith(_HOST_FLAGS_THAT_MATTER):
        raise Unsupported(f"NVRTC lacks {name}")
    elif short in _LISTS:
        # As nvcc does, split at commas that no backslash protects.
        for item in re.split(r"(?<!\\),", value or ""):
            yield f"{_LISTS[short]}={item}".replace("\\,", ",")
    elif name in (FOR_PTXAS, *PTXAS_FILES) or _is_ignored(short):
        return
    elif value is None:
        yield _LONG_NAMES.get(name, name)
    else:
        yield f"{spellings(name)[-1]}={value}"


def _is_ignored(name: str) -> bool:
    # The host's -f and -m options have one dash, and NVRTC has some of its own with two.
    return bool(_IGNORED.fullmatch(name.lstrip("-"))) and not re.match(r"--(?!forward|m64)[fm]", name)


def _for_ptxas(flags: Sequence[Flag]) -> Iterator[str]:
    """Before 11.5 only this form works: two words for each of ptxas's."""
    for name, value in flags:
        if name in PTXAS_FILES:
            yield from (FOR_PTXAS, f"{name.partition('=')[2]}={value}")
        elif name == FOR_PTXAS:
            for option in passed_words(value or ""):
                if option not in ("-v", "--verbose"):
                    # NVRTC takes --maxrregcount for its own wherever it stands, and loses count of the words.
                    yield from (FOR_PTXAS, option.replace("--maxrregcount", "-maxrregcount"))
