"""Which builds of two toolkits may be compared, and why the others may not."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ...common.arch import arch_order
from ...common.compilers import NVCC
from ...common.text import listed
from ...db.builds import StoredBuild
from ...db.cases import StoredCase
from ...db.labels import label_case
from ...db.toolkits import StoredToolkit
from .queries import BuildPair

Side = Sequence[StoredToolkit]
"""What one name stands for: one version, under each compiler and host compiler that has figures."""


class BuildChange(NamedTuple):
    case: StoredCase
    arch: str
    outcome: Literal[
        "newly failing", "newly building", "lost all kernels", "constants hurt", "constants helped", "compile cost hurt"
    ]
    change: str | None = None
    failed: StoredBuild | None = None
    """The build that newly fails."""
    kernels: int = 0
    """How many the first side had in its place."""
    kind: str = "build"
    """That of the finding which tells of it."""


class Skipped(NamedTuple):
    case: StoredCase
    arch: str
    reason: str
    kernels: int = 0
    """How many the first side has."""
    failed: StoredBuild | None = None
    """A build that tells why, if the compiler was tried."""
    dropped: bool = False
    """The first side builds it, and the second has no such arch."""


class SkippedAlike(NamedTuple):
    reason: str
    builds: int
    cases: str
    archs: str


@dataclass
class Matched:
    chosen: list[BuildPair] = field(default_factory=list)
    """For each case and arch, two builds with the same revision and compiler."""
    pairs: list[BuildPair] = field(default_factory=list)
    """Those of which both succeeded."""
    passed_over: set[StoredToolkit] = field(default_factory=set)
    """Those that could have been compared as well, had not another of their version been."""
    changes: list[BuildChange] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def match_builds(
    builds: Iterable[StoredBuild], before: Side, after: Side, cases: Mapping[int, StoredCase], ages: Mapping[int, int]
) -> Matched:
    """`ages` are those of the revisions."""
    slots: dict[tuple[int, str], list[StoredBuild]] = defaultdict(list)
    for build in builds:
        slots[build.case_id, build.arch].append(build)
    newest: dict[int, int] = {}
    for build in (build for slot in slots.values() for build in slot if build.toolkit in before):
        newest[build.case_id] = min(ages[build.revision_id], newest.get(build.case_id, len(ages)))
    matched = Matched()
    for case_id, arch in sorted(slots, key=slot_order):
        old = [build for build in slots[case_id, arch] if build.toolkit in before]
        new = [build for build in slots[case_id, arch] if build.toolkit in after]
        alike = [BuildPair(a, b) for a in old for b in new if _source_and_compiler(a) == _source_and_compiler(b)]
        # An arch that the sources have left behind is not one that the toolkit takes away.
        wanted = [build for build in old if build.status == "ok" and ages[build.revision_id] == newest[case_id]]
        kernels = max((build.kernel_count for build in wanted), default=0)
        if wanted and all(toolkit.archs and arch not in toolkit.archs for toolkit in after):
            reason = absence(after[-1], arch, None)
            matched.skipped.append(Skipped(cases[case_id], arch, reason, kernels, dropped=True))
            continue
        if not alike:
            reason = _why_unlike(old, new, before, after, arch)
            failed = next((build for build in new if has_failed(build) and not ages[build.revision_id]), None)
            matched.skipped.append(Skipped(cases[case_id], arch, reason, kernels, failed))
            continue
        chosen = max(alike, key=lambda pair: _preference(pair, ages))
        for pair in alike:
            if _source_and_compiler(pair.before) == _source_and_compiler(chosen.before):
                matched.passed_over.update(build.toolkit for build in pair if build not in chosen)
        add_pair(matched, cases[case_id], chosen)
    return matched


def slot_order(slot: tuple[int, str]) -> tuple[int, Any]:
    case_id, arch = slot
    return case_id, arch_order(arch)


def _source_and_compiler(build: StoredBuild) -> tuple[int, str]:
    return build.revision_id, build.toolkit.compiler


def _preference(pair: BuildPair, ages: Mapping[int, int]) -> tuple[int, ...]:
    """The newest revision; builds with a result; nvcc; one host compiler for both; the toolkits stored last."""
    a, b = pair.before.toolkit, pair.after.toolkit
    decided = all(map(is_decided, pair))
    return -ages[pair.before.revision_id], decided, a.compiler == NVCC, a.host_compiler == b.host_compiler, a.id, b.id


def is_decided(build: StoredBuild) -> bool:
    return build.status != "unsupported" and not build.provisional


def has_failed(build: StoredBuild) -> bool:
    return is_decided(build) and build.status != "ok"


def _why_unlike(old: Sequence[StoredBuild], new: Sequence[StoredBuild], before: Side, after: Side, arch: str) -> str:
    for builds, side in ((old, before), (new, after)):
        if not builds:
            return absence(side[-1], arch, None)
    if {build.revision_id for build in old} & {build.revision_id for build in new}:
        return "built by different compilers"
    return "built from different revisions of the source"


def absence(toolkit: StoredToolkit, arch: str, build: StoredBuild | None) -> str:
    """Why a toolkit has no figures for a case on an arch."""
    if toolkit.archs and arch not in toolkit.archs:
        return f"{toolkit.title} cannot build {arch}"
    if build is None:
        return f"not measured under {toolkit.title}"
    if build.provisional:
        return f"stopped by a limit under {toolkit.title}, and not yet repeated"
    if build.status == "unsupported" and build.reason:
        return f"unsupported under {toolkit.title} ({build.reason.partition(': ')[0]})"
    how = {"ok": "no kernels", "failed": "fails", "crashed": "crashes", "timeout": "times out"}
    return f"{how.get(build.status, build.status)} under {toolkit.title}"


def by_reason(skipped: Iterable[Skipped]) -> list[SkippedAlike]:
    groups: dict[str, list[Skipped]] = defaultdict(list)
    for each in skipped:
        groups[each.reason].append(each)
    found = []
    for reason, group in groups.items():
        cases = listed((label_case(each.case.name, each.case.variant) for each in group), 3)
        archs = listed(sorted({each.arch for each in group}, key=arch_order))
        found.append(SkippedAlike(reason, len(group), cases, archs))
    return found


def add_pair(matched: Matched, case: StoredCase, pair: BuildPair) -> None:
    a, b = pair
    matched.chosen.append(pair)
    if undecided := next((build for build in pair if not is_decided(build)), None):
        reason = absence(undecided.toolkit, undecided.arch, undecided)
        told = undecided if undecided.compiled and not undecided.provisional else None
        matched.skipped.append(Skipped(case, b.arch, reason, a.kernel_count, b if has_failed(b) else told))
    elif a.status == b.status == "ok":
        matched.pairs.append(pair)
        if a.kernel_count and not b.kernel_count and not b.toolkit.imported:
            matched.changes.append(BuildChange(case, b.arch, "lost all kernels"))
    elif a.status == "ok":
        matched.changes.append(BuildChange(case, b.arch, "newly failing", f"{b.status}: {b.reason}", b, a.kernel_count))
    elif b.status == "ok":
        matched.changes.append(BuildChange(case, b.arch, "newly building", f"was {a.status}: {a.reason}"))
    else:
        matched.skipped.append(Skipped(case, b.arch, "builds under neither", failed=b))


def bridged(before: Side, after: Side, stored: Sequence[StoredToolkit]) -> list[tuple[Side, Side]]:
    """For two sides with no compiler in common: the steps to and from the nearest version that has both."""
    a, b = before[-1], after[-1]
    bridges = [
        (near, far)
        for near in stored
        for far in stored
        if near.version == far.version and (near.compiler, far.compiler) == (a.compiler, b.compiler)
    ]
    if not bridges:
        return []
    near, far = min(bridges, key=lambda pair: abs(pair[0].order - a.order) + abs(pair[1].order - b.order))
    alike = [toolkit for toolkit in stored if toolkit.version == near.version]
    steps: list[tuple[Side, Side]] = [
        (before, [toolkit for toolkit in alike if toolkit.compiler == near.compiler]),
        ([toolkit for toolkit in alike if toolkit.compiler == far.compiler], after),
    ]
    return [(old, new) for old, new in steps if old[-1].version != new[-1].version]
