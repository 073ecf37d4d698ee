"""All that is known of one finding on one arch, and how it reads in the terminal, in reports and on the dashboard."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from ...common.blocks import Block, Paragraph
from ..blame.result import Blame, blame_blocks, blame_sentence
from ..diff.result import Differences, differences_blocks
from ..rebuild.samples import Sample
from ..reduce import Reduction, reduction_blocks
from ..replay.model import Replay
from ..replay.report import kernel_blocks
from ..timing import Timing, timing_blocks
from ..workarounds import Workaround, Workarounds, workaround_blocks
from .bisection import Bisection, bisection_blocks, bisection_sentence
from .confirm import Confirmation, confirmation_blocks, confirmation_sentence

TITLES = {
    "confirmation": "Confirmation",
    "bisection": "First bad version",
    "blame": "Blame",
    "differences": "What changed",
    "workarounds": "Workarounds",
    "reduction": "Reduced source",
    "timing": "Run time",
}
"""By step, in order. A step is stored under the name of its field."""


class Chapter(NamedTuple):
    step: str
    title: str
    blocks: list[Block]


class Investigation(BaseModel, frozen=True):
    finding: str
    arch: str
    confirmation: Confirmation | None = None
    bisection: Bisection | None = None
    blame: Blame | None = None
    differences: Differences | None = None
    workarounds: Workarounds | None = None
    reduction: Reduction | None = None
    timing: Timing | None = None
    replays: tuple[Replay, ...] = ()
    """The latest of the program on each card, narrowed to the finding's kernel."""
    problems: dict[str, str] = {}
    """By step: why it could not be done, or not in full, this time. Never stored."""
    outdated: dict[str, str] = {}
    """By step: why its stored result is behind the toolkits that are known now."""

    @classmethod
    def from_steps(cls, finding: str, arch: str, steps: Mapping[str, Any]) -> "Investigation":
        return cls.model_validate({"finding": finding, "arch": arch} | {s: steps.get(s) for s in TITLES})

    @property
    def useful_workarounds(self) -> tuple[Workaround, ...]:
        return self.workarounds.useful if self.workarounds else ()

    @property
    def missed_toolkits(self) -> bool:
        """Whether a package source did not answer, so that there may be versions that were not tried."""
        return any(step and not step.sources_answered for step in (self.confirmation, self.bisection))

    @property
    def destinations(self) -> list[Sample]:
        """The toolkits that a user would move to: the newest, and the last good one."""
        found = [self.confirmation and self.confirmation.newest, self.bisection and self.bisection.last_good]
        return [sample for sample in found if sample]

    @property
    def new_destinations(self) -> list[str]:
        """The labels of those that were found after the workarounds were tried."""
        labels = [sample.label for sample in self.destinations]
        return [label for label in labels if self.workarounds and label not in self.workarounds.destinations]

    def answer(self) -> list[str]:
        """A line for each of the main results."""
        lines = []
        if self.confirmation:
            lines.append(confirmation_sentence(self.confirmation))
        if self.bisection:
            lines.append(bisection_sentence(self.bisection))
        if self.blame:
            lines.append(blame_sentence(self.blame))
        if self.workarounds:
            best = self.workarounds.best
            lines.append(
                f"Best workaround: {best.title} ({best.effect_and_costs})."
                if best
                else "No workaround helps without a cost."
            )
        return lines

    def blocks(self, step: str, diffs: bool = True) -> list[Block]:
        """Empty for a step that was not asked for. `diffs` are the long listings of PTX and SASS."""
        renderers = {
            "confirmation": confirmation_blocks,
            "bisection": bisection_blocks,
            "blame": blame_blocks,
            "differences": lambda result: differences_blocks(result, diffs),
            "workarounds": workaround_blocks,
            "reduction": reduction_blocks,
            "timing": timing_blocks,
        }
        result = getattr(self, step)
        blocks: list[Block] = [] if result is None else list(renderers[step](result))
        if step == "timing":
            blocks += [block for replay in self.replays for block in kernel_blocks(replay)]
        if step in self.problems:
            blocks.append(Paragraph(f"{'Not done in full' if blocks else 'Not done'}: {self.problems[step]}"))
        if step in self.outdated:
            blocks.append(Paragraph(f"Out of date: {self.outdated[step]}"))
        return blocks

    def chapters(self, diffs: bool = True, answered: bool = False) -> list[Chapter]:
        """The steps that have something to say, in order. `answered` leaves out the lines that `answer` gives."""
        said = [Paragraph(line) for line in self.answer()] if answered else []
        chapters = (
            Chapter(step, title, [block for block in self.blocks(step, diffs) if block not in said])
            for step, title in TITLES.items()
        )
        return [chapter for chapter in chapters if chapter.blocks]
