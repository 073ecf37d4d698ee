"""What may be compared between two toolkits, and what each difference amounts to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from ...common.arch import arch_order
from ...db.metrics import METRICS
from ...db.toolkits import StoredToolkit
from ..rules.judge import CONSTANTS_RULE, KERNEL_RULES, MAJOR, MINOR, NONE, Context, Severity, Values
from .queries import FELL, ROSE, SAME, UNKNOWN, Build, Kernel, KernelPair, Movement, Row

Outcome = Literal["hurt", "helped", "mixed", "size only", "added", "lost"]
Side = Sequence[StoredToolkit]
"""What one name stands for: one version, under each compiler and host compiler that has figures."""

_SIZES = ("cmem_bytes", "code_size")
_WEIGHTY = tuple(rule for rule in KERNEL_RULES if rule.columns[0] not in _SIZES)
COLUMNS = tuple(dict.fromkeys(name for rule in _WEIGHTY for name in rule.columns))
"""What the rules with a consequence read."""
JUDGED = tuple(dict.fromkeys(name for rule in _WEIGHTY for name in rule.columns[: rule.watched]))
"""Those of COLUMNS in which a difference needs a verdict."""
_PLACES = tuple([COLUMNS.index(name) for name in rule.columns] for rule in _WEIGHTY)
_WATCHED = tuple(itemgetter(*places[: rule.watched]) for rule, places in zip(_WEIGHTY, _PLACES, strict=True))


class Weight(NamedTuple):
    outcome: Outcome
    severity: Severity
    size: float


class BuildChange(NamedTuple):
    case_id: int
    arch: str
    outcome: str
    """`newly failing`, `newly building`, `lost all kernels`, `constants hurt` or `constants helped`."""
    detail: str | None


class Skipped(NamedTuple):
    case_id: int
    arch: str
    reason: str


@dataclass
class Matched:
    pairs: list[tuple[Build, Build]] = field(default_factory=list)
    """Both succeeded, with the same revision, arch and compiler."""
    changes: list[BuildChange] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def match_builds(builds: Iterable[Build], before: Side, after: Side) -> Matched:
    toolkits = {toolkit.id: toolkit for toolkit in (*before, *after)}
    first_ids = {toolkit.id for toolkit in before}
    by_case: dict[int, dict[str, tuple[list[Build], list[Build]]]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for build in builds:
        by_case[build.case_id][build.arch][build.toolkit_id not in first_ids].append(build)
    matched = Matched()
    for case_id, by_arch in sorted(by_case.items()):
        for arch in sorted(by_arch, key=arch_order):
            old, new = by_arch[arch]
            alike = [
                (a, b)
                for a in old
                for b in new
                if a.revision_id == b.revision_id and toolkits[a.toolkit_id].compiler == toolkits[b.toolkit_id].compiler
            ]
            if not alike:
                matched.skipped.append(Skipped(case_id, arch, _why_unlike(old, new, before, after, arch)))
                continue
            if len(alike) > 1:
                alike.sort(key=lambda pair: _preference(pair, toolkits))
            _file(matched, *alike[-1], toolkits)
    return matched


def _preference(pair: tuple[Build, Build], toolkits: Mapping[int, StoredToolkit]) -> tuple[Any, ...]:
    """The newest revision; then builds with a result; then nvcc; then one host compiler for both."""
    a, b = (toolkits[build.toolkit_id] for build in pair)
    decided = all(build.status != "unsupported" and not build.provisional for build in pair)
    return pair[0].last_seen, decided, a.compiler == "nvcc", a.host_compiler == b.host_compiler, a.order, b.order


def _why_unlike(old: Sequence[Build], new: Sequence[Build], before: Side, after: Side, arch: str) -> str:
    for builds, side in ((old, before), (new, after)):
        if not builds:
            return absence(side[-1], arch, None)
    if {build.revision_id for build in old} & {build.revision_id for build in new}:
        return "built by different compilers"
    return "built from different revisions of the source"


def absence(toolkit: StoredToolkit, arch: str, build: Build | None) -> str:
    """Why a toolkit has no figures for a case on an arch."""
    if toolkit.archs and arch not in toolkit.archs:
        return f"{toolkit.label} cannot build {arch}"
    if build is None:
        return f"not measured under {toolkit.label}"
    if build.provisional:
        return f"stopped by a limit under {toolkit.label}, and not yet repeated"
    if build.status == "unsupported" and build.reason:
        return f"unsupported under {toolkit.label} ({build.reason.partition(': ')[0]})"
    how = {"ok": "no kernels", "failed": "fails", "crashed": "crashes", "timeout": "times out"}
    return f"{how.get(build.status, build.status)} under {toolkit.label}"


def _file(matched: Matched, a: Build, b: Build, toolkits: Mapping[int, StoredToolkit]) -> None:
    where = a.case_id, a.arch
    for build in (a, b):
        if build.status == "unsupported" or build.provisional:
            matched.skipped.append(Skipped(*where, absence(toolkits[build.toolkit_id], a.arch, build)))
            return
    if a.status == b.status == "ok":
        matched.pairs.append((a, b))
        if a.kernel_count and not b.kernel_count and not toolkits[b.toolkit_id].imported:
            matched.changes.append(BuildChange(*where, "lost all kernels", None))
    elif a.status == "ok":
        matched.changes.append(BuildChange(*where, "newly failing", f"{b.status}: {b.reason}"))
    elif b.status == "ok":
        matched.changes.append(BuildChange(*where, "newly building", f"was {a.status}: {a.reason}"))
    else:
        matched.skipped.append(Skipped(*where, "builds under neither"))


def constants_change(a: Build, b: Build, context: Context) -> BuildChange | None:
    """Only near the limit: elsewhere a case's constant bytes have no consequence."""
    old, new = (a.constant_bytes,), (b.constant_bytes,)
    for outcome, sides in (("constants hurt", (old, new)), ("constants helped", (new, old))):
        if CONSTANTS_RULE.severity(*sides, context) >= MAJOR:
            return BuildChange(a.case_id, a.arch, outcome, CONSTANTS_RULE.describe(old, new, context).sentence())
    return None


def pair_by_history(
    only_before: Iterable[Row], only_after: Iterable[Row], kernels: Mapping[int, Kernel]
) -> tuple[list[KernelPair], list[KernelPair], list[KernelPair]]:
    """The renamed, the lost and the added."""
    added = {(place, kernels[id_].history): id_ for place, id_ in only_after}
    found = [KernelPair(place, id_, added.pop((place, kernels[id_].history), None)) for place, id_ in only_before]
    return (
        [pair for pair in found if pair.after is not None],
        [pair for pair in found if pair.after is None],
        [KernelPair(place, None, id_) for (place, _), id_ in added.items()],
    )


@lru_cache(maxsize=2**17)
def weigh(before: Values, after: Values, context: Context) -> Weight:
    """For two rows of COLUMNS. A serious loss is a loss, whatever was gained beside it."""
    worse = better = (NONE, 0.0)
    for rule, places, watched in zip(_WEIGHTY, _PLACES, _WATCHED, strict=True):
        if watched(before) != watched(after):
            old, new = tuple([before[place] for place in places]), tuple([after[place] for place in places])
            loss, gain = rule.severity(old, new, context), rule.severity(new, old, context)
            size = rule.describe(old, new, context).size if loss or gain else 0
            worse, better = max(worse, (loss, size if loss else 0)), max(better, (gain, size if gain else 0))
    if worse[0] >= MAJOR or worse[0] > better[0]:
        return Weight("hurt", *worse)
    if better[0] > worse[0]:
        return Weight("helped", *better)
    return Weight("mixed", MINOR, max(worse[1], better[1]))


def describe(before: Mapping[str, Any], after: Mapping[str, Any], context: Context, gains_first: bool = False) -> str:
    """All that changed between two rows of figures, the weightiest first."""
    parts = []
    for rule in KERNEL_RULES:
        old, new = (tuple(side.get(name) for name in rule.columns) for side in (before, after))
        loss, gain = rule.severity(old, new, context), rule.severity(new, old, context)
        if loss or gain:
            rank = rule in _WEIGHTY, *((gain, loss) if gains_first else (loss, gain))
            parts.append((rank, rule.describe(old, new, context).sentence()))
    return "; ".join(text for _, text in sorted(parts, key=itemgetter(0), reverse=True))


def metric_counts(movements: Sequence[Movement]) -> list[dict[str, Any]]:
    def count(name: str, direction: int) -> int:
        return sum(m.count_ for m in movements if m.same_producer and m.directions[name] == direction)

    return [
        {
            "metric": name,
            "helped": count(name, FELL if metric.worse > 0 else ROSE),
            "hurt": count(name, ROSE if metric.worse > 0 else FELL),
            "same": count(name, SAME),
            "unknown": count(name, UNKNOWN),
        }
        for name, metric in METRICS.items()
    ]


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
    steps: list[tuple[Side, Side]] = [(before, [near]), ([far], after)]
    return [(old, new) for old, new in steps if old[-1].version != new[-1].version]
