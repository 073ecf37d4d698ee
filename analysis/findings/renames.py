"""Hands a finding's triage and news on when its file or case is renamed, which gives it another id."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from ...db.cases import is_current_revision, load_recipe
from ...db.changes import LastFindingNews, News, add_news, last_finding_news, stamp
from ...db.finding_record import Finding
from ...db.findings import findings_by_id
from ...db.measurements import load_history_figures
from ...db.schema import builds, kernels, revisions
from ...db.triage import TriageEntry, copy_entries, load_entries
from .news import OPENING
from .snapshots import same_episode
from .triage import restate

Likeness = tuple[str, str, str | None]
"""The variant, the kind and the kernel's signature."""


def follow_renames(connection: Connection, run_id: int, present: Mapping[str, Finding]) -> None:
    """`present` are the major and critical findings by id. Call it before their news is recorded."""
    recorded, entries = last_finding_news(connection), load_entries(connection)
    told = {id_: last for id_, last in recorded.items() if last.news.change != "gone"}
    # The latest name comes first, where a file has had several.
    known = [*sorted(told), *sorted(entries.keys() - told.keys())]
    lost = findings_by_id(connection, [id_ for id_ in known if id_ not in present])
    lost = [finding for finding in lost if finding.status == "superseded" and _has_left(connection, finding)]
    if not lost:
        return
    alike: dict[Likeness, list[Finding]] = defaultdict(list)
    for finding in present.values():
        alike[_likeness(connection, finding)].append(finding)
    for old in lost:
        candidates = alike[_likeness(connection, old)]
        if new := _successor(connection, old, candidates, told, entries):
            candidates.remove(new)
            _hand_on(connection, run_id, old, new, recorded)


def _has_left(connection: Connection, finding: Finding) -> bool:
    """Whether its case or kernel is gone. If not, it was mended."""
    current = select(revisions.c.id).where(revisions.c.case_id == finding.case_id, is_current_revision())
    build_ids = connection.scalars(select(builds.c.id).where(builds.c.revision_id.in_(current))).all()
    if finding.history:
        return not load_history_figures(connection, finding.history, build_ids)
    return not build_ids


def _likeness(connection: Connection, finding: Finding) -> Likeness:
    name = connection.scalar(select(kernels.c.short).filter_by(history=finding.history).order_by(kernels.c.short))
    return finding.variant, finding.kind, name


def _successor(
    connection: Connection,
    old: Finding,
    candidates: Sequence[Finding],
    told: Mapping[str, LastFindingNews],
    entries: Mapping[str, list[TriageEntry]],
) -> Finding | None:
    """The one with the same text, or else the one that came just as the old one went."""
    arrived = []
    if last := told.get(old.id):
        arrived = [new for new in candidates if new.id not in told and same_episode(last.snapshot, new)]
    untriaged = [new for new in candidates if old.id in entries and new.id not in entries]
    text = _source_hashes(connection, old)
    for choices in (arrived, untriaged):
        if same := [new for new in choices if text and _source_hashes(connection, new) == text]:
            return same[0]
    return arrived[0] if len(arrived) == 1 and old.history else None


def _source_hashes(connection: Connection, finding: Finding) -> set[str]:
    if (recipe := load_recipe(connection, finding.revision_id)) is None:
        return set()
    own = [unit for unit in recipe.units if unit.source == finding.module]
    return {recipe.files[recipe.path_of(unit)] for unit in own or recipe.units}


def _hand_on(
    connection: Connection, run_id: int, old: Finding, new: Finding, recorded: Mapping[str, LastFindingNews]
) -> None:
    """A rename is no news. It is recorded as already told, so that later news follows on from it."""
    copy_entries(connection, old.id, new.id)
    restate(connection, new)
    last, own = recorded.get(old.id), recorded.get(new.id)
    if last is None or last.news.change == "gone":
        return
    gone = replace(last.news, change="gone", state="superseded", why=f"it is now {new.id}, {new.subject_label}")
    added = [add_news(connection, run_id, old.id, gone, last.snapshot, after=last.news)]
    if own is None or own.news.change == "gone":
        change = "new" if last.news.change in OPENING else last.news.change
        news = News.about(new, change, why=f"it was {old.id}, {old.subject_label}")
        added.append(add_news(connection, run_id, new.id, news, last.snapshot, after=own and own.news))
    stamp(connection, "reported", added)
    stamp(connection, "delivered", added)
