"""What a compiled change wins back, and how changes are ranked. docs/investigate.md states the rules for users."""

from typing import NamedTuple, get_args

from ...analysis.rules import MAJOR, occupancy_of
from ...db.metrics import OCCUPANCY_KINDS
from ..rebuild.loss import rises
from ..rebuild.observation import Observation
from ..rebuild.regression import Regression
from ..rebuild.session import RebuildSession, Trial
from .costs import Cost, costs_of
from .model import Kind, Outcome, Workaround

_PRICES: dict[Kind, str] = {
    "global memory": "its reads no longer go through the constant cache",
    "optimisation": "all of the case is optimised less",
}
"""Costs that no figure shows."""
LEAST_HELP = 0.25


class Assessment(NamedTuple):
    outcome: Outcome
    effect: str
    recovered: float | None = None
    costs: tuple[str, ...] = ()


def judge(session: RebuildSession, kind: Kind, trial: Trial, price: str | None = None) -> Assessment:
    regression = session.regression
    good, bad, seen = session.good.observation, session.bad.observation, trial.observation
    if seen.status != "ok":
        fails_as_before = regression.about_build and seen.status == bad.status
        return Assessment("no gain" if fails_as_before else "fails", f"{seen.status}: {seen.reason}")
    if seen.figures is None:
        return Assessment("fails", "the build does not hold this kernel")

    lost, won = sum(rises(regression, good, bad)), sum(rises(regression, seen, bad))
    recovered = won / lost if lost > 0 else None
    effect = regression.own_change(bad, seen).sentence()
    good_warps, bad_warps, warps = (_warps(regression, side) for side in (good, bad, seen))
    if bad_warps is not None and warps is not None and bad_warps < (good_warps or 0):
        helps = warps > bad_warps
    else:
        helps = (recovered or 0) >= LEAST_HELP and regression.severity(bad, seen) < MAJOR
    # Under a library's new tuning the rules call any figure minor, which must not pass for a fix.
    is_better = not regression.agree(seen, bad) and (helps or recovered is None or won > 0)
    fixes = is_better and not regression.regressed(good, seen)
    if not fixes and not helps:
        return Assessment("no gain", effect, recovered)

    costs = costs_of(session, kind, trial)
    if price := price_of(kind, price):
        costs.append(Cost(price))
    outcome: Outcome = "fixes" if fixes else "helps"
    if any(cost.is_major for cost in costs):
        outcome = "trades"
    return Assessment(outcome, effect, recovered, tuple(cost.text for cost in costs))


def price_of(kind: Kind, own: str | None) -> str | None:
    return own or _PRICES.get(kind)


def rank(session: RebuildSession, workaround: Workaround) -> tuple[float, ...]:
    """Beyond the good build's level more is not better, and the narrowest change comes first."""
    warps, target = (_warps(session.regression, side.observation) for side in (workaround, session.good))
    recovered = workaround.recovered or 0
    level = min(warps / target, 1) if warps is not None and target else min(recovered, 1)
    outcome, kind = get_args(Outcome).index(workaround.outcome), get_args(Kind).index(workaround.kind)
    if workaround.outcome == "trades":
        kernel = workaround.observation.kernel
        return outcome, -level, (kernel.total_spill_stores or 0) + (kernel.total_spill_loads or 0), kind
    return outcome, workaround.kind == "toolkit", -level, len(workaround.costs), kind, -recovered


def _warps(regression: Regression, observation: Observation) -> int | None:
    """The resident warps, if the finding is about what keeps warps resident."""
    if regression.kind not in OCCUPANCY_KINDS:
        return None
    fit = occupancy_of(observation.kernel, regression.context)
    return fit.warps if fit else None
