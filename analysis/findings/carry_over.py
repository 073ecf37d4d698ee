"""Joins the findings of a variant's revisions. An earlier revision's word stands until a later one has answered it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...common.arch import arch_order
from ...common.versions import version_order
from ...db.finding_record import Finding, RegressedArch
from ..rules import Severity
from .answers import LaterAnswers
from .detect import JudgedRevision


class Known(NamedTuple):
    findings: list[Finding]
    bearing: list[int]
    """The revisions without which the findings would be others. The rest need never be judged again."""


def carry_over(revisions: Sequence[JudgedRevision], answers: LaterAnswers) -> Known:
    """`revisions` begin with the latest, which is the current one unless the case was removed."""
    if not revisions or not revisions[0].is_current:
        earliest_first = (finding for revision in reversed(revisions) for finding in revision.findings.values())
        return Known(list({finding.id: _superseded(finding) for finding in earliest_first}.values()), [])
    found, bearing = dict(revisions[0].findings), {revisions[0].id}
    for index, revision in enumerate(revisions[1:], 1):
        answering, stands = set[int](), False
        for finding in revision.findings.values():
            unanswered = []
            for arch in finding.regressed:
                if later := answers.first(revisions[:index], revision, finding, arch):
                    answering.add(later.id)
                else:
                    unanswered.append(arch)
            stands = stands or bool(unanswered)
            found[finding.id] = _joined(found.get(finding.id), finding, unanswered)
        if stands:
            bearing |= {revision.id, *answering}
    return Known(list(found.values()), sorted(bearing))


def _joined(later: Finding | None, earlier: Finding, unanswered: Sequence[RegressedArch]) -> Finding:
    """`unanswered` are the archs of `earlier` on which no later revision has the last word."""
    still_open = [arch for arch in unanswered if arch.status == "open"]
    stands = bool(still_open if _open_archs(earlier) else unanswered)
    kept = _as_earlier(earlier, still_open) if stands else _superseded(earlier)
    if later is None:
        return kept
    if later.status == "superseded" or not later.is_serious:
        return kept if stands else later
    if later.status != "open":
        return kept if still_open else later
    fixed = {arch.arch for arch in unanswered if _ended_unseen(arch, later)}
    if fixed and _open_archs(later) <= fixed:
        return kept
    if any(_severity(arch.severity) > _severity(later.severity) for arch in still_open):
        return kept
    return _with_archs(later, still_open)


def _ended_unseen(earlier: RegressedArch, later: Finding) -> bool:
    """Whether it ended in a toolkit that is newer than any which shows it in the later revision."""
    now = later.on(earlier.arch)
    if earlier.fixed is None or not isinstance(now, RegressedArch):
        return False
    return version_order(now.last_bad.version) < version_order(earlier.fixed.version)


def _with_archs(later: Finding, still_open: Sequence[RegressedArch]) -> Finding:
    """Adds what only an earlier revision has shown: other archs, and a beginning in a toolkit between two."""
    per_arch, notes = {arch.arch: arch for arch in later.per_arch}, list(later.notes)
    for arch in still_open:
        now = per_arch.get(arch.arch)
        if not isinstance(now, RegressedArch):
            per_arch[arch.arch] = arch
            notes.append(f"on {arch.arch} it was measured on an earlier revision of the source")
        elif arch.arch == later.arch and version_order(arch.after.version) < version_order(now.after.version):
            notes.append(f"in an earlier revision of the source it began in {arch.first_bad}")
    in_order = [per_arch[arch] for arch in sorted(per_arch, key=arch_order)]
    archs = [arch.arch for arch in in_order if isinstance(arch, RegressedArch)]
    return replace(later, per_arch=in_order, archs=archs, notes=list(dict.fromkeys(notes)))


def _as_earlier(finding: Finding, still_open: Sequence[RegressedArch]) -> Finding:
    notes = list(finding.notes)
    if _open_archs(finding) - (waiting := {arch.arch for arch in still_open}):
        notes.append(f"the present source is still to be built on {', '.join(sorted(waiting, key=arch_order))}")
    return replace(finding, current=False, notes=notes)


def _superseded(finding: Finding) -> Finding:
    return replace(finding, status="superseded", state="superseded", rank=-1, current=False)


def _open_archs(finding: Finding) -> set[str]:
    return {arch.arch for arch in finding.regressed if arch.status == "open"}


def _severity(name: str) -> Severity:
    return Severity[name.upper()]
