"""Step 1: does the regression show when both sides are built again, and under the newest toolkit?"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from ...collector.toolkits import Wanted
from ...common.blocks import Block, Paragraph, Table
from ...common.compilers import compiler_order
from ...common.versions import version_order
from ..rebuild.regression import good_and_bad
from ..rebuild.samples import Sample, Untried, try_toolkit
from ..rebuild.session import RebuildSession, Trial


class Confirmation(BaseModel, frozen=True):
    arch: str
    good: Sample
    bad: Sample
    reproduced: bool
    change: str | None
    """As in `registers 51 -> 156: occupancy 50% -> 12.5%`. None unless it reproduced."""
    mismatches: tuple[str, ...]
    """How the new builds differ from the recorded ones."""
    newest: Sample | None
    """The newest toolkit that could be had and builds this arch."""
    untried: tuple[Untried, ...]
    """Those that are newer still."""
    newest_known: str
    """The newest version that was on offer or installed on `date`."""
    date: str
    sources_answered: bool = True
    """False if the list of toolkits on offer may have been incomplete."""
    replayed_on: str | None = None
    """The card, if it was judged by a replay and not by its figures."""

    def is_current(self, offered: Sequence[Wanted], answered: bool = True) -> bool:
        if answered and not self.sources_answered:
            return False
        newer = any(version_order(each.version) > version_order(self.newest_known) for each in offered)
        return self.reproduced and not newer and all(each.lasting for each in self.untried)


def confirm(session: RebuildSession, offered: Sequence[Wanted], answered: bool = True) -> Confirmation:
    """`offered` is every obtainable toolkit, and `answered` whether every package source could be asked."""
    regression = session.regression
    good, bad = session.sides()
    reproduced = bool(regression.regressed(good.observation, bad.observation))
    recorded_good, recorded_bad = good_and_bad(regression.finding, regression.arch)
    mismatches = []
    for name, trial, side in (("good", good, recorded_good), ("bad", bad, recorded_bad)):
        known = [column for column in regression.rule.watched if side.figures.get(column) is not None]
        if any(side.figures[column] != getattr(trial.observation.figures, column, None) for column in known):
            was, now = regression.figure(regression.as_recorded(side)), regression.figure(trial.observation)
            mismatches.append(f"the {name} side was recorded as {was}, and is now {now}")
    newest, untried = newest_sample(session, offered) if reproduced else (None, [])
    if newest and newest.verdict == "good" and newest.compiler != bad.toolkit.compiler:
        # The two compilers of one release can differ, so only the finding's own can show a fix.
        same, more = newest_sample(session, [each for each in offered if each.compiler == bad.toolkit.compiler])
        newest, untried = same or newest, [*untried, *more]
    return Confirmation(
        arch=regression.arch,
        good=Sample.of(session, good),
        bad=Sample.of(session, bad),
        reproduced=reproduced,
        change=regression.change(good.observation, bad.observation).sentence() if reproduced else None,
        mismatches=tuple(mismatches),
        newest=newest,
        untried=tuple(untried),
        newest_known=max([bad.toolkit.version, *(each.version for each in offered)], key=version_order),
        date=datetime.now(UTC).date().isoformat(),
        sources_answered=answered,
    )


def newest_sample(
    session: RebuildSession, offered: Sequence[Wanted], keep: Callable[[Trial], None] = lambda trial: None
) -> tuple[Sample | None, list[Untried]]:
    """With the toolkits that are newer still. `keep` is given its build, unless it is the bad side's."""
    bad, untried = session.bad, []
    left = [each for each in offered if version_order(each.version) > version_order(bad.toolkit.version)]
    left.sort(key=lambda each: each.order)
    # nvcc may speak for NVRTC, but NVRTC never for nvcc.
    left = [each for each in left if compiler_order(each.compiler) >= compiler_order(bad.toolkit.compiler)]
    while left:
        wanted = left.pop()
        result = try_toolkit(session, wanted, keep)
        if isinstance(result, Sample):
            return result, untried
        untried.append(result)
        if wanted.unusable and not wanted.installed:
            continue
        if result.lasting:
            # Archs are dropped only with a major release, so the rest of this one need not be installed to ask.
            left = [each for each in left if version_order(each.version)[0] < version_order(wanted.version)[0]]
        else:
            left = [each for each in left if each.installed]
    return Sample.of(session, bad) if all(each.lasting for each in untried) else None, untried


def newest_sentence(result: Confirmation) -> str:
    newest = result.newest
    if newest is None:
        return "No newer toolkit could be tried."
    if not result.sources_answered:
        which = f"{newest.label}, the newest toolkit known while a package source did not answer"
    elif not result.untried:
        which = f"{newest.label}, the newest toolkit on {result.date}"
    elif all(each.lasting for each in result.untried):
        which = f"{newest.label}, the newest toolkit that builds {result.arch}"
    else:
        which = f"{newest.label}, the newest toolkit that could be tried"
    if newest.verdict == "bad":
        return f"Still there in {which}."
    if newest.verdict == "unknown":
        return f"It could not be measured in {which}: {newest.figure}."
    if newest.compiler != result.bad.compiler:
        return f"It does not show in {which}. That is another compiler, so this does not prove a fix."
    return f"Gone in {which}."


def confirmation_sentence(result: Confirmation) -> str:
    sides = f"{result.good.label} to {result.bad.label} on {result.arch}"
    if not result.reproduced:
        how = "replayed" if result.replayed_on else "built"
        return f"Not reproduced: {how} again, the change from {sides} is no regression."
    return f"Reproduced from {sides}: {result.change}. {newest_sentence(result)}"


def confirmation_blocks(result: Confirmation) -> list[Block]:
    samples = {"good": result.good, "bad": result.bad, "newest": result.newest}
    rows = [[side, each.label, each.figure] for side, each in samples.items() if each]
    return [
        Paragraph(confirmation_sentence(result)),
        Table(
            f"Replayed on {result.replayed_on}" if result.replayed_on else "Built again",
            ["side", "toolkit", "result"],
            rows,
        ),
        *(Paragraph(f"Not as recorded: {mismatch}.") for mismatch in result.mismatches),
        *(Paragraph(f"{each.label} {each.why}.") for each in result.untried if each.lasting),
        *(Paragraph(f"{each.label} was not tried: {each.why}") for each in result.untried if not each.lasting),
    ]
