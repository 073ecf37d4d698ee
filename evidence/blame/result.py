"""The result of step 3, and how it reads."""

from typing import Literal

from pydantic import BaseModel

from ...common.blocks import Block, Paragraph, Table
from ..rebuild.observation import Observation
from ..rebuild.samples import SampleVerdict

Culprit = Literal["front end", "ptxas", "both", "headers", "linker", "undetermined"]

CULPRIT_NAMES: dict[Culprit, str] = {
    "front end": "the front end",
    "ptxas": "ptxas",
    "both": "both the front end and ptxas",
    "headers": "the toolkit's headers",
    "linker": "the linker",
    "undetermined": "undetermined",
}


class Crossing(BaseModel, frozen=True):
    """One build, from parts that may belong to different toolkits. Each part is named by its toolkit."""

    front_end: str
    assembler: str
    headers: str | None = None
    """None for NVRTC, which has none."""
    linker: str | None = None
    observation: Observation
    figure: str
    verdict: SampleVerdict


class Blame(BaseModel, frozen=True):
    culprit: Culprit
    reason: str
    """What in the table shows it."""
    crossings: tuple[Crossing, ...]
    notes: tuple[str, ...] = ()
    """What could not be isolated, and what else differs between the sides."""


def blame_sentence(result: Blame) -> str:
    return f"Cause: {CULPRIT_NAMES[result.culprit]}. {result.reason}"


def blame_blocks(result: Blame) -> list[Block]:
    parts = {"headers": "headers", "front_end": "front end", "assembler": "ptxas", "linker": "linker"}
    shown = [part for part in parts if any(getattr(each, part) for each in result.crossings)]
    rows = [[*(getattr(each, part) for part in shown), each.verdict, each.figure] for each in result.crossings]
    return [
        Paragraph(blame_sentence(result)),
        Table("Parts crossed", [*(parts[part] for part in shown), "verdict", "result"], rows),
        *map(Paragraph, result.notes),
    ]
