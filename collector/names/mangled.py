"""What can be made stable in a symbol without a demangler. Packs ship this file, so it runs on Python 3.8."""

import re

# __nv_static_28__270ca458_7_lang_cu_783bf47f__Z4statPi
_STATIC_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
# 39_GLOBAL__N__270ca458_7_lang_cu_783bf47f, 17CUB_200500_800_NS
_UNSTABLE_MANGLED = re.compile(r"([1-9]\d{0,2})(?=_GLOBAL__N|_INTERNAL|(?:CUB|THRUST|_V)_\d{6})")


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
    for match in _UNSTABLE_MANGLED.finditer(symbol):
        if match.start() >= position:
            kept.append(symbol[position : match.start()])
            if symbol.startswith("_GLOBAL__N", match.end()):
                kept.append("12_GLOBAL__N_1")
            position = match.end() + int(match[1])
    return "".join(kept) + symbol[position:]
