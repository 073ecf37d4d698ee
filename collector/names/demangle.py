"""From a symbol to C++ text that is the same under every toolkit, arch and checkout path."""

import re
from functools import cache

import pycxxfilt

MAX_SYMBOL_LENGTH = 50_000
"""The demangler recurses, once per character at worst, on the native stack."""
MAX_TEXT_LENGTH = 1_000_000

ANONYMOUS = "{anonymous}"

_PROBE_BUDGET = 64 * MAX_TEXT_LENGTH

# 2ns, L4stat, B5cxx11
_NAME_PART = re.compile(r"([LB]?)(\d{1,5})")
# T_, T0_
_TEMPLATE_PARAMETER = re.compile(r"T(\d{0,3})_")
# S1_, S1A_
_BACK_REFERENCE = re.compile(r"S(?:[0-9A-Z]|\d[0-9A-Z]{1,2})_")
# run(int*)::Op, S::go() const::Op
_LOCAL_CLASS = re.compile(r"(?:\)|const|volatile|&)::\w")
# _0, __10_
_DISCRIMINATOR = re.compile(r"__(\d{1,4})_|_(\d)")
# 'lambda'(int), 'lambda0'(int), 'unnamed1'
_NUMBERED = re.compile(r"'(lambda|unnamed)(\d{0,9})'")
# _INTERNAL_270ca458_7_lang_cu_783bf47f::
_INTERNAL = r"(?<![\w$])_INTERNAL_?(?:[0-9a-f]{8}|_?\d+_)[\w$]*::"
# cub::CUB_200500_800_NS::, thrust::THRUST_300001_SM_800_NS::, cub::_V_300200_SM_900::
_CCCL_VERSION = r"(?<=::)(?:CUB|THRUST|_V)_\d{6}\w*::"
# cuda::std::__4::, cuda::execution::__4::, cuda::__version_bump_ver4_::, std::__cxx11::
_STD_VERSION = r"(?<=::)(?:__\d+|__cxx11|__version_bump_ver\d+_?)::"
# name[abi:cxx11], name[abi:ne180100]
_LIBRARY_TAG = r"\[abi:(?:cxx11|[a-z]{1,3}\d{5,6})\]"
_UNSTABLE = re.compile("|".join([_INTERNAL, _CCCL_VERSION, _STD_VERSION, _LIBRARY_TAG]))
_MAY_BE_UNSTABLE = re.compile(r"_(?:INTERNAL|\d|_)|\[abi:")
"""Far quicker, as it begins with no look behind."""


def leading_name(symbol: str) -> tuple[list[str], int]:
    """The parts of a free function's qualified name, read straight from its symbol, and where they end."""
    parts, position = [], 0
    if symbol.startswith("_Z"):
        nested = symbol.startswith("_ZN")
        position = 3 if nested else 2
        while (match := _NAME_PART.match(symbol, position)) and (nested or not parts or match[1] == "B"):
            position = match.end() + int(match[2])
            if match[1] != "B":
                parts.append(symbol[match.end() : position])
    return parts, position


def demangle_kernel(symbol: str) -> str | None:
    """As `demangle`, but parameters read as they were declared: `k<int>(T1*)` and `k<int>(int*)` are two kernels."""
    parts, end = leading_name(symbol)
    if not parts or symbol[end : end + 1] != "I":
        return demangle(symbol)
    # Placeholders go in front of the template arguments, so that T_, T0_... resolve to them. Unlike types,
    # these expressions get no number for back references, so the rest of the symbol keeps its meaning.
    count = max((int(index or -1) + 2 for index in _TEMPLATE_PARAMETER.findall(symbol)), default=0)
    mangled, demangled = _placeholders(count)
    text = demangle(symbol[: end + 1] + mangled + symbol[end + 1 :])
    if not text:
        return None
    before, found, after = text.partition(f"<{demangled}")
    return f"{before}<{after.removeprefix(', ')}" if found else text


@cache
def _placeholders(count: int) -> tuple[str, str]:
    names = [f"T{number}" for number in range(1, count + 1)]
    return "".join(f"L_Z{len(name)}{name}E" for name in names), ", ".join(names)


def demangle(symbol: str) -> str | None:
    """None for a name that is not mangled, is cut off, or is beyond the limits."""
    if not symbol.startswith("_Z") or len(symbol) > MAX_SYMBOL_LENGTH or _expands_too_far(symbol):
        return None
    text = _raw(symbol)
    if text is None or len(text) > MAX_TEXT_LENGTH:
        return None
    if _LOCAL_CLASS.search(text.replace("(anonymous namespace)", ANONYMOUS)):
        text = _with_local_classes_numbered(symbol, text)
    if _MAY_BE_UNSTABLE.search(text):
        text = _UNSTABLE.sub("", text)
    text = text.replace("(anonymous namespace)", ANONYMOUS)
    if "'" not in text:
        return text
    return _NUMBERED.sub(lambda match: match[1] + (f"#{int(match[2]) + 2}" if match[2] else "#1"), text)


def _raw(symbol: str) -> str | None:
    try:
        return pycxxfilt.itanium_demangle(symbol)
    except ValueError:
        return None


def _expands_too_far(symbol: str) -> bool:
    """Each back reference can double the text, so `Add<E, E>` nested 40 deep would exhaust memory.

    The references are let in a few at a time, never more than the budget could bear if every one doubled it.
    """
    if symbol.count("S") < (_PROBE_BUDGET // len(symbol)).bit_length():
        return False
    starts = [match.start() for match in _BACK_REFERENCE.finditer(symbol)]
    harmless = _BACK_REFERENCE.sub(lambda match: "S" + "0" * (len(match[0]) - 2) + "_", symbol)
    admitted, length = 0, len(symbol)
    while (admitted := admitted + (_PROBE_BUDGET // length).bit_length()) < len(starts):
        cut = starts[admitted]
        length = max(length, len(_raw(symbol[:cut] + harmless[cut:]) or ""))
        if length > MAX_TEXT_LENGTH:
            return True
    return False


def _with_local_classes_numbered(symbol: str, text: str) -> str:
    """The demangler drops the number that tells two local classes of one name apart. An ABI tag carries it through."""
    for match in reversed(list(_DISCRIMINATOR.finditer(symbol))):
        before, after = symbol[: match.start()], symbol[match.end() :]
        if _raw(before + after) != text:
            continue
        number = f"#{int(match[1] or match[2]) + 2}"
        tag = f"B{len(number)}{number}"
        for tagged in (before + tag + after, before[:-1] + tag + "E" + after):
            if retagged := _raw(tagged):
                symbol, text = tagged, retagged
                break
    return re.sub(r"\[abi:(#\d+)\]", r"\1", text)
