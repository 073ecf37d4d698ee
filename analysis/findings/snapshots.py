"""Takes a snapshot of a finding, and judges today's finding against an earlier snapshot, for triage and news."""

from collections.abc import Callable

from ...common.versions import version_order
from ...db.finding_record import Finding, RegressedArch, Side
from ...db.finding_snapshot import ArchSnapshot, FindingSnapshot, SnapshotSide
from ..rules.judge import BUILD_RULE, CONSTANTS_RULE, KERNEL_RULES, MAJOR, Context, Rule, Severity, Values

Contexts = Callable[[str], Context]
"""By arch."""


def snapshot_of(finding: Finding) -> FindingSnapshot:
    columns = _rule_of(finding).columns

    def kept(side: Side) -> SnapshotSide:
        return SnapshotSide(side.compiler, {name: side.figures[name] for name in columns})

    by_arch = {
        arch.arch: ArchSnapshot(arch.before and kept(arch.before), kept(arch.latest))
        for arch in finding.per_arch
        if arch.latest
    }
    bad_in = max((arch.last_bad.version for arch in finding.regressed), key=version_order)
    return FindingSnapshot(bad_in, finding.severity, by_arch)


def same_episode(snapshot: FindingSnapshot, finding: Finding) -> bool:
    """Whether it has been bad ever since a toolkit that was bad in the snapshot."""
    began = min(version_order(arch.after.version) for arch in finding.regressed)
    return began <= version_order(snapshot.bad_in)


def worse_than(snapshot: FindingSnapshot, finding: Finding, contexts: Contexts) -> str | None:
    """How it got worse, if by enough to be a major finding in itself."""
    rule = _rule_of(finding)
    for arch in finding.regressed:
        if arch.status == "open" and (how := _arch_worse(snapshot, arch, rule, contexts(arch.arch))):
            return f"on {arch.arch}, {how}"
    if Severity[finding.severity.upper()] > Severity[snapshot.severity.upper()]:
        return f"it was {snapshot.severity} and is now {finding.severity}"
    return None


def _arch_worse(snapshot: FindingSnapshot, now: RegressedArch, rule: Rule, context: Context) -> str | None:
    if now.latest is None:
        return None
    then = snapshot.by_arch.get(now.arch)
    if then and then.latest.compiler == now.latest.compiler and not _source_got_worse(then, now, rule, context):
        was, is_now = _values(then.latest, rule), _values(now.latest, rule)
        if rule.severity(was, is_now, context) < MAJOR:
            return None
        return rule.describe(was, is_now, context).sentence(f" by {now.latest.toolkit}")
    # With no like figures to go by, only a step in a toolkit newer than the snapshot counts.
    last_step = now.worsened_in or now.after.version
    return now.summary if version_order(last_step) > version_order(snapshot.bad_in) else None


def _source_got_worse(then: ArchSnapshot, now: RegressedArch, rule: Rule, context: Context) -> bool:
    """A good side that got worse as well shows an edit of the source, which is not the toolkit's doing."""
    if then.before is None or now.before is None or then.before.compiler != now.before.compiler:
        return False
    return rule.severity(_values(then.before, rule), _values(now.before, rule), context) >= MAJOR


def _values(side: Side | SnapshotSide, rule: Rule) -> Values:
    return tuple(side.figures.get(column) for column in rule.columns)


def _rule_of(finding: Finding) -> Rule:
    rules = KERNEL_RULES if finding.history else (BUILD_RULE, CONSTANTS_RULE)
    return next(rule for rule in rules if rule.kind == finding.kind)
