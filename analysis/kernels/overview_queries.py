"""The queries behind the overview: a run's news, and one page of kernels by toolkit."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, Row, case, func, select, text

from ...db.cases import is_current_revision
from ...db.changes import News
from ...db.database import MATERIALIZED
from ...db.finding_record import RegressedArch
from ...db.findings import findings_by_id
from ...db.records import DEFAULT_VARIANT
from ...db.schema import builds, changes, kernels, revisions, runs
from ..findings.words import search_words


def news_counts(connection: Connection, run_id: int) -> dict[str, int]:
    query = select(changes.c.change, func.count()).where(changes.c.run_id == run_id).group_by(changes.c.change)
    return {row[0]: row[1] for row in connection.execute(query)}


def first_news(connection: Connection, run_id: int, order: Sequence[str], limit: int) -> list[News]:
    """By the kinds of change in `order`, with critical findings first in each."""
    place = case({change: index for index, change in enumerate(order)}, value=changes.c.change)
    critical = func.json_extract(changes.c.detail, "$.severity") == "critical"
    query = select(changes).where(changes.c.run_id == run_id)
    rows = connection.execute(query.order_by(place, critical.desc(), changes.c.id).limit(limit))
    return [News.from_row(row) for row in rows]


def last_news(connection: Connection) -> Row | None:
    """Its `run_id` and `time`."""
    query = select(changes.c.run_id, changes.c.time).join(runs).order_by(runs.c.position.desc(), changes.c.id.desc())
    return connection.execute(query.limit(1)).first()


def kernel_count(connection: Connection) -> int:
    return connection.execute(select(func.count(kernels.c.history.distinct()))).scalar_one()


def built_places(connection: Connection) -> Sequence[Row]:
    """Each `arch` and `toolkit_id` under which some present source was built, or failed to."""
    current = select(revisions.c.id).where(is_current_revision())
    query = select(builds.c.arch, builds.c.toolkit_id).distinct()
    return connection.execute(query.where(builds.c.revision_id.in_(current), builds.c.status != "unsupported")).all()


def heat_rows(
    connection: Connection, arch: str, kinds: Sequence[str], words: str, offset: int, limit: int | None
) -> Sequence[Row]:
    """The kernels of the present sources that were measured on `arch`, each with the `total` number of them.

    Their worst `finding` of `kinds` gives the order, which so needs no pass over the measurements.
    """
    query = f"""
        WITH current AS {MATERIALIZED} (
          SELECT r.id AS revision_id, case_id, name, variant
          FROM revisions r JOIN cases c ON c.id = case_id WHERE is_current = 1),
        worst AS {MATERIALIZED} (
          SELECT case_id, history, id, max(rank) AS rank FROM findings
          WHERE kind IN (SELECT value FROM json_each(:kinds)) AND instr(archs, :quoted) AND status != 'superseded'
          GROUP BY case_id, history),
        measured AS {MATERIALIZED} (
          SELECT revision_id, case_id, name, variant, history, label FROM current c CROSS JOIN kernels k
          WHERE k.case_name = c.name AND NOT EXISTS (SELECT 1 FROM json_each(:words) word
            WHERE NOT instr(lower(name || ':' || variant || ' ' || module || ' ' || label), lower(word.value)))
            AND EXISTS (SELECT 1 FROM builds b CROSS JOIN measurements m WHERE b.revision_id = c.revision_id
                        AND b.arch = :arch AND m.build_id = b.id AND m.kernel_id = k.id)
          GROUP BY case_id, history)
        SELECT m.*, w.id AS finding, (SELECT count(*) FROM measured) AS total
        FROM measured m LEFT JOIN worst w USING (case_id, history)
        ORDER BY w.rank DESC, name, variant != :default, variant, label, history LIMIT :limit OFFSET :offset"""
    values = {"arch": arch, "quoted": f'"{arch}"', "kinds": json.dumps(kinds), "words": json.dumps(search_words(words))}
    values |= {"default": DEFAULT_VARIANT, "limit": -1 if limit is None else limit, "offset": offset}
    return connection.execute(text(query), values).all()


def serious_sides(connection: Connection, finding: str, arch: str) -> RegressedArch | None:
    """A finding's detail for an arch that regressed, if it is major or critical."""
    for found in findings_by_id(connection, [finding]):
        if found.is_serious and isinstance(detail := found.on(arch), RegressedArch):
            return detail
    return None
