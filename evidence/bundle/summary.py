"""The top of a report: its title, and the dozen lines that a reader needs in order to act."""

from collections.abc import Iterator, Sequence

from ...analysis.findings.wording import measured_in_full
from ...analysis.rules import occupancy_of
from ...common.text import listed, percent
from ...common.versions import version_order
from ..blame.result import CULPRIT_NAMES
from ..investigate.confirm import newest_sentence
from ..investigate.investigation import Investigation
from ..rebuild.session import RebuildSession
from ..timing import Timing
from ..workarounds import Workaround
from ..workarounds.candidate import NO_EDIT
from .course import Move, smaller_loss

_LONGEST_NAME = 80
_MOST_STEPS = 10


def title_of(session: RebuildSession, known: Investigation, moves: Sequence[Move]) -> str:
    regression, finding = session.regression, session.regression.finding
    change = regression.change(session.good.observation, session.bad.observation)
    subject = finding.kernel or finding.case_label
    subject = subject if len(subject) <= _LONGEST_NAME else subject[: _LONGEST_NAME - 3] + "..."
    span = f"from {session.good.toolkit.title} to {session.bad.toolkit.version}"
    title = f"{subject}: {change.text} {span} on {regression.arch}"
    if known.bisection and known.bisection.first_bad.version != session.bad.toolkit.version:
        title += f", first in {known.bisection.first_bad.version}"
    if change.effects and not regression.about_build:
        title += f" ({change.effects[0]})"
    if regression.about_a_run:
        return title
    later = [move for move in moves if version_order(move.version) > version_order(session.bad.toolkit.version)]
    if later and later[-1].after > later[0].before:
        title += f", and {later[-1].figure} {later[0].before:,} -> {later[-1].after:,} by {later[-1].version}"
    return title


def summary_of(
    session: RebuildSession, known: Investigation, moves: Sequence[Move], no_source: bool
) -> Iterator[tuple[str, str]]:
    regression, good, bad = session.regression, session.good, session.bad
    yield "Expected", f"{regression.figure(good.observation)}, as under {good.toolkit.title}"
    yield "Actual", f"{regression.figure(bad.observation)}, under {bad.toolkit.title}"
    if len(moves) > 1:
        steps = (f"{move.before:,} -> {move.after:,} in {move.version}" for move in moves)
        yield f"In {len(moves)} steps", f"{moves[0].figure} {listed(steps, _MOST_STEPS)}"
    yield "Occupancy and launch", _effect(session)
    if span := known.bisection:
        doubt = f" ({', '.join(each.version for each in span.untried)} could not be tried)" if span.untried else ""
        yield "Last good", span.last_good.label
        yield "First bad", span.first_bad.label + doubt
    else:
        finding = regression.finding
        yield "Last good", f"{finding.title_of(finding.last_good)}, of the toolkits that were measured"
        yield "First bad", f"{finding.title_of(finding.first_bad)}, of the toolkits that were measured"
    if confirmed := known.confirmation:
        sentence = newest_sentence(confirmed)
        if confirmed.newest and confirmed.newest.verdict != "unknown":
            sentence += f" Result: {confirmed.newest.figure}."
        yield "Newest", sentence
    yield from _archs(session)
    yield "Cause", f"{CULPRIT_NAMES[known.blame.culprit]}. {known.blame.reason}" if known.blame else "not looked into"
    if known.workarounds:
        best = known.workarounds.best
        yield (
            "Workaround",
            f"{workaround_title(best, no_source)}: {best.effect_and_costs}" if best else "none found without a cost",
        )
    runs = (*(known.timing.runs if known.timing else ()), *known.replays)
    timed = listed(f"{run.device.name} (an earlier build)" if run.earlier_build else run.device.name for run in runs)
    if regression.finding.measured and not regression.about_a_run:
        yield "Cost", measured_in_full(regression.finding.measured)
    yield "Run time", f"measured on {timed}: see Run time, below" if timed else "none was measured"
    for note in regression.finding.notes:
        yield "Note", note


def workaround_title(workaround: Workaround, no_source: bool) -> str:
    """The title of an edit names a place in the source, and may quote it."""
    return f"a source change ({workaround.kind})" if no_source and workaround.edits else workaround.title


def without_edits(timing: Timing | None) -> Timing | None:
    """Hides the titles of source changes among the timed cubins, as `workaround_title` does."""
    if timing is None:
        return None
    data = timing.model_dump()
    for comparison in (each for run in data["runs"] for each in run["comparisons"] if each["kind"] == "workarounds"):
        for row in comparison["rows"][1:]:
            if not row["label"].startswith(NO_EDIT):
                row["label"] = "a source change"
    return Timing.model_validate(data)


def _effect(session: RebuildSession) -> str:
    regression, good, bad = session.regression, session.good.observation, session.bad.observation
    effects = regression.change(good, bad).effects
    if bad.status != "ok" or regression.about_build:
        return "there is nothing to launch"
    old, new = (occupancy_of(side.kernel, regression.context) for side in (good, bad))
    if not (old and new):
        return "; ".join(
            [*effects, "occupancy is not in question" if not regression.kernel_keys else "occupancy unknown"]
        )

    def arrow(before: object, after: object) -> str:
        return f"{before} -> {after}" if before != after else f"stays {before}"

    size = f"at {new.block_size} threads" if old.block_size == new.block_size else "at the best block size"
    return (
        f"occupancy {arrow(percent(old.occupancy), percent(new.occupancy))} {size}, "
        f"blocks per SM {arrow(old.blocks_per_sm, new.blocks_per_sm)}, "
        f"largest block {arrow(old.max_block_size, new.max_block_size)}"
    ) + (f"; a launch of {new.block_size} threads fails" if old.warps and not new.warps else "")


def _archs(session: RebuildSession) -> Iterator[tuple[str, str]]:
    finding = session.regression.finding
    losses = {each.arch: loss for each in finding.per_arch if (loss := smaller_loss(session.regression, each))}

    def with_verdict(verdict: str) -> str:
        return ", ".join(each.arch for each in finding.per_arch if each.verdict == verdict and each.arch not in losses)

    yield "Affected archs", with_verdict("regressed")
    if losses:
        yield "Slightly worse archs", "; ".join(f"{arch} ({loss})" for arch, loss in losses.items())
    compared = "none of those that were measured" if finding.severity != "minor" else "see figures.csv"
    yield "Unaffected archs", with_verdict("unaffected") or compared
    if archs := with_verdict("no baseline"):
        yield "Archs with no baseline", f"{archs} (no good toolkit was measured there)"
    if archs := with_verdict("not measured"):
        yield "Archs not measured", archs
