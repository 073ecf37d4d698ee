"""What a kernel did on a GPU: how long it took, and whether its outputs changed."""

from ...db.metrics import RunFigures
from .context import Context
from .verdicts import MAJOR, NONE, Change, Rule, Severity

RUN_TIME, OUTPUT = "run time", "output"
REPLAYED_KINDS = (RUN_TIME, OUTPUT)
"""The kinds of finding that only a replay can show."""

SLOWDOWN = 1.05


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}x slower" if ratio >= 1 else f"{1 / ratio:.2f}x faster"


def milliseconds_text(milliseconds: float) -> str:
    """With four digits, and never an exponent."""
    return f"{milliseconds:,.0f}" if milliseconds >= 999.5 else f"{milliseconds:#.4g}"


def _time_severity(before: RunFigures, after: RunFigures, context: Context) -> Severity:
    old, new = before.milliseconds, after.milliseconds
    return MAJOR if old and new and new >= old * SLOWDOWN else NONE


def _describe_time(before: RunFigures, after: RunFigures, context: Context) -> Change:
    old, new = before.milliseconds or 0, after.milliseconds or 0
    effect = f"{milliseconds_text(old)} -> {milliseconds_text(new)} ms a launch"
    return Change(f"{ratio_text(new / old)} on {after.card}", (effect,), 1 - min(old, new) / max(old, new))


def _outputs_severity(before: RunFigures, after: RunFigures, context: Context) -> Severity:
    return MAJOR if before.other_outputs is False and after.other_outputs else NONE


def _describe_outputs(before: RunFigures, after: RunFigures, context: Context) -> Change:
    if after.other_outputs:
        return Change(f"other outputs on {after.card}", ("they differ by more than rounding",), 1)
    return Change(f"the earlier outputs again on {after.card}", size=1)


RUN_RULES = (
    Rule(RUN_TIME, ("milliseconds",), _time_severity, _describe_time, ("card",)),
    Rule(OUTPUT, ("other_outputs",), _outputs_severity, _describe_outputs, ("card",)),
)
