"""Whether one cubin of a kernel is slower than another, over the launches that were replayed."""

from collections.abc import Iterator, Sequence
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
    beyond = all(abs(b.median / a.median - 1) > 2 * noise for a, b in zip(old.batches, new.batches, strict=True))
    return first if later == [first] and beyond and not launch.shared else "unconfirmed"


def steps_of(launches: Sequence[ReplayedLaunch]) -> Iterator[TimeStep]:
    for before, after in combinations(range(len(launches[0].rows)), 2):
        if step := _step(launches, before, after):
            yield step


def _step(launches: Sequence[ReplayedLaunch], before: int, after: int) -> TimeStep | None:
    """The times are means over the program's launches, in which only confirmed differences count."""
    old, new = launches[0].rows[before], launches[0].rows[after]
    names = old.label, new.label, old.build, new.build
    for launch in launches:
        outputs = {launch.rows[before].outputs, launch.rows[after].outputs}
        if "different" in outputs and outputs & {"identical", "rounding"}:
            return TimeStep(*names, "other outputs")
    timed = [(launch, found) for launch in launches if (found := launch_verdict(launch, before, after))]
    if not timed:
        return None
    count, total_before, total_after = 0, 0.0, 0.0
    for launch, found in timed:
        counted = after if found in ("slower", "faster") else before
        count += launch.stands_for
        total_before += launch.stands_for * launch.rows[before].batches[0].median
        total_after += launch.stands_for * launch.rows[counted].batches[0].median
    heaviest = max(timed, key=lambda each: each[0].milliseconds)[1]
    overall: StepVerdict = "unconfirmed" if heaviest == "unconfirmed" else "no difference"
    if abs(total_after / total_before - 1) > LEAST_SHARE:
        overall = "slower" if total_after > total_before else "faster"
    return TimeStep(*names, overall, total_before / count, total_after / count)
