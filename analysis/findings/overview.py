"""What `findings`, `run` and `import` end with: the findings, and what those do not cover."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ...common.blocks import Block, Paragraph
from ...db.finding_record import Finding
from ...db.findings import findings_that_may_be_major, load_findings
from .coverage import current_revisions, find_uncovered, unwatched_sentences
from .list_text import block_size_blocks, clear_experiment_sentence, no_findings_sentence

_NOT_KEPT = (
    "This was an experiment, with other flags or another block size than the project's, whose findings stay as they "
    "were. To triage or investigate what it found, make it a variant in ptxwatch.toml."
)


class FindingsOverview(NamedTuple):
    findings: Sequence[Finding]
    caveats: Sequence[Block]


def findings_overview(
    connection: Connection, case_ids: Sequence[int], revision_ids: Sequence[int] = (), everything: bool = False
) -> FindingsOverview:
    """`revision_ids` are those whose coverage is told, by default the current ones."""
    findings = load_findings(connection, everything=everything, case_ids=case_ids)
    unwatched = [] if revision_ids else unwatched_sentences(connection, case_ids)
    revision_ids = revision_ids or current_revisions(connection, case_ids)
    caveats: list[Block] = [Paragraph(sentence) for sentence in unwatched]
    if revision_ids or not unwatched:
        caveats[:0] = _coverage(connection, findings, revision_ids, no_findings_sentence(everything))
    if not everything:
        caveats += block_size_blocks(findings_that_may_be_major(connection, case_ids))
    return FindingsOverview(findings, caveats)


def experiment_overview(
    connection: Connection, found: Sequence[Finding], revision_ids: Sequence[int]
) -> FindingsOverview:
    serious = [finding for finding in found if finding.is_serious]
    caveats = _coverage(connection, serious, revision_ids, clear_experiment_sentence())
    caveats += block_size_blocks([each for each in found if not each.is_serious and each.status == "open"])
    return FindingsOverview(serious, [*caveats, Paragraph(_NOT_KEPT)])


def _coverage(connection: Connection, found: Sequence[Finding], revision_ids: Sequence[int], clear: str) -> list[Block]:
    uncovered = find_uncovered(connection, revision_ids)
    return uncovered.blocks() if found or uncovered.nothing_because else [Paragraph(clear), *uncovered.blocks()]
