"""What a move leaves open about launches, though it breaks none and loses nothing major."""

from sqlalchemy import Connection

from ...common.text import counted
from ...db.labels import label_subject
from ...db.measurements import load_history_figures
from ..findings.contexts import Contexts
from ..rules import LAUNCH, MINOR, judge_launch
from ..rules.verdicts import would_be_major
from . import queries
from .comparison import Comparison


def open_launches(connection: Connection, comparison: Comparison) -> list[str]:
    """A sentence for each sort. It names the first kernel, and counts the others."""
    return [*_never_launching(connection, comparison), *_without_block_size(connection, comparison)]


def _never_launching(connection: Connection, comparison: Comparison) -> list[str]:
    pairs = {(pair.after.case_id, pair.after.arch): pair for pair in comparison.kernels.pairs.builds}
    contexts, sentences = Contexts(connection), {}
    for (case_id, history, kind, arch), finding in sorted(queries.serious_findings(connection).items(), key=str):
        if kind != LAUNCH or history is None or not (pair := pairs.get((case_id, arch))):
            continue
        sides = load_history_figures(connection, history, [build.id for build in pair])
        refused = [
            build
            for build in pair
            if build.id in sides and judge_launch(sides[build.id][2], contexts.of(case_id, history, build.arch))
        ]
        if len(refused) == len(pair):
            subject = _subject(connection, comparison, case_id, sides[pair.after.id][0])
            sentences.setdefault(finding, f"{subject} launches on neither side, on {arch} (finding {finding})")
    return [_with_others(next(iter(sentences.values())), len(sentences) - 1)] if sentences else []


def _without_block_size(connection: Connection, comparison: Comparison) -> list[str]:
    kernels = comparison.kernels
    unsettled = [
        (pair, lead.change.major_at)
        for pair, lead, _ in (*kernels.listed["hurt"], *kernels.listed["mixed"])
        if lead and lead.severity == MINOR and lead.change.major_at
    ]
    if not unsettled:
        return []
    first, sizes = unsettled[0]
    build = kernels.pairs.builds[first.place].after
    subject = _subject(connection, comparison, build.case_id, first.kernel_id)
    sentence = f"No block size is known for {subject}, whose loss on {build.arch} {would_be_major(sizes)}"
    others = len({pair.kernel_id for pair, _ in unsettled}) - 1
    return [_with_others(sentence, others)]


def _subject(connection: Connection, comparison: Comparison, case_id: int, kernel_id: int) -> str:
    case = comparison.cases[case_id]
    return label_subject(case.name, case.variant, queries.kernel_labels(connection, [kernel_id])[kernel_id].label)


def _with_others(sentence: str, others: int) -> str:
    return f"{sentence}. The same holds for {counted(others, 'more kernel')}." if others else f"{sentence}."
