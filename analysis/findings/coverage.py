"""What findings do not cover, so that their silence is not taken for an all-clear."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...common.arch import arch_order
from ...common.blocks import Block, Item, ItemList, Paragraph
from ...common.text import counted, listed
from ...db.builds import StoredBuild, load_builds
from ...db.cases import is_current_revision, load_cases, revision_ids
from ...db.labels import label_case
from ...db.schema import revisions
from ...db.toolkits import StoredToolkit, load_toolkits
from .causes import Cause, failed_build, group_by_cause

_MOST_NAMES = 3
_MOST_CAUSES = 3


class Uncovered(NamedTuple):
    nothing_because: str | None
    """Why nothing was compared. None if something was."""
    cases: Sequence[str]
    """Those that were compared on no arch."""
    failures: Sequence[Cause]
    """Of the builds that no finding tells of, as no earlier toolkit made them."""
    dropped: Sequence[str]
    """A sentence for each arch that the newest toolkit does not build."""

    def sentences(self) -> list[str]:
        said = []
        if self.nothing_because:
            said.append(f"Nothing was compared: {self.nothing_because}")
        elif self.cases:
            names = listed(self.cases, _MOST_NAMES)
            said.append(f"Not compared on any arch: {counted(len(self.cases), 'case')} ({names})")
        return [f"{sentence}." for sentence in [*said, *self.dropped]]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Paragraph(sentence) for sentence in self.sentences()]
        items = [Item(cause.headline, cause.details(_MOST_NAMES)) for cause in self.failures[:_MOST_CAUSES]]
        if rest := self.failures[_MOST_CAUSES:]:
            items.append(Item(f"and {counted(len(rest), 'more cause')}, which `ptxwatch results` shows"))
        return [*blocks, ItemList("What did not build", items)] if items else blocks


def current_revisions(connection: Connection, case_ids: Sequence[int]) -> Sequence[int]:
    """The project's. Of all cases, if none is named."""
    query = select(revisions.c.id).where(is_current_revision(), revisions.c.position.is_not(None))
    return connection.scalars(query.where(revisions.c.case_id.in_(case_ids)) if case_ids else query).all()


def unwatched_sentences(connection: Connection, case_ids: Sequence[int]) -> list[str]:
    """On the cases that have builds and are not judged. A removed one is told only if it is named."""
    is_watched = revisions.c.position.is_not(None).label("is_watched")
    current = connection.execute(select(revisions.c.case_id, is_watched).where(is_current_revision()))
    watched = {row.case_id: row.is_watched for row in current}
    asked = [case for case in load_cases(connection) if case.id in (case_ids or watched)]
    sentences = []
    if tried := [label_case(case.name, case.variant) for case in asked if watched.get(case.id) is False]:
        names = listed(tried, _MOST_NAMES)
        sentences.append(
            f"Not judged, as only checks and experiments have built it: {names}. `ptxwatch run` does that."
        )
    if removed := [label_case(case.name, case.variant) for case in asked if case.id not in watched]:
        sentences.append(f"Removed, and no longer watched: {listed(removed, _MOST_NAMES)}.")
    return sentences


def find_uncovered(connection: Connection, of_revisions: Sequence[int]) -> Uncovered:
    made = load_builds(connection, load_toolkits(connection), revisions.c.id.in_(of_revisions))
    lanes: dict[tuple[int, str], list[StoredBuild]] = defaultdict(list)
    for build in made:
        lanes[build.case_id, build.arch].append(build)
    uncompared = {place: lane for place, lane in lanes.items() if not any_compared(lane)}
    compared = {case_id for case_id, _ in lanes.keys() - uncompared.keys()}
    # A file with no kernel has nothing to compare.
    left_out = {build.case_id for build in made if build.status != "ok" or build.kernel_count} - compared
    told = (_telling(lane, case_id in left_out) for (case_id, _), lane in uncompared.items())
    toolkits = list(dict.fromkeys(build.toolkit for build in made))
    return Uncovered(
        nothing_because=None if compared else _why_nothing(connection, made, toolkits),
        cases=[label_case(case.name, case.variant) for case in load_cases(connection) if case.id in left_out],
        failures=group_by_cause(failed_build(connection, build) for build in told if build),
        dropped=list(dropped_archs({build.arch for build in made if build.status == "ok"}, toolkits).values()),
    )


def any_compared(made: Iterable[StoredBuild]) -> bool:
    """Whether a build that has kernels is followed by a like one, which may have failed. The oldest comes first."""
    with_kernels = set()
    for build in made:
        lane = build.revision_id, build.arch, build.toolkit.compiler
        if lane in with_kernels and build.status != "unsupported" and not build.provisional:
            return True
        if build.status == "ok" and build.kernel_count:
            with_kernels.add(lane)
    return False


def dropped_archs(archs: Iterable[str], toolkits: Sequence[StoredToolkit]) -> dict[str, str]:
    """A sentence for each arch that the last of the toolkits does not build."""
    lacking = [arch for arch in archs if toolkits and arch not in (toolkits[-1].archs or [arch])]
    return {arch: _dropped(arch, toolkits) for arch in sorted(lacking, key=arch_order)}


def _dropped(arch: str, toolkits: Sequence[StoredToolkit]) -> str:
    able = [place for place, toolkit in enumerate(toolkits) if arch in (toolkit.archs or ())]
    if not able:
        return f"none of the toolkits builds {arch}, so it is not watched"
    last, first_without = toolkits[able[-1]], toolkits[able[-1] + 1]
    return f"{first_without.title} does not build {arch}, so it is watched only up to {last.title}"


def _telling(lane: Sequence[StoredBuild], case_is_left_out: bool) -> StoredBuild | None:
    """The newest build that failed. One that is unsupported matters only if its case has no other arch."""
    failed = [build for build in lane if build.status not in ("ok", "unsupported")]
    if not failed and case_is_left_out:
        failed = [build for build in lane if build.status == "unsupported"]
    return failed[-1] if failed else None


def _why_nothing(connection: Connection, made: Sequence[StoredBuild], toolkits: Sequence[StoredToolkit]) -> str:
    if not made:
        return "there is no build"
    if not any(build.status == "ok" and build.kernel_count for build in made):
        return "no build gave a kernel's figures"
    if len(toolkits) > 1:
        return "no two toolkits of one compiler built a kernel of the same case for the same arch"
    only = f"{toolkits[0].title} is the only toolkit"
    if len(revision_ids(connection, made[0].case_id)) > 1:
        return f"{only} of this revision. `ptxwatch compare --revisions A B` compares two revisions"
    return only
