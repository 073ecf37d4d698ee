"""Writes episodes up as one finding, with the detail for each arch."""

from collections.abc import Sequence

from ...common.arch import arch_order
from ...common.compilers import NVCC
from ...common.versions import version_order
from ...db.cases import StoredCase
from ...db.finding_record import (
    ArchDetail,
    Finding,
    FindingStatus,
    OtherArch,
    RegressedArch,
    Side,
)
from ...db.metrics import OCCUPANCY_KINDS, KernelFigures
from ...db.recipe import digest
from ...db.records import DEFAULT_VARIANT
from ...db.results import SHORT_HASH
from ..rules import MAJOR, Severity, occupancy_of
from ..rules.verdicts import would_be_major
from .episodes import Episode
from .headline import Headline, headline_of
from .lanes import Point
from .measured import measured_across, weight_of
from .occurrences import Occurrence, severity_of, span_of
from .series import RevisionFigures
from .subjects import Subject

ID_LENGTH = 8

_SEVERITY_NAMES = {severity: str(severity) for severity in Severity}


def finding_id(case: StoredCase, history: str | None, kind: str, improvement: bool = False) -> str:
    return digest(case.name, case.variant, history, kind, improvement)[:ID_LENGTH]


def write_finding(
    case: StoredCase, revision: RevisionFigures, subject: Subject, occurrences: Sequence[Occurrence], improvement: bool
) -> Finding:
    still_open = [occurrence for occurrence in occurrences if occurrence.status == "open"]
    shown = (still_open or occurrences)[-1]
    lead, status = shown.lead, shown.status
    arch = lead.first_bad.build.arch
    severity = severity_of(lead)
    serious = severity >= MAJOR and not improvement
    headline = headline_of(lead, subject.rule.kind, subject.contexts[arch], improvement)
    history = subject.kernel and subject.kernel.history
    if serious:
        per_arch = [_arch_detail(subject, shown, each) for each in sorted(subject.series, key=arch_order)]
    else:
        per_arch = [_brief_arch_detail(subject, shown, each) for each in shown.archs]
    finding = Finding(
        id=finding_id(case, history, subject.rule.kind, improvement),
        case=case.name,
        variant=case.variant,
        case_id=case.id,
        revision=revision.hash[:SHORT_HASH],
        revision_id=revision.id,
        history=history,
        kernel=subject.kernel and subject.kernel.label,
        module=subject.kernel.module if subject.kernel else subject.module,
        paired=subject.paired,
        kind=subject.rule.kind,
        severity="improvement" if improvement else _SEVERITY_NAMES[severity],
        status=status,
        state="new" if status == "open" else status,
        rank=_rank(case, severity, improvement, status, headline.size),
        summary=headline.sentence,
        arch=arch,
        block_size=subject.contexts[arch].block_size,
        notes=_notes(subject, shown),
        archs=shown.archs,
        per_arch=per_arch,
        newest=lead.latest.build.toolkit.release,
        other_compilers=_other_compilers(occurrences, lead) if revision.has_other_compilers else {},
    )
    if history in revision.replayed:
        finding.measured = measured_across(subject, shown, revision.replayed[history])
        finding.rank += weight_of(finding.measured, finding.kind, improvement)
    if headline.of_latest and not serious:
        finding.lead.latest = _brief_side(subject, lead.latest)
    if not serious and not improvement and subject.rule.kind in OCCUPANCY_KINDS:
        _add_block_sizes(finding, subject, shown, headline)
    span = shown.span
    if improvement:
        finding.improved_in, finding.weight = span.first_bad, _SEVERITY_NAMES[severity]
    else:
        finding.last_good, finding.first_bad, finding.fixed_in = span.last_good, span.first_bad, span.fixed_in
        finding.episodes = [occurrence.span for occurrence in occurrences]
    return finding


def _other_compilers(occurrences: Sequence[Occurrence], lead: Episode) -> dict[str, str]:
    """Where two compilers have one release, it means that of the leading episode's earlier point."""
    compilers = {}
    for episode in (*(each for occurrence in occurrences for each in occurrence.by_arch.values()), lead):
        for point in filter(None, (episode.fixed, episode.latest, episode.first_bad, episode.last_good)):
            compilers[point.build.toolkit.release] = point.build.toolkit.compiler
    return {release: compiler for release, compiler in compilers.items() if compiler != NVCC}


def _add_block_sizes(finding: Finding, subject: Subject, occurrence: Occurrence, headline: Headline) -> None:
    """The summary speaks of one arch. If no block size makes the step major there, one may on another."""
    if finding.block_size:
        return
    finding.major_at = headline.major_at
    for arch, episode in occurrence.by_arch.items():
        if finding.major_at:
            return
        if arch != finding.arch and episode.is_open:
            finding.major_at = headline_of(episode, finding.kind, subject.contexts[arch]).major_at
            if finding.major_at:
                finding.notes = [*finding.notes, f"on {arch} it {would_be_major(finding.major_at)}"]


def _rank(case: StoredCase, severity: Severity, improvement: bool, status: FindingStatus, size: float) -> float:
    """Serious regressions, minor ones, then improvements. In each, open ones come first, then the more severe."""
    rank = 10 * severity + size
    if not improvement:
        rank += 600 if severity >= MAJOR else 200
    if status == "open":
        rank += 100
    if case.variant == DEFAULT_VARIANT:
        rank += 0.1
    return rank


def _notes(subject: Subject, occurrence: Occurrence) -> list[str]:
    lead = occurrence.lead
    good, bad = lead.before.build, lead.first_bad.build
    notes = []
    if good.host_compiler != bad.host_compiler:
        sides = (build.host_compiler or "unknown" for build in (good, bad))
        notes.append(f"the host compiler changed too ({' -> '.join(sides)})")
    if good.std != bad.std:
        notes.append(f"the default -std changed too ({good.std or 'unknown'} -> {bad.std or 'unknown'})")
    if bad.toolkit.imported and lead.had_good_side:
        notes.append("imported: both sides are assumed to have the same source and flags")
        figures = lead.first_bad.figures
        if subject.rule.kind in OCCUPANCY_KINDS and isinstance(figures, KernelFigures) and figures.from_log:
            notes.append("a log shows no launch bounds, so none are assumed")
    if subject.rule.kind in OCCUPANCY_KINDS and subject.contexts[bad.arch].block_size_was_seen:
        notes.append(f"at blocks of {subject.contexts[bad.arch].block_size} threads, which a replay saw")
    if subject.paired:
        notes.append("the library renamed this kernel; its names were paired")
    dropped = [arch for arch in occurrence.archs if occurrence.statuses[arch] == "dropped"]
    if dropped and occurrence.statuses[bad.arch] != "open":
        notes.append(f"never fixed on {', '.join(dropped)}, which newer toolkits do not build")
    return notes


def _brief_arch_detail(subject: Subject, occurrence: Occurrence, arch: str) -> RegressedArch:
    """For minor findings and improvements, which are a hundred times as many as the serious ones."""
    episode = occurrence.by_arch[arch]
    before, after = _brief_side(subject, episode.before), _brief_side(subject, episode.first_bad)
    return RegressedArch(arch, occurrence.statuses[arch], _SEVERITY_NAMES[severity_of(episode)], before, after)


def _brief_side(subject: Subject, point: Point) -> Side:
    toolkit = point.build.toolkit
    figures = {name: getattr(point.figures, name) for name in subject.rule.watched}
    compiler = None if toolkit.compiler == NVCC else toolkit.compiler
    return Side(point.build.id, toolkit.release, toolkit.version, figures, compiler)


def _side(subject: Subject, point: Point) -> Side:
    toolkit = point.build.toolkit
    figures = {name: getattr(point.figures, name) for name in subject.rule.reads}
    context = subject.contexts[point.build.arch]
    if isinstance(point.figures, KernelFigures) and (fit := occupancy_of(point.figures, context)):
        figures.update(occupancy=fit.occupancy, blocks_per_sm=fit.blocks_per_sm, max_block_size=fit.max_block_size)
    return Side(point.build.id, toolkit.release, toolkit.version, figures, toolkit.compiler)


def _arch_detail(subject: Subject, occurrence: Occurrence, arch: str) -> ArchDetail:
    episode = occurrence.by_arch.get(arch)
    if episode is None:
        return _other_arch(subject, occurrence.lead, arch)
    span = span_of(episode, episode.fixed, [arch])
    return RegressedArch(
        arch=arch,
        status=occurrence.statuses[arch],
        severity=_SEVERITY_NAMES[severity_of(episode)],
        before=_side(subject, episode.before) if episode.had_good_side else None,
        after=_side(subject, episode.first_bad),
        summary=headline_of(episode, subject.rule.kind, subject.contexts[arch]).sentence,
        last_good=span.last_good,
        first_bad=span.first_bad,
        fixed_in=span.fixed_in,
        worsened_in=episode.worsened and episode.worsened.build.toolkit.version,
        good=_side(subject, episode.last_good) if episode.had_good_side else None,
        latest=_side(subject, episode.latest),
        fixed=episode.fixed and _side(subject, episode.fixed),
    )


def _other_arch(subject: Subject, lead: Episode, arch: str) -> OtherArch:
    """What an arch with no episode of its own measured under the toolkits of the leading episode."""
    first_bad = lead.first_bad.build.toolkit
    last_bad = version_order(lead.latest.build.toolkit.version)
    points = subject.points_on(arch)
    lane = [point for point in points if point.build.toolkit.compiler == first_bad.compiler]
    earlier = [point for point in lane if point.build.toolkit.order <= lead.last_good.build.toolkit.order]
    later = [
        point
        for point in lane
        if first_bad.order <= point.build.toolkit.order and version_order(point.build.toolkit.version) <= last_bad
    ]
    if not lead.had_good_side:
        earlier = []
    return OtherArch(
        arch=arch,
        verdict="no baseline" if lead.had_good_side and not earlier else "unaffected" if later else "not measured",
        before=_side(subject, earlier[-1]) if earlier else None,
        after=_side(subject, later[0]) if later else None,
        latest=_side(subject, points[-1]) if points else None,
    )
