"""Finds the stored builds whose front end read a given text, and copies their figures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from sqlalchemy import Connection, literal, select

from .blobs import load_blob
from .builds import BuildResult, CitedLine, Slot
from .records import Diagnostic, Figures
from .schema import PARTS_OF_A_BUILD, builds, revisions

KnownTexts = Mapping[str, Sequence[CitedLine]]
"""By a text's key, the lines that its build's messages name."""

_MOST_REVISIONS = 50
_REUSABLE = builds.c.text_key.is_not(None), builds.c.log.is_not(None)


def load_known_texts(connection: Connection, case_id: int) -> Mapping[tuple[int, str], KnownTexts]:
    """By toolkit and arch, those of a variant's latest revisions."""
    latest = select(revisions.c.id).filter_by(case_id=case_id).order_by(revisions.c.id.desc()).limit(_MOST_REVISIONS)
    query = select(*builds.c["toolkit_id", "arch", "text_key", "cited_lines"])
    known: dict[tuple[int, str], dict[str, list[CitedLine]]] = defaultdict(dict)
    for row in connection.execute(query.where(builds.c.revision_id.in_(latest), *_REUSABLE)):
        known[row.toolkit_id, row.arch][row.text_key] = [CitedLine(*each) for each in row.cited_lines or ()]
    return dict(known)


def load_same_text(connection: Connection, slot: Slot, text_key: str) -> tuple[int, BuildResult] | None:
    """The id and the result, less the figures, of the variant's build that was last stored with this text."""
    case_id = select(revisions.c.case_id).filter_by(id=slot.revision_id).scalar_subquery()
    of_variant = builds.c.revision_id.in_(select(revisions.c.id).where(revisions.c.case_id == case_id))
    has_the_text = builds.c.text_key.startswith(text_key.partition(" ")[0])
    query = select(builds).where(of_variant, has_the_text, builds.c.key != slot.key, *_REUSABLE)
    row = connection.execute(query.order_by(builds.c.run_id.desc()).limit(1)).first()
    if row is None:
        return None
    plain = {each.name: getattr(row, each.name) for each in fields(BuildResult) if each.name in builds.c}
    return row.id, replace(
        BuildResult(**plain),
        figures=Figures(diagnostics=tuple(Diagnostic(**each) for each in row.diagnostics or ())),
        log=load_blob(connection, row.log).decode(),
        cited_lines=tuple(CitedLine(*each) for each in row.cited_lines or ()),
    )


def copy_figures(connection: Connection, source_id: int, target_id: int) -> None:
    """Both are builds of one case, and the target has no figures yet."""
    for table in PARTS_OF_A_BUILD:
        values = [literal(target_id) if column is table.c.build_id else column for column in table.c]
        rows = select(*values).where(table.c.build_id == source_id)
        connection.execute(table.insert().from_select(table.c.keys(), rows))
    count = connection.scalar(select(builds.c.kernel_count).filter_by(id=source_id))
    connection.execute(builds.update().filter_by(id=target_id).values(kernel_count=count))
