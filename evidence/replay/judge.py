"""Whether one cubin of a kernel is slower than another, over the launches that were replayed."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from ...db.timings import StepVerdict, TimeStep
from ..timing.results import LEAST_SHARE, verdict
from .model import ReplayedLaunch


def launch_verdict(launch: ReplayedLaunch, before: int, after: int) -> StepVerdict | None:
    """None unless both have a time. A difference must show in two batches, and be twice the control's in each."""
    old, new = launch.rows[before], launch.rows[after]
    if not old.batches or not new.batches:
        return None
    first, *later = map(verdict, old.batches, new.batches)
    if first == "no difference" or (old.code_hash and old.code_hash == new.code_hash):
        return "no difference"
    twin = next(row for row in launch.rows if row.label == launch.control.label)
    noise = max(
        (abs(b.median / a.median - 1) for a, b in zip(twin.batches, launch.control.batches, strict=False)), default=0
    )
    beyond = all(abs(ratio - 1) > 2 * noise for ratio in _ratios(launch, before, after))
    return first if later == [first] and beyond and not launch.shared else "unconfirmed"


def steps_of(launches: Sequence[ReplayedLaunch]) -> Iterator[TimeStep]:
    for before, after in combinations(range(len(launches[0].rows)), 2):
        if step := _step(launches, before, after):
            yield step


def _step(launches: Sequence[ReplayedLaunch], before: int, after: int) -> TimeStep | None:
    """The times are means over the program's launches, and differ only if some launch confirms it."""
    old, new = launches[0].rows[before], launches[0].rows[after]
    names = old.label, new.label, old.build, new.build
    for launch in launches:
        outputs = {launch.rows[before].outputs, launch.rows[after].outputs}
        if "different" in outputs and outputs & {"identical", "rounding"}:
            return TimeStep(*names, "other outputs")
    timed: list[tuple[ReplayedLaunch, StepVerdict]] = [
        (launch, found) for launch in launches if (found := launch_verdict(launch, before, after))
    ]
    if not timed:
        return None
    count, total_before, total_after = 0, 0.0, 0.0
    confirmed: set[StepVerdict] = {found for _, found in timed}
    for launch, found in timed:
        milliseconds = launch.stands_for * launch.rows[before].batches[0].median
        count += launch.stands_for
        total_before += milliseconds
        total_after += milliseconds * _counted_ratio(launch, _ratios(launch, before, after), found, confirmed)
    heaviest = max(timed, key=lambda each: each[0].milliseconds)[1]
    overall: StepVerdict = "unconfirmed" if heaviest == "unconfirmed" else "no difference"
    if abs(total_after / total_before - 1) > LEAST_SHARE:
        overall = "slower" if total_after > total_before else "faster"
    return TimeStep(*names, overall, total_before / count, total_after / count)


def _ratios(launch: ReplayedLaunch, before: int, after: int) -> list[float]:
    """One for each batch."""
    pairs = zip(launch.rows[before].batches, launch.rows[after].batches, strict=True)
    return [new.median / old.median for old, new in pairs]


def _counted_ratio(
    launch: ReplayedLaunch, ratios: Sequence[float], found: StepVerdict, confirmed: Collection[StepVerdict]
) -> float:
    """A noisy launch that leans as a confirmed one does counts by its milder batch, or it would hide that one."""
    if found in ("slower", "faster"):
        return ratios[0]
    if len(ratios) < 2 or launch.shared:
        return 1
    if "slower" in confirmed and min(ratios) > 1:
        return min(ratios)
    if "faster" in confirmed and max(ratios) < 1:
        return max(ratios)
    return 1
