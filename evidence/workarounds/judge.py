"""What a compiled change wins back, and what it costs. docs/workarounds.md states the rules for users."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, get_args

from ...analysis.rules.judge import BUILD_RULE, MAJOR, Context, judge_kernel, occupancy_of
from ...db.builds import comparable_figures
from ...db.metrics import OCCUPANCY_KINDS
from ..rebuild.loss import rises
from ..rebuild.regression import Observation
from ..rebuild.session import RebuildSession, Trial
from .model import Kind, Outcome, Workaround

Figures = Mapping[str, Any]

_BOUNDS = ("max_threads", "required_threads")
_LIMITS: tuple[Kind, ...] = ("launch bounds", "register cap")
_PRICES: dict[Kind, str] = {
    "global memory": "its reads no longer go through the constant cache",
    "optimisation": "all of the case is optimised less",
}
"""Costs that no figure shows."""
_LEAST_HELP = 0.25
_MOST_KERNELS_NAMED = 3


class Judgement(NamedTuple):
    outcome: Outcome
    effect: str
    recovered: float | None = None
    costs: tuple[str, ...] = ()


class _Cost(NamedTuple):
    text: str
    serious: bool


def judge(session: RebuildSession, kind: Kind, trial: Trial, price: str | None = None) -> Judgement:
    regression, good, bad, seen = (
        session.regression,
        session.good.observation,
        session.bad.observation,
        trial.observation,
    )
    if seen.status != "ok":
        if regression.rule is BUILD_RULE and seen.status == bad.status:
            return Judgement("no gain", f"{seen.status}: {seen.reason}")
        return Judgement("fails", f"{seen.status}: {seen.reason}")
    if seen.figures is None:
        return Judgement("fails", "the build does not hold this kernel")
    if kind == "launch bounds":
        seen = seen.model_copy(update={"figures": _with_bounds_of(bad.figures or {}, seen.figures)})
    lost, won = sum(rises(regression, good, bad)), sum(rises(regression, seen, bad))
    recovered = won / lost if lost > 0 else None
    same = regression.agree(seen, bad)
    effect = "no change" if same else regression.change(bad, seen).sentence()
    warps, warps_before = _warps(session, seen), _warps(session, bad)
    if warps_before is not None and warps is not None and warps_before < (_warps(session, good) or 0):
        gains = warps > warps_before
    else:
        gains = (recovered or 0) >= _LEAST_HELP and regression.severity(bad, seen) < MAJOR
    # Under a library's new tuning the rules call any figure minor, which must not pass for a fix.
    fixed = not same and not regression.regressed(good, seen) and (gains or recovered is None or won > 0)
    if not fixed and not gains:
        return Judgement("no gain", effect, recovered)
    costs = list(_costs(session, kind, trial))
    if price := price or _PRICES.get(kind):
        costs.append(_Cost(price, False))
    outcome = "trades" if any(cost.serious for cost in costs) else "fixes" if fixed else "helps"
    return Judgement(outcome, effect, recovered, tuple(cost.text for cost in costs))


def rank(session: RebuildSession, workaround: Workaround) -> tuple[float, ...]:
    """Beyond the good build's level more is not better, and the narrowest change comes first."""
    warps, target = _warps(session, workaround.observation), _warps(session, session.good.observation)
    recovered = workaround.recovered or 0
    level = min(warps / target, 1) if warps is not None and target else min(recovered, 1)
    spilled = [(workaround.observation.figures or {}).get(name) or 0 for name in ("spill_stores", "spill_loads")]
    outcome, kind = get_args(Outcome).index(workaround.outcome), get_args(Kind).index(workaround.kind)
    if workaround.outcome == "trades":
        return outcome, -level, sum(spilled), kind
    return outcome, workaround.kind == "toolkit", -level, len(workaround.costs), kind, -recovered


def _warps(session: RebuildSession, observation: Observation) -> int | None:
    """None unless the finding is about what keeps warps resident."""
    if session.regression.rule.kind not in OCCUPANCY_KINDS:
        return None
    resident = occupancy_of(observation.figures or {}, session.regression.context)
    return resident and resident.warps


def _with_bounds_of(model: Figures, figures: Figures) -> dict[str, Any]:
    """The rules take other bounds for a library's retuning, and would excuse anything that came with them."""
    return {**figures, **{name: model.get(name) for name in _BOUNDS}}


def _kernels(trial: Trial) -> dict[tuple[str, str], tuple[str, str, Figures]]:
    """Brief name, symbol and figures. A library's kernel goes by its family, where that tells it from the rest."""
    result = trial.compiled.result
    pairs = list(zip(result.figures.measurements, result.names, strict=True))
    families = [(each.module, name.family) for each, name in pairs]
    return {
        (each.module, name.family if name.family and families.count(family) == 1 else name.full): (
            name.brief,
            each.symbol,
            comparable_figures(each),
        )
        for (each, name), family in zip(pairs, families, strict=True)
    }


def _costs(session: RebuildSession, kind: Kind, trial: Trial) -> Iterator[_Cost]:
    regression, good = session.regression, _kernels(session.good)
    before, after = _kernels(session.bad) or good, _kernels(trial)
    own = regression.kernel_in(trial.compiled.result)
    others = []
    for key, (name, symbol, figures) in after.items():
        if key not in before:
            continue
        is_own = own is not None and (own.module, own.symbol) == (key[0], symbol)
        context = regression.context if is_own else Context.of(regression.settings, name, regression.arch)
        sides = [side[key][2] for side in (before, good) if key in side]
        costs = list(_kernel_costs(sides, figures, context, kind, regression.rule.kind if is_own else None))
        if is_own:
            yield from costs
        elif costs:
            others.append(_Cost(f"{name}: " + ", ".join(c.text for c in costs), any(c.serious for c in costs)))
    others.sort(key=lambda cost: not cost.serious)
    yield from others[:_MOST_KERNELS_NAMED]
    if rest := others[_MOST_KERNELS_NAMED:]:
        yield _Cost(f"{len(rest):,} more of the case's kernels get worse", rest[0].serious)
    if len(after) < len(before) and kind != "toolkit":
        yield _Cost(f"loses {len(before) - len(after):,} of the case's kernels", True)


def _kernel_costs(
    sides: list[Figures], figures: Figures, context: Context, kind: Kind, but_for: str | None
) -> Iterator[_Cost]:
    """What is worse than in the bad build, `sides[0]`, and was not as bad in the good one."""
    old, new = occupancy_of(sides[0], context), occupancy_of(figures, context)
    if old and new and old.warps and not new.warps:
        yield _Cost(f"cannot launch {new.block_size} threads", True)
        return
    if kind == "launch bounds":
        limit = figures.get("max_threads")
        if limit and context.block_size is None and old and limit < old.max_block_size:
            yield _Cost(f"blocks of more than {limit} threads no longer launch", False)
        figures = _with_bounds_of(sides[0], figures)
    against_good = {verdict.kind: verdict.severity for verdict in judge_kernel(sides[-1], figures, context)}
    for verdict in judge_kernel(sides[0], figures, context):
        if verdict.kind == but_for or verdict.kind not in against_good:
            continue
        serious = min(verdict.severity, against_good[verdict.kind]) >= MAJOR
        if verdict.kind == "local memory":
            yield _Cost(verdict.change.sentence(), serious or kind in _LIMITS)
        elif serious or (verdict.kind in OCCUPANCY_KINDS and old and new and new.warps < old.warps):
            yield _Cost(verdict.change.sentence(), serious)
