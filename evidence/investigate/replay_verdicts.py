"""How each cubin of an investigating replay stands to the finding's two sides."""

from ...analysis.findings.replayed import judge_time_step
from ...analysis.rules import MAJOR, OUTPUT, Context, Step
from ...analysis.rules.run_time import milliseconds_text, ratio_text
from ...db.timings import TimeStep
from ..rebuild.observation import Observation
from ..rebuild.samples import SampleVerdict
from ..replay.model import ReplayedKernel


class RowVerdicts:
    """A row is a cubin's label in the replay."""

    def __init__(self, kernel: ReplayedKernel, card: str, kind: str, context: Context, good: str, bad: str) -> None:
        self.card, self.kind, self.good, self.bad, self._context = card, kind, good, bad, context
        self._steps = {(step.before, step.after): step for step in kernel.steps}
        rows = [row for launch in kernel.replayed for row in launch.rows]
        self._errors = {row.label: row.error for row in rows if row.error}

    def step(self, before: str, after: str) -> TimeStep | None:
        if before == after:
            return TimeStep(before, after, None, None, "no difference", 1, 1)
        backward = self._steps.get((after, before))
        return backward.reversed() if backward else self._steps.get((before, after))

    def judged(self, before: str, after: str) -> Step | None:
        step = self.step(before, after)
        return step and judge_time_step(step, self.card, self._context)

    def did_not_run(self, row: str) -> bool:
        return row in self._errors

    def shows(self, before: str, after: str) -> bool:
        step = self.judged(before, after)
        return step is not None and step.loss(self.kind) >= MAJOR

    def verdict(self, row: str) -> SampleVerdict:
        """It is good only if it is also known not to be like the bad side."""
        if row == self.good:
            return "good"
        if self.shows(self.good, row):
            return "bad"
        from_good, from_bad = self.step(self.good, row), self.step(self.bad, row)
        if row in self._errors or from_bad is None:
            return "unknown"
        if self.kind == OUTPUT:
            return "good" if from_bad.verdict == "other outputs" else "unknown"
        return "good" if from_good and from_good.is_settled and from_bad.verdict == "faster" else "unknown"

    def against(self, other: str, row: str) -> str:
        """As in `1.46x slower`, or why that is not known."""
        step = self.step(other, row)
        if row in self._errors:
            return f"did not run: {self._errors[row]}"
        if step is None:
            return "other outputs than the program's own"
        if step.verdict == "other outputs" or self.kind == OUTPUT:
            return "other outputs" if step.verdict == "other outputs" else "the earlier outputs"
        if step.verdict in ("slower", "faster"):
            return ratio_text(step.ratio)
        return "no difference" if step.is_settled else "a difference that was not confirmed"

    def figure(self, row: str, observation: Observation) -> str:
        """Against the good side."""
        registers = observation.kernel.registers
        if registers is None:
            return f"{observation.status}: {observation.reason or 'it has no such kernel'}"
        own = self.step(self.good, self.bad if row == self.good else row)
        if row == self.good:
            measured = f"{milliseconds_text(own.before_ms)} ms" if own and own.before_ms else "the earlier outputs"
        elif own and own.after_ms and own.is_settled and self.kind != OUTPUT and not self.did_not_run(row):
            measured = f"{milliseconds_text(own.after_ms)} ms, {self.against(self.good, row)}"
        else:
            measured = self.against(self.good, row)
        return f"{measured}; {registers} registers"
