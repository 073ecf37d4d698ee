"""What a C++ standard needs of the host compiler, and which standard a build really got."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...db.recipe import Unit
from ..sources.flags import STD, last_value, read_flags
from .toolkit import Toolkit

GCC_FOR_CXX23 = 14
"""With an older one, nvcc only warns, and compiles its default standard."""
GCC_FOR_CXX20_LIBRARY = 13

# nvcc warning : The -std=c++23 flag is not supported with the configured host compiler. Flag will be ignored.
_IGNORED = re.compile(r"^nvcc warning +: The -std=\S+ flag is not supported with the configured host", re.MULTILINE)


class LibraryFeature(NamedTuple):
    name: str
    since_gcc: int
    error: re.Pattern[str]
    """What a compile says where it is missing."""


_LATE_IN_CXX20 = (
    LibraryFeature("<format>", 13, re.compile(r"fatal error: format: No such file")),
    LibraryFeature(
        "time zones and clocks",
        13,
        re.compile(r'namespace "std::chrono" has no member "(?:\w*zone\w*|\w*tzdb\w*|(?:utc|tai|gps)_\w+|clock_cast)"'),
    ),
    LibraryFeature(
        "constexpr containers",
        12,
        re.compile(r'type "(?:const )?std::(?:__cxx11::)?(?:vector<|\w*string\b).*" .*not a literal type'),
    ),
)


def standard_asked(flags: Sequence[str]) -> str | None:
    return last_value(list(read_flags(flags)), STD)


def newest_flags(units: Sequence[Unit]) -> Sequence[str]:
    """Those of the unit that asks for the newest standard. Units that are linked share one host compiler."""
    return max((unit.flags for unit in units), key=lambda flags: standard_asked(flags) or "")


def standard_used(toolkit: Toolkit, flags: Sequence[str], log: str) -> str:
    return toolkit.default_std if _IGNORED.search(log) else standard_asked(flags) or toolkit.default_std


def lacking_feature(toolkit: Toolkit, flags: Sequence[str], errors: str) -> LibraryFeature | None:
    """The part of C++20's library that a compile failed for, if the toolkit's gcc is too old to have it."""
    gcc = re.match(r"gcc (\d+)", toolkit.host_compiler_used or "")
    lacking = [each for each in _LATE_IN_CXX20 if gcc and int(gcc[1]) < each.since_gcc and each.error.search(errors)]
    return lacking[0] if lacking and standard_asked(flags) in ("c++20", "c++23") else None
