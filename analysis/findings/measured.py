"""What a GPU measured across a finding. It stands beside the severity, and orders the list."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from ...db.evidence import EvidenceKey, load_steps, timed_findings
from ...db.finding_record import Finding, Measured
from ...db.kernel_times import card_name
from ...db.metrics import RunFigures
from ..rules import judge_step
from ..rules.run_time import OUTPUT, RUN_TIME
from .episodes import Episode
from .lanes import Point, lanes_of
from .occurrences import Occurrence
from .series import Series
from .subjects import Subject


def measured_across(subject: Subject, occurrence: Occurrence, replayed: Series) -> Measured | None:
    """The worst, over the finding's archs, cards and launches. `replayed` is its kernel's."""
    if subject.rule.kind == OUTPUT or not subject.rule.is_cost:
        return None
    if subject.rule.kind == RUN_TIME:
        return _between(occurrence.lead.baseline, occurrence.lead.latest)
    found = [
        measured
        for arch, episode in occurrence.by_arch.items()
        for lane in lanes_of(replayed.get(arch, ()))
        for measured in _across(subject, episode, lane.points)
    ]
    return max(found, key=lambda measured: measured.ratio, default=None)


def weight_of(measured: Measured | None, kind: str, improvement: bool) -> float:
    """To add to a rank. Within a severity: other outputs, then measured costs, the unmeasured, and no cost."""
    if kind == OUTPUT:
        return 7.5
    if measured is None:
        return 0
    ratio = 1 / measured.ratio if improvement else measured.ratio
    if ratio <= 1:
        return -1.2
    return (2.5 if kind == RUN_TIME else 1.5) + 4 * (1 - 1 / ratio)


def add_declared_times(connection: Connection, findings: Sequence[Finding]) -> None:
    """Where no replay spans a finding, `ptxwatch time` may have timed its two sides on a declared launch."""
    timed = timed_findings(connection)
    for finding in findings:
        if finding.id in timed and finding.measured is None and finding.status != "superseded":
            finding.measured = max(_declared(connection, finding), key=lambda each: each.ratio, default=None)
            if finding.measured:
                finding.rank += weight_of(finding.measured, finding.kind, finding.is_improvement)


def _declared(connection: Connection, finding: Finding) -> Iterator[Measured]:
    """Only of the toolkits' own cubins, and only if those show the finding."""
    keys = (EvidenceKey(finding.id, arch.before.build, arch.after.build) for arch in finding.regressed if arch.before)
    timing = next(filter(None, (load_steps(connection, key).get("timing") for key in keys)), None)
    if timing is None or timing.get("earlier_build"):
        return
    for run in (each for each in timing["runs"] if not each.get("earlier_build")):
        for comparison in (each for each in run["comparisons"] if each["kind"] == "sides" and each["shows_regression"]):
            good, bad = comparison["rows"][:2]
            if bad["verdict"]:
                ratio = 1 if bad["verdict"] == "no difference" else round(bad["ratio"], 4)
                versions = (row["toolkit"].split()[-1] for row in (good, bad))
                yield Measured(ratio, card_name(run["device"]["name"]), comparison["arch"], *versions)


def _across(subject: Subject, episode: Episode, lane: Sequence[Point]) -> Iterator[Measured]:
    """The toolkits that were timed need not be the finding's own two, as long as their figures show it too."""
    arch = episode.first_bad.build.arch
    figures = {point.build.id: point.figures for point in subject.points_on(arch)}
    timed = [point for point in lane if point.build.id in figures and _time(point)]
    good = [point for point in timed if _order(point) <= _order(episode.last_good)]
    bad = [point for point in timed if _order(episode.first_bad) <= _order(point) <= _order(episode.latest)]
    if not bad or not episode.had_good_side:
        return
    # The nearest to the step that has today's figures: what else changed in later toolkits is not this finding's cost.
    after = next((point for point in bad if figures[point.build.id] == episode.latest.figures), bad[-1])
    own = judge_step(episode.before.figures, episode.first_bad.figures, subject.contexts[arch])
    kind = subject.rule.kind
    for before in sorted(good, key=lambda point: (figures[point.build.id] != episode.before.figures, -_order(point))):
        step = judge_step(figures[before.build.id], figures[after.build.id], subject.contexts[arch])
        if step.loss(kind) >= own.loss(kind) and step.gain(kind) >= own.gain(kind):
            yield _between(before, after)
            return


def _between(before: Point, after: Point) -> Measured:
    assert isinstance(after.figures, RunFigures)
    versions = before.build.toolkit.version, after.build.toolkit.version
    return Measured(round(_time(after) / _time(before), 4), after.figures.card or "", after.build.arch, *versions)


def _time(point: Point) -> float:
    return getattr(point.figures, "milliseconds", None) or 0


def _order(point: Point) -> int:
    return point.build.toolkit.order
