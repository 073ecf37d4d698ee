"""Step 2: the first bad version, among all obtainable releases and patches of the finding's compiler."""

from collections.abc import Callable, Sequence
from functools import partial

from pydantic import BaseModel

from ...collector.toolkits import Wanted
from ...common.blocks import Block, Paragraph, Table
from ...common.compilers import compiler_title
from ...common.text import listed
from ...common.versions import version_order
from ..rebuild.regression import Regression, sides_of
from ..rebuild.samples import Sample, Untried, try_toolkit
from ..rebuild.session import RebuildSession, Trial

_SECONDS_FOR_ALL_INSTALLED = 60
_NEVER_RELEASED = {"12.7"}

Tried = dict[int, Sample | Untried]
"""By place among the candidates."""


class Bisection(BaseModel, frozen=True):
    last_good: Sample
    first_bad: Sample
    samples: tuple[Sample, ...]
    """All that were built, oldest first, with both sides of the finding."""
    untried: tuple[Untried, ...]
    """Between `last_good` and `first_bad`: any of them may be the true first bad version."""
    not_needed: tuple[str, ...]
    """Versions outside that span, which were not built or told nothing."""
    candidates: tuple[str, ...]
    """The versions that were on offer."""
    sources_answered: bool = True
    """False if the list of toolkits on offer may have been incomplete."""

    @property
    def good_again(self) -> list[Sample]:
        """Where the history is not monotonic."""
        later = self.samples[self.samples.index(self.first_bad) :]
        return [each for each in later if each.verdict == "good"]

    def is_current(self, regression: Regression, offered: Sequence[Wanted], answered: bool = True) -> bool:
        if answered and not self.sources_answered:
            return False
        known = {each.version for each in candidates_of(regression, offered)} <= set(self.candidates)
        return known and all(each.lasting for each in self.untried)


def candidates_of(regression: Regression, offered: Sequence[Wanted]) -> list[Wanted]:
    """The versions between the two sides, oldest first. After a drift they start at the last good version."""
    last_good = sides_of(regression.finding, regression.arch).good or regression.good.toolkit
    good, bad = regression.good.toolkit, regression.bad.toolkit
    between = [
        each
        for each in offered
        if each.compiler == bad.compiler
        and each.compared_with(good.version, good.parts) > 0
        and each.compared_with(bad.version, bad.parts) < 0
        and (last_good.version == good.version or version_order(each.version) >= version_order(last_good.version))
    ]
    return sorted(between, key=lambda each: each.order)


def bisect(
    session: RebuildSession,
    offered: Sequence[Wanted],
    answered: bool = True,
    keep: Callable[[Trial], None] = lambda trial: None,
) -> Bisection:
    """`offered` is every obtainable toolkit, and `answered` whether every package source could be asked.

    `keep` is given each build of a version between the two sides.
    """
    attempt = partial(try_toolkit, session, keep=keep)
    good, bad = (Sample.of(session, trial) for trial in session.sides())
    candidates = candidates_of(session.regression, offered)
    at_hand = [place for place, each in enumerate(candidates) if each.installed]
    tried: Tried = {-1: good, len(candidates): bad}
    # Halving takes the history for monotonic. What needs no download is all built, and may show that it is not.
    # Side by side, one build's load could push another over a limit that the finding is about.
    bad_build = session.bad.compiled.result
    seconds = len(at_hand) * (bad_build.compile_seconds or 0) / session.workers
    if seconds <= _SECONDS_FOR_ALL_INSTALLED and not bad_build.stopped_by:
        with session.threads() as threads:
            results = threads.map(attempt, [candidates[place] for place in at_hand])
            tried |= zip(at_hand, results, strict=True)
    low, high = narrow(tried, at_hand, lambda place: attempt(candidates[place]))

    samples = {place: result for place, result in sorted(tried.items()) if isinstance(result, Sample)}
    untried = [_as_untried(tried[place]) for place in range(low + 1, high)]
    if answered:
        untried += not_offered(samples[low], samples[high], offered)
    return Bisection(
        last_good=samples[low],
        first_bad=samples[high],
        samples=tuple(samples.values()),
        untried=tuple(sorted(untried, key=lambda each: version_order(each.version))),
        not_needed=tuple(
            e.version for place, e in enumerate(candidates) if not (place in samples or low < place < high)
        ),
        candidates=tuple(each.version for each in candidates),
        sources_answered=answered,
    )


def narrow(tried: Tried, at_hand: Sequence[int], attempt: Callable[[int], Sample | Untried]) -> tuple[int, int]:
    """The places of the first bad version and the good one before it. Adds each attempt to `tried`."""

    def places(verdict: str) -> list[int]:
        return [place for place, result in tried.items() if isinstance(result, Sample) and result.verdict == verdict]

    while True:
        high = min(places("bad"))
        low = max(place for place in places("good") if place < high)
        left = [place for place in range(low + 1, high) if place not in tried]
        if not left:
            return low, high
        choices = [place for place in left if place in at_hand] or left
        place = choices[len(choices) // 2]
        tried[place] = attempt(place)


def _as_untried(result: Sample | Untried) -> Untried:
    if isinstance(result, Untried):
        return result
    return Untried(version=result.version, compiler=result.compiler, why=result.figure)


def not_offered(good: Sample, bad: Sample, offered: Sequence[Wanted]) -> list[Untried]:
    """Releases are numbered without gaps, so each one below a known release of its major exists."""
    known = {version_order(version)[:2] for version in (good.version, bad.version, *(e.version for e in offered))}
    low, high = version_order(good.version)[:2], version_order(bad.version)[:2]
    between = {f"{major}.{n}" for major, minor in known for n in range(minor + 1) if low < (major, n) < high}
    missing = between - _NEVER_RELEASED - {each.release for each in offered if each.compiler == bad.compiler}
    why = f"no package source offers its {compiler_title(bad.compiler)}"
    return [Untried(version=release, compiler=bad.compiler, why=why) for release in missing]


def bisection_sentence(result: Bisection) -> str:
    sentence = f"First bad: {result.first_bad.label}. Last good: {result.last_good.label}."
    if not result.sources_answered:
        return f"{sentence} A package source did not answer, so versions between them may be missing."
    if result.untried:
        versions = listed(each.version for each in result.untried)
        return f"{sentence} It may have begun in {versions}, which could not be tried."
    return f"{sentence} No obtainable version lies between them."


def bisection_blocks(result: Bisection) -> list[Block]:
    blocks: list[Block] = [Paragraph(bisection_sentence(result))]
    rows = [[each.version, each.verdict, each.figure] for each in result.samples]
    rows += [[each.version, "not tried", each.why] for each in result.untried if each.version not in _built(result)]
    if len(rows) > 2:
        rows.sort(key=lambda row: version_order(row[0]))
        blocks.append(Table("Versions", ["version", "verdict", "result"], rows))
    if again := result.good_again:
        versions = listed(each.version for each in again)
        blocks.append(Paragraph(f"The history is not monotonic: it is good again in {versions}, and bad after that."))
    if result.not_needed:
        versions = listed(result.not_needed, 12)
        blocks.append(Paragraph(f"Not built, and taken to be like their neighbours: {versions}."))
    return blocks


def _built(result: Bisection) -> set[str]:
    return {each.version for each in result.samples}
