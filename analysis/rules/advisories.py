"""ptxas's performance advisories."""

from ...db.metrics import KernelFigures
from .context import Context
from .verdicts import MAJOR, NONE, Change, Severity


def new_advisories(before: KernelFigures, after: KernelFigures) -> list[str]:
    if before.advisory_codes is None or after.advisory_codes is None:
        return []
    return sorted(set(after.advisory_codes.splitlines()) - set(before.advisory_codes.splitlines()))


def advisory_severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    return MAJOR if new_advisories(before, after) else NONE


def describe_advisories(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    if added := new_advisories(before, after):
        return Change(f"new ptxas advisory {', '.join(added)}", size=0.5)
    return Change(f"no more ptxas advisory {', '.join(new_advisories(after, before))}")
