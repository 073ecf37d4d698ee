"""nvcc's flags as NVRTC takes them."""

from collections.abc import Iterator, Sequence

from ...common.versions import version_order
from .protocol import Unsupported
from .toolkit import Toolkit


def _by_spelling(*options: str) -> dict[str, str]:
    """From `-short --long` to each spelling's long name."""
    return {spelling: option.split()[-1] for option in options for spelling in option.split()}


_WITH_VALUE = _by_spelling(
    "-D --define-macro",
    "-U --undefine-macro",
    "-I -isystem --system-include --include-path",
    "-include --pre-include",
    "-std --std",
    "-maxrregcount --maxrregcount",
    "-ftz --ftz",
    "-prec-div --prec-div",
    "-prec-sqrt --prec-sqrt",
    "-fmad --fmad",
    "-rdc --relocatable-device-code",
    "-dopt --dopt",
    "-Xptxas --ptxas-options",
    "-Xcompiler --compiler-options",
    "-Ofc --Ofast-compile",
)
_SWITCHES = _by_spelling(
    "-use_fast_math --use_fast_math",
    "-lineinfo --generate-line-info",
    "-G --device-debug",
    "-w --disable-warnings",
    "-restrict --restrict",
    "-extra-device-vectorization --extra-device-vectorization",
    "-ewp --extensible-whole-program",
)
# These concern the host, the diagnostics, or the line between host and device code, which NVRTC does not have.
_IGNORED_WITH_VALUE = _by_spelling(
    "-O --optimize",
    "-L --library-path",
    "-l --library",
    "-t --threads",
    "-m --machine",
    "-x --x",
    "-Xlinker --linker-options",
    "-Xnvlink --nvlink-options",
    "-Xfatbin --fatbin-options",
    "-cudart --cudart",
    "-Werror --Werror",
    "-diag-suppress --diag-suppress",
    "-diag-warn --diag-warn",
    "-default-stream --default-stream",
)
_IGNORED_SWITCHES = _by_spelling(
    "-g --debug",
    "-pg --profile",
    "-res-usage --resource-usage",
    "-src-in-ptx --source-in-ptx",
    "-extended-lambda --extended-lambda",
    "-expt-extended-lambda --expt-extended-lambda",
    "-expt-relaxed-constexpr --expt-relaxed-constexpr",
    "-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets",
    "-Wno-deprecated-declarations --Wno-deprecated-declarations",
    "-Wreorder --Wreorder",
    "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler",
    "-allow-unsupported-compiler --allow-unsupported-compiler",
)
_LISTS = ("--define-macro", "--undefine-macro", "--include-path", "--pre-include")
_FIRST_RELEASE_WITH = {
    "--std=c++20": (12, 0),
    "--dopt": (11, 7),
    "--Ofast-compile": (12, 9),
}
# Host flags that reach device code, through the preprocessor or the layout of types.
_HOST_FLAGS_THAT_MATTER = ("-D", "-U", "-I", "-include", "-std", "-fshort-", "-fpack-struct", "-funsigned-char")


def nvrtc_flags(toolkit: Toolkit, flags: Sequence[str]) -> list[str]:
    """Raises Unsupported rather than leave out a flag that may change the code."""
    translated = list(_translate(flags))
    for_ptxas = [word for option in translated if isinstance(option, tuple) for word in option]
    options = [option for option in translated if isinstance(option, str)]
    release = version_order(toolkit.release)
    for option in options:
        for name, first in _FIRST_RELEASE_WITH.items():
            if option.startswith(name) and release < first:
                raise Unsupported(f"NVRTC {toolkit.release} lacks {option}")
    # nvcc takes the last of a repeated option, where NVRTC may refuse it.
    single = {option.partition("=")[0]: option for option in options if _is_single(option)}
    single.setdefault("--std", f"--std={toolkit.default_std}")
    return [*single.values(), *(option for option in options if not _is_single(option)), *for_ptxas]


def _is_single(option: str) -> bool:
    name = option.partition("=")[0]
    return (name in _WITH_VALUE.values() or name in _SWITCHES.values()) and name not in _LISTS


def _translate(flags: Sequence[str]) -> Iterator[str | tuple[str, str]]:
    words = iter(flags)
    for word in words:
        if word in _SWITCHES:
            yield _SWITCHES[word]
        elif word not in _IGNORED_SWITCHES:
            name, value = _name_and_value(word, words)
            if name in _WITH_VALUE:
                yield from _with_value(_WITH_VALUE[name], value)


def _name_and_value(word: str, rest: Iterator[str]) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if name in _WITH_VALUE or name in _IGNORED_WITH_VALUE:
        return name, value if equals else next(rest, "")
    # -DN=4 and -O3, but not -maxntid=64 or -lto
    if word[:2] in ("-D", "-U", "-I", "-L") or (word[:2] in ("-O", "-m", "-t") and word[2:].isdigit()):
        return word[:2], word[2:]
    if word.startswith("-l") and word.replace("_", "")[1:].isalnum() and not word.startswith("-lto"):
        return "-l", word[2:]
    raise Unsupported(f"NVRTC lacks {word}")


def _with_value(name: str, value: str) -> Iterator[str | tuple[str, str]]:
    if name == "--ptxas-options":
        # Before 11.5 only this form works: two words for each of ptxas's.
        for option in value.replace(",", " ").split():
            if option not in ("-v", "--verbose"):
                # NVRTC takes --maxrregcount for its own wherever it stands, and loses count of the words.
                yield "-Xptxas", option.replace("--maxrregcount", "-maxrregcount")
    elif name == "--compiler-options":
        for option in value.replace(",", " ").split():
            if option.startswith(_HOST_FLAGS_THAT_MATTER):
                raise Unsupported(f"NVRTC has no host compiler to take {option}")
    elif name in _LISTS:
        # As nvcc does, split at commas that no backslash protects.
        for item in value.replace("\\,", "\0").split(","):
            yield f"{name}={item}".replace("\0", ",")
    else:
        yield f"{name}={value}"
