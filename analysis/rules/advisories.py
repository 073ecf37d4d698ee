"""ptxas's performance advisories, judged by what they mean."""

from ...db.advisories import INJECTED, SERIALISED, meanings_in
from ...db.metrics import KernelFigures
from .context import Context
from .verdicts import MAJOR, MINOR, NONE, Change, Severity


def new_advisories(before: KernelFigures, after: KernelFigures) -> list[str]:
    old, new = meanings_in(before.advisory_codes), meanings_in(after.advisory_codes)
    if old is None or new is None:
        return []
    if SERIALISED in old | new:
        # A serialised pipeline waits after every instruction, so one wait more or less is no news beside it.
        new -= {INJECTED}
    return sorted(new - old)


def advisory_severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    """Older releases do not say that they inject a wait, so that message alone may be all that is new."""
    return max((MINOR if meaning == INJECTED else MAJOR for meaning in new_advisories(before, after)), default=NONE)


def describe_advisories(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    added, gone = new_advisories(before, after), new_advisories(after, before)
    parts = [
        f"{label} ({'; '.join(meanings)})"
        for label, meanings in (("new ptxas advisory", added), ("no more ptxas advisory", gone))
        if meanings
    ]
    return Change(", ".join(parts) or "the same advisories", size=0.5 if added else 0)
