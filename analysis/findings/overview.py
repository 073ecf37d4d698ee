"""What `findings`, `run` and `import` end with: the findings, and what those do not cover."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ...common.blocks import Block, Paragraph
from ...db.finding_record import Finding
from ...db.findings import findings_that_may_be_major, load_findings
from .coverage import current_revisions, find_uncovered
from .list_text import block_size_blocks, no_findings_sentence


class FindingsOverview(NamedTuple):
    findings: Sequence[Finding]
    caveats: Sequence[Block]


def findings_overview(
    connection: Connection, case_ids: Sequence[int], revision_ids: Sequence[int] = (), everything: bool = False
) -> FindingsOverview:
    """`revision_ids` are those whose coverage is told, by default the current ones."""
    findings = load_findings(connection, everything=everything, case_ids=case_ids)
    uncovered = find_uncovered(connection, revision_ids or current_revisions(connection, case_ids))
    caveats: list[Block] = []
    if not findings and not uncovered.nothing_because:
        caveats.append(Paragraph(no_findings_sentence(everything)))
    caveats += uncovered.blocks()
    if not everything:
        caveats += block_size_blocks(findings_that_may_be_major(connection, case_ids))
    return FindingsOverview(findings, caveats)
