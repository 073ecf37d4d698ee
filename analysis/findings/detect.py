"""Finds the regressions and improvements of one revision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from ...common.versions import version_order
from ...db.builds import StoredBuild
from ...db.cases import StoredCase
from ...db.finding_record import Finding
from ...db.judged import RevisionToJudge
from ...db.kernels import StoredKernel
from ..rules import MAJOR, MINOR
from .contexts import Contexts
from .episodes import Episode
from .occurrences import Occurrence
from .series import RevisionFigures, Series
from .subjects import Subject, subjects_of
from .write_up import write_finding

_NEVER = (float("inf"),)
_BY_BEGINNING = attrgetter("first_bad.build.toolkit.order")


class JudgedRevision(NamedTuple):
    id: int
    is_current: bool
    all_toolkits: bool
    builds: Mapping[int, StoredBuild]
    findings: Mapping[str, Finding]
    """By id. Only the current revision has minor ones and improvements."""
    replayed: Mapping[str, Series]


def find(
    case: StoredCase,
    revision: RevisionToJudge,
    figures: RevisionFigures,
    kernels: Mapping[int, StoredKernel],
    contexts: Contexts,
) -> JudgedRevision:
    """Toolkits are compared only within a revision."""
    subjects = subjects_of(case.id, figures, kernels, contexts)
    findings = _of_revision(case, figures, subjects, serious_only=not revision.is_current)
    return JudgedRevision(
        revision.id, revision.is_current, revision.all_toolkits, figures.builds, findings, figures.replayed
    )


def _of_revision(
    case: StoredCase, revision: RevisionFigures, subjects: Iterable[Subject], serious_only: bool
) -> dict[str, Finding]:
    toolkits = [build.toolkit for build in revision.builds.values()]
    still_built = next((toolkit.archs for toolkit in reversed(toolkits) if toolkit.archs), None)
    findings: dict[str, Finding] = {}
    directions = (False,) if serious_only else (False, True)
    for subject in subjects:
        for improvement in directions:
            if occurrences := _occurrences(subject, improvement, serious_only, still_built):
                finding = write_finding(case, revision, subject, occurrences, improvement)
                # Several modules share their case's one finding about constant memory.
                if finding.id not in findings or finding.rank > findings[finding.id].rank:
                    findings[finding.id] = finding
    return findings


def _occurrences(
    subject: Subject, improvement: bool, serious_only: bool, still_built: Sequence[str] | None
) -> list[Occurrence]:
    def wanted(episodes: list[Episode]) -> list[Episode]:
        return [episode for episode in episodes if episode.is_open] if improvement else episodes

    episodes = subject.episodes(MINOR, improvement)
    # A serious change is traced on its own terms, so that a small step just before it does not blur where it began.
    any_serious = any(episode.worst_severity > MINOR for episode in episodes)
    if any_serious and (serious := wanted(subject.episodes(MAJOR, improvement))):
        episodes = serious
    else:
        episodes = [] if serious_only else wanted(episodes)
        for episode in episodes:
            # Only a baseline carried over from NVRTC could make it more, and drift does not cross compilers.
            episode.latest_severity = episode.worst_severity = MINOR
    return [Occurrence(group, still_built) for group in _overlapping(episodes, still_built)] if episodes else []


def _overlapping(episodes: list[Episode], still_built: Sequence[str] | None) -> Iterator[list[Episode]]:
    """Episodes on different archs are one occurrence while any of them lasts."""
    group: list[Episode] = []
    end: tuple[float, ...] = ()
    for episode in sorted(episodes, key=_BY_BEGINNING):
        if group and version_order(episode.first_bad.build.toolkit.version) > end:
            yield group
            group = []
        group.append(episode)
        latest = episode.latest.build
        if episode.is_open and (still_built is None or latest.arch in still_built):
            end = _NEVER
        elif (version := version_order(latest.toolkit.version)) > end:
            end = version
    yield group
