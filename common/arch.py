"""GPU architecture names: `sm_80`, `sm_90a`, `sm_100f`."""

import re
from functools import cache

from .errors import InputError

MAX_BLOCK_SIZE = 1024
MAX_REGISTERS = 255
MAX_BARRIERS = 16

RESERVED_SMEM = 1024
"""The bytes of shared memory that the driver adds to every block, from sm_80 on."""

# sm_80, SM80, sm-80, compute_80, 80, 8.0, 9.0a, sm_100f
_SPELLING = re.compile(r"(?:(?:sm|compute|cc)[_ -]?)?([1-9]\d?)\.?(\d)([af]?)", re.ASCII)


def parse_arch(text: str) -> str:
    """The one name for any spelling of an arch. Whether a toolkit builds it is not checked here."""
    match = _SPELLING.fullmatch(text.strip().lower())
    if match is None:
        raise InputError(f"{text!r} is not an arch. Write it as sm_80, 80 or 8.0, with any suffix as in sm_90a.")
    return "sm_" + "".join(match.groups())


def arch_number(arch: str) -> int:
    """90 for both `sm_90` and `sm_90a`."""
    return int(arch.removeprefix("sm_").rstrip("af"))


@cache
def arch_order(arch: str) -> tuple[int, str]:
    return arch_number(arch), arch
