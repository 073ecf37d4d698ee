"""The verdict on a move: is it safe? `compare`, `check --against-toolkit` and the dashboard all get it here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from ...common.arch import arch_order
from ...common.text import counted, listed
from ...db.labels import label_case, label_subject
from ..findings.causes import Cause, FailedBuild, failed_build, group_by_cause
from ..findings.wording import measured_text
from ..rules import CRITICAL, MAJOR, OUTPUT, RUN_TIME
from . import queries
from .comparison import Answer, Comparison
from .matching import by_reason
from .move import Move
from .open_launches import open_launches
from .rows import KernelRow, leading_kernels
from .timed import ReplayedPair, replayed_pairs

Outcome = Literal["blocked", "worse", "incomplete", "clear"]

_MOST_LOSSES = 20


class Loss(NamedTuple):
    subject: str
    archs: Sequence[str]
    severity: str
    change: str
    """On the first of its archs."""
    finding: str | None = None


class Losses(NamedTuple):
    """A kernel counts once, on however many archs it is."""

    total: int = 0
    worst: Sequence[Loss] = ()


class HostCheck(NamedTuple):
    """What a check of the host code's syntax under both toolkits found."""

    files: int
    """Those that compile under the first toolkit, and were tried under the second."""
    broken: Sequence[FailedBuild] = ()
    """Those of them that fail there."""
    unchecked: Sequence[str] = ()
    """Why others were not checked."""


class Timed(NamedTuple):
    """What replays measured on both sides. Any slowdown or other output makes a move `worse`."""

    kernels: int = 0
    slowdowns: Sequence[Loss] = ()
    other_outputs: Sequence[Loss] = ()
    cards: Sequence[str] = ()
    in_doubt: Sequence[str] = ()
    """The kernels whose times seemed to differ, which a second batch did not confirm."""


class Coverage(NamedTuple):
    """A kernel counts once on each arch."""

    compared: int
    only_before: int
    only_after: int
    otherwise_left_out: int
    """Those of the first side's builds that have no counterpart, and those with figures from unlike tools."""
    archs: Sequence[str]
    pruned: int = 0
    """Those of `only_before` that are CUB's or Thrust's own. A newer library builds fewer that it would not launch."""

    @property
    def not_compared(self) -> int:
        return self.only_before + self.only_after + self.otherwise_left_out

    @property
    def is_most(self) -> bool:
        """Whether at least half of each side's kernels were compared, but for those that a library pruned."""
        return self.compared >= max(self.only_before - self.pruned, self.only_after) + self.otherwise_left_out


@dataclass(frozen=True)
class UpgradeVerdict:
    move: Move
    breaks: Sequence[Cause]
    dropped_archs: Sequence[str]
    cannot_launch: Losses
    losses: Losses
    gaps: Sequence[str]
    """What keeps it from being `clear` though nothing is known to be wrong."""
    never_built: Sequence[Cause]
    """Why builds that were not compared failed."""
    left_out: Sequence[str]
    """The other builds that were not compared."""
    open_launches: Sequence[str]
    """The kernels that launch on neither side, and the losses that are major only at some block sizes."""
    coverage: Coverage
    host: HostCheck | None
    """None if only device code was built."""
    imported: bool
    timed: Timed

    @property
    def outcome(self) -> Outcome:
        if self.breaks or self.dropped_archs or self.cannot_launch.total:
            return "blocked"
        if self.losses.total or self.timed.slowdowns or self.timed.other_outputs:
            return "worse"
        return "incomplete" if self.gaps else "clear"

    def record(self) -> dict[str, Any]:
        return {
            "record": "verdict",
            "before": self.move.before.label,
            "after": self.move.after.label,
            "verdict": self.outcome,
            "of": self.move.of,
            "breaks": [asdict(cause) for cause in self.breaks],
            "dropped_archs": list(self.dropped_archs),
            "cannot_launch": self.cannot_launch.total,
            "major_losses": self.losses.total,
            "worst": [loss._asdict() for loss in (*self.cannot_launch.worst, *self.losses.worst)],
            "slowdowns": [loss._asdict() for loss in self.timed.slowdowns],
            "other_outputs": [loss._asdict() for loss in self.timed.other_outputs],
            "gaps": list(self.gaps),
            "never_built": [asdict(cause) for cause in self.never_built],
            "left_out": list(self.left_out),
            "open_launches": list(self.open_launches),
            "compared": self.coverage.compared,
            "not_compared": self.coverage.not_compared,
            "archs": list(self.coverage.archs),
            "host_checked": self.host is not None and self.host.files > 0,
            "host_files": self.host and self.host.files,
            "host_unchecked": list(self.host.unchecked) if self.host else [],
            "timed": self.timed.kernels,
            "timed_on": list(self.timed.cards),
            "times_in_doubt": list(self.timed.in_doubt),
        }


def upgrade_verdict(
    connection: Connection, answer: Answer, host: HostCheck | None = None, problems: Sequence[str] = ()
) -> UpgradeVerdict:
    """`problems` are the work that a run for this answer could not do."""
    comparison = answer.direct
    findings = queries.serious_findings(connection) if comparison.move.of == "toolkit" else {}
    coverage = _coverage(connection, comparison)
    uncompared = _uncompared_cases(comparison)
    skipped = [each for each in comparison.skipped if not each.dropped]
    replayed = list(replayed_pairs(connection, comparison.kernels.pairs.builds))
    return UpgradeVerdict(
        move=comparison.move,
        breaks=_breaks(connection, comparison, findings, host.broken if host else ()),
        dropped_archs=_in_order(each.arch for each in comparison.skipped if each.dropped),
        cannot_launch=_kernel_losses(connection, comparison, findings, (), critical=True),
        losses=_losses(connection, comparison, findings, replayed),
        gaps=[*problems, *_gaps(answer, coverage, uncompared), *_faults(comparison, replayed)],
        never_built=group_by_cause(failed_build(connection, each.failed) for each in skipped if each.failed),
        left_out=[f"{each.reason}: {each.cases}, on {each.archs}" for each in by_reason(skipped)],
        open_launches=open_launches(connection, comparison),
        coverage=coverage,
        host=host,
        timed=_timed(comparison, findings, replayed),
        imported=comparison.after.imported,
    )


def _breaks(
    connection: Connection, comparison: Comparison, findings: queries.FindingIds, in_host_code: Sequence[FailedBuild]
) -> list[Cause]:
    failures, emptied = [], []
    for change in comparison.builds:
        finding = findings.get((change.case.id, None, "build", change.arch))
        if change.failed:
            failures.append(failed_build(connection, change.failed, finding))
        elif change.outcome == "lost all kernels":
            emptied.append((label_case(change.case.name, change.case.variant), change.arch, finding))
    causes = group_by_cause([*failures, *in_host_code])
    if emptied:
        cases, archs, ids = (list(filter(None, dict.fromkeys(column))) for column in zip(*emptied, strict=True))
        text = f"no kernel is left in {comparison.move.after.title}"
        causes.append(Cause(text, cases=cases, archs=archs, findings=ids))
    return causes


def _kernel_losses(
    connection: Connection,
    comparison: Comparison,
    findings: queries.FindingIds,
    replayed: Sequence[ReplayedPair],
    *,
    critical: bool,
) -> Losses:
    measured = {
        (each.builds.after.case_id, each.history, each.builds.after.arch): f"; {measured_text(each.measured)}"
        for each in replayed
        if each.measured
    }

    def cost(row: KernelRow) -> str:
        return next(filter(None, (measured.get((row.case.id, row.history, a)) for a in (row.arch, *row.also))), "")

    total, rows = leading_kernels(connection, comparison, "hurt", _MOST_LOSSES, CRITICAL if critical else MAJOR)
    worst = [
        Loss(
            label_subject(row.case.name, row.case.variant, row.kernel),
            [row.arch, *row.also],
            str(row.severity),
            row.lead.change.sentence() + cost(row),
            findings.get((row.case.id, row.history, row.lead.kind, row.arch)),
        )
        for row in rows
        if row.lead
    ]
    return Losses(total, worst)


def _losses(
    connection: Connection, comparison: Comparison, findings: queries.FindingIds, replayed: Sequence[ReplayedPair]
) -> Losses:
    kernels = _kernel_losses(connection, comparison, findings, replayed, critical=False)
    modules: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for change in comparison.builds:
        if change.outcome in ("constants hurt", "compile cost hurt"):
            modules[change.case.id, change.kind, change.change or ""].append(change.arch)
    of_modules = []
    for (case_id, kind, text), archs in modules.items():
        case, finding = comparison.cases[case_id], findings.get((case_id, None, kind, archs[0]))
        of_modules.append(Loss(label_case(case.name, case.variant), archs, str(MAJOR), text, finding))
    return Losses(kernels.total + len(of_modules), [*of_modules, *kernels.worst][:_MOST_LOSSES])


def _timed(comparison: Comparison, findings: queries.FindingIds, replayed: Sequence[ReplayedPair]) -> Timed:
    def losses(kind: str) -> list[Loss]:
        found = [(loss, each) for each in replayed for step in each.steps for loss in step.losses if loss.kind == kind]
        worst: dict[str, Loss] = {}
        for loss, each in sorted(found, key=lambda pair: pair[0].weight, reverse=True):
            build, subject = each.builds.after, _subject(comparison, each)
            finding = findings.get((build.case_id, each.history, kind, build.arch))
            worst.setdefault(subject, Loss(subject, [build.arch], str(loss.severity), loss.change.sentence(), finding))
        return list(worst.values())

    timed = {(each.builds.after.case_id, each.history) for each in replayed if each.measured}
    cards = sorted({each.measured.card for each in replayed if each.measured})
    in_doubt = dict.fromkeys(_subject(comparison, each) for each in replayed if each.is_in_doubt)
    return Timed(len(timed), losses(RUN_TIME), losses(OUTPUT), cards, list(in_doubt))


def _faults(comparison: Comparison, replayed: Sequence[ReplayedPair]) -> list[str]:
    """A replay can fail for its own reasons, such as memory that it did not save, so this proves no break."""
    after = comparison.move.after.title
    return [f"{_subject(comparison, e)} did not run under {after} in a replay: {e.fault}" for e in replayed if e.fault]


def _subject(comparison: Comparison, pair: ReplayedPair) -> str:
    case = comparison.cases[pair.builds.after.case_id]
    return label_subject(case.name, case.variant, pair.kernel)


def _coverage(connection: Connection, comparison: Comparison) -> Coverage:
    kernels = comparison.kernels
    unmatched = sum(each.kernels for each in comparison.skipped)
    unmatched += sum(change.kernels for change in comparison.builds)
    archs = _in_order(build.arch for pair in kernels.pairs.builds for build in pair)
    lost = sum(kernel.after is None for kernel in kernels.one_sided)
    gone = [each.pair.kernel_id for each in kernels.listed["lost"]] if comparison.move.of == "toolkit" else []
    names = queries.kernel_names(connection, gone)
    pruned = sum(names[kernel_id].family is not None for kernel_id in gone)
    added = len(kernels.one_sided) - lost
    return Coverage(kernels.compared, lost, added, unmatched + kernels.other_producer, archs, pruned)


def _uncompared_cases(comparison: Comparison) -> Mapping[int, str]:
    """A case that newly fails was compared: that is the result."""
    compared = {pair.after.case_id for pair in comparison.kernels.pairs.builds}
    compared |= {change.case.id for change in comparison.builds if change.failed}
    asked = (comparison.cases[case_id] for case_id in comparison.asked if case_id not in compared)
    return {case.id: label_case(case.name, case.variant) for case in asked}


def _gaps(answer: Answer, coverage: Coverage, uncompared: Mapping[int, str]) -> list[str]:
    comparison, gaps = answer.direct, []
    if answer.notice:
        gaps.append(f"{comparison.move.before.title} and {comparison.move.after.title} share no compiler")
    if not coverage.compared:
        gaps.append("nothing was compared")
    elif not coverage.is_most:
        gaps.append("most kernels were not compared")
    if uncompared:
        gaps.append(f"{counted(len(uncompared), 'case')} not compared on any arch: {listed(uncompared.values(), 3)}")
    if outdated := [label_case(case.name, case.variant) for case in comparison.outdated]:
        gaps.append(f"only an earlier revision was compared of {listed(outdated, 3)}")
    return gaps


def _in_order(archs: Iterable[str]) -> list[str]:
    return sorted(set(archs), key=arch_order)
