"""What can be made stable in a symbol without a demangler. Packs ship this file, so it runs on Python 3.8."""

import re

# __nv_static_28__270ca458_7_lang_cu_783bf47f__Z4statPi
_STATIC_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
# 39_GLOBAL__N__270ca458_7_lang_cu_783bf47f, 17CUB_200500_800_NS
_UNSTABLE_MANGLED = re.compile(r"[1-9]\d{0,2}(?=_GLOBAL__N|_INTERNAL|(?:CUB|THRUST|_V)_\d{6})")
# The 6 of 6detail
_LENGTH = re.compile(r"(?=([1-9]\d{0,2})[A-Za-z_])")


def without_static_prefix(symbol: str) -> str:
    """Under -rdc, a kernel or variable with internal linkage gets its module's id in front."""
    if match := _STATIC_PREFIX.match(symbol):
        end = match.end() + int(match[1])
        if symbol[end : end + 1] == "_" and symbol[end + 1 :]:
            return symbol[end + 1 :]
    return symbol


def stable_symbol(symbol: str) -> str:
    """The same symbol, less the namespaces that hold a path, version or arch."""
    kept, position = [], 0
    while digits := _UNSTABLE_MANGLED.search(symbol, position):
        start = _start_of_length(digits, position)
        kept.append(symbol[position:start])
        if symbol.startswith("_GLOBAL__N", digits.end()):
            kept.append("12_GLOBAL__N_1")
        position = digits.end() + int(symbol[start : digits.end()])
    return "".join(kept) + symbol[position:]


def _start_of_length(digits: "re.Match[str]", position: int) -> int:
    """A name that ends in a digit runs into the next one's length: 3ns248_GLOBAL__N is 3ns2 and then 48."""
    two_digits = digits.end() - 2
    if digits.start() < two_digits:
        for earlier in _LENGTH.finditer(digits.string, position, digits.start()):
            if earlier.end(1) + int(earlier[1]) == two_digits:
                return two_digits
    return digits.start()
