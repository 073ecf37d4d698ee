"""Joins the episodes that archs went through together, and picks the one that speaks for them."""

from collections.abc import Sequence

from ...common.arch import arch_order
from ...common.compilers import compiler_order
from ...db.finding_record import ArchStatus, EpisodeSpan, FindingStatus
from ..rules import Severity
from .episodes import Episode
from .lanes import Point


class Occurrence:
    """One time that a finding went bad: its episodes on all archs."""

    __slots__ = ("archs", "by_arch", "lead", "span", "status", "statuses")

    def __init__(self, episodes: Sequence[Episode], still_built: Sequence[str] | None) -> None:
        self.by_arch: dict[str, Episode] = {}
        for episode in episodes:
            arch = episode.first_bad.build.arch
            if arch not in self.by_arch or _weight(episode) >= _weight(self.by_arch[arch]):
                self.by_arch[arch] = episode
        self.archs = sorted(self.by_arch, key=arch_order)
        self.statuses: dict[str, ArchStatus] = {
            arch: _arch_status(episode, still_built) for arch, episode in self.by_arch.items()
        }
        self.status: FindingStatus = _overall_status(set(self.statuses.values()))
        self.lead = self.by_arch[min(self.archs, key=self._precedence)]
        """The episode that the headline speaks of."""
        self.span = span_of(self.lead, self._last_fix(), self.archs)

    def _precedence(self, arch: str) -> tuple[bool, int, int]:
        """An arch that stands as the whole does comes first, then the more severe, then the earlier."""
        episode = self.by_arch[arch]
        return self.statuses[arch] != self.status, -severity_of(episode), episode.first_bad.build.toolkit.order

    def _last_fix(self) -> Point | None:
        if self.status != "fixed":
            return None
        fixes = [episode.fixed for episode in self.by_arch.values() if episode.fixed]
        return max(fixes, key=lambda point: point.build.toolkit.order)


def _weight(episode: Episode) -> tuple[bool, int, int]:
    """An arch's open episode speaks for it, else its last, with what nvcc showed before what only NVRTC did."""
    toolkit = episode.latest.build.toolkit
    return episode.is_open, compiler_order(toolkit.compiler), toolkit.order


def _arch_status(episode: Episode, still_built: Sequence[str] | None) -> ArchStatus:
    if not episode.is_open:
        return "fixed" if episode.fixed else "ended"
    return "open" if still_built is None or episode.latest.build.arch in still_built else "dropped"


def _overall_status(statuses: set[ArchStatus]) -> FindingStatus:
    """A dropped arch is no fix, but it does not keep open what was fixed on the others."""
    if "open" in statuses or statuses == {"dropped"}:
        return "open"
    return "ended" if "ended" in statuses else "fixed"


def severity_of(episode: Episode) -> Severity:
    return episode.latest_severity if episode.is_open else episode.worst_severity


def span_of(episode: Episode, fixed: Point | None, archs: Sequence[str]) -> EpisodeSpan:
    good, bad = episode.last_good.build.toolkit, episode.first_bad.build.toolkit
    fixed_in = fixed and fixed.build.toolkit.number_beside(episode.latest.build.toolkit)
    last_good = good.number_beside(bad) if episode.had_good_side else None
    return EpisodeSpan(last_good, bad.number_beside(good), fixed_in, archs)
