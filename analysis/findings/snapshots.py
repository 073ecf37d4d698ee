"""Takes a snapshot of a finding, and judges today's finding against an earlier snapshot, for triage and news."""

from ...common.versions import version_order
from ...db.finding_record import Finding, RegressedArch, Side
from ...db.finding_snapshot import ArchSnapshot, FindingSnapshot, SnapshotSide
from ...db.metrics import pick
from ..rules import MAJOR, REPLAYED_KINDS, Context, Severity, Step, judge_step, rule_of
from .contexts import Contexts


def snapshot_of(finding: Finding) -> FindingSnapshot:
    _, rule = rule_of(finding.kind, of_kernel=bool(finding.history))

    def kept(side: Side) -> SnapshotSide:
        return SnapshotSide(side.compiler, {name: value for name, value in side.figures.items() if name in rule.reads})

    by_arch = {
        arch.arch: ArchSnapshot(arch.before and kept(arch.before), kept(arch.latest))
        for arch in finding.per_arch
        if arch.latest and finding.is_serious
    }
    bad_in = max((arch.last_bad.version for arch in finding.regressed), key=version_order)
    return FindingSnapshot(bad_in, finding.severity, by_arch)


def same_episode(snapshot: FindingSnapshot, finding: Finding) -> bool:
    """Whether it has been bad ever since a toolkit that was bad in the snapshot."""
    began = min(version_order(arch.after.version) for arch in finding.regressed)
    return began <= version_order(snapshot.bad_in)


def worse_than(snapshot: FindingSnapshot, finding: Finding, contexts: Contexts) -> str | None:
    """How it got worse, if by enough to be a major finding in itself."""
    for arch in finding.regressed:
        context = contexts.of(finding.case_id, finding.history, arch.arch)
        if arch.status == "open" and (how := _arch_worse(snapshot, finding, arch, context)):
            return f"on {arch.arch}, {how}"
    if Severity[finding.severity.upper()] > Severity[snapshot.severity.upper()]:
        return f"it was {snapshot.severity} and is now {finding.severity}"
    return None


def _arch_worse(snapshot: FindingSnapshot, finding: Finding, now: RegressedArch, context: Context) -> str | None:
    if now.latest is None or not finding.is_serious:
        return None
    # The times of two replays are not like figures: the program may have had other data.
    then = None if finding.kind in REPLAYED_KINDS else snapshot.by_arch.get(now.arch)
    if then and then.latest.compiler == now.latest.compiler and not _source_got_worse(finding, then, now, context):
        step = _step(finding, then.latest, now.latest, context)
        if step.loss(finding.kind) >= MAJOR and (change := step.change(finding.kind)):
            return change.sentence(f" by {now.latest.toolkit}")
        return None
    # With no like figures to go by, only a step in a toolkit newer than the snapshot counts.
    last_step = now.worsened_in or now.after.version
    return now.summary if version_order(last_step) > version_order(snapshot.bad_in) else None


def _source_got_worse(finding: Finding, then: ArchSnapshot, now: RegressedArch, context: Context) -> bool:
    """A good side that got worse as well shows an edit of the source, which is not the toolkit's doing."""
    if then.before is None or now.before is None or then.before.compiler != now.before.compiler:
        return False
    return _step(finding, then.before, now.before, context).loss(finding.kind) >= MAJOR


def _step(finding: Finding, then: SnapshotSide, now: Side, context: Context) -> Step:
    record, _ = rule_of(finding.kind, of_kernel=bool(finding.history))
    return judge_step(pick(record, then.figures), pick(record, now.figures), context)
