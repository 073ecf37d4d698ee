"""How much an import reads before it refuses. docs/import.md states these for users."""

from ...common.errors import InputError

MOST_BYTES = 4 * 10**9
"""Of one log, or one unpacked member of an archive."""
MOST_UNPACKED_BYTES = 32 * 10**9
"""Of all that one file unpacks to, its cubins included."""
MOST_CUBIN_BYTES = 10**9
MOST_GROWTH = 500
GROWTH_COUNTS_FROM_BYTES = 256 * 10**6
MOST_NESTING = 3
MOST_MEMBERS = 100_000
MOST_RECORDS = 1_000_000
MOST_DIAGNOSTICS = 1_000
"""Of each level, for a build. Further ones are counted."""


def too_much(name: str, what: str) -> InputError:
    return InputError(f"{name} is beyond the limits of an import: {what}. Nothing was imported.")


def gigabytes(size: int) -> str:
    return f"{size / 10**9:g} GB"


class Allowance:
    """What one file that the user named may still unpack to."""

    def __init__(self) -> None:
        self._bytes = self._members = 0

    def member(self, name: str) -> None:
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise too_much(name, f"more than {MOST_MEMBERS:,} files in one archive")

    def spend(self, name: str, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_UNPACKED_BYTES:
            raise too_much(name, f"more than {gigabytes(MOST_UNPACKED_BYTES)} unpacked in all")


def check_size(name: str, size: int, packed: int | None = None) -> None:
    if size > MOST_BYTES:
        raise too_much(name, f"more than {gigabytes(MOST_BYTES)} unpacked")
    if packed is not None and size > max(GROWTH_COUNTS_FROM_BYTES, packed * MOST_GROWTH):
        raise too_much(name, f"it unpacks to more than {MOST_GROWTH} times its size")
