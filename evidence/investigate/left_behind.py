"""The timings and reductions of findings that are no more. They cost a GPU or a long search, so they are kept."""

from collections.abc import Iterator

from sqlalchemy import Connection

from ...analysis.findings.write_up import finding_id
from ...analysis.rules import KINDS
from ...common.blocks import Block, Heading, Paragraph
from ...db.cases import StoredCase
from ...db.evidence import steps_without_a_finding
from ..reduce import Reduction, reduction_blocks
from ..timing import Timing, timing_blocks


def left_behind_blocks(connection: Connection, case: StoredCase, history: str | None) -> list[Block]:
    """Of a kernel, or with no `history` of the case as a whole."""
    kinds = {finding_id(case, history, kind): kind for kind in KINDS}
    blocks: list[Block] = []
    for kept in steps_without_a_finding(connection, list(kinds)):
        what = "Run time" if kept.step == "timing" else "Reduced source"
        about = f"Made on {kept.time[:10]}, for a finding about {kinds[kept.finding]} that the figures no longer show."
        blocks += [Heading(f"{what} of the former finding {kept.finding}", 3), Paragraph(about)]
        blocks += _result(kept.step, kept.result)
    return blocks


def _result(step: str, result: object) -> Iterator[Block]:
    if step == "timing":
        yield from timing_blocks(Timing.model_validate(result))
    else:
        yield from reduction_blocks(Reduction.model_validate(result))
