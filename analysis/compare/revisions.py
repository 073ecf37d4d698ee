"""Two revisions side by side: what did a new version of the code, or of a library, do?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from ...collector.git.commit_copy import find_commit
from ...collector.git.repository import repository_of
from ...common.errors import InputError, unknown
from ...common.text import listed
from ...db.builds import StoredBuild
from ...db.cases import LATEST_FIRST, StoredCase, load_cases
from ...db.results import Selection
from ...db.schema import checkouts, commits, revisions
from ...db.toolkits import load_toolkits
from . import queries
from .comparison import EVERYTHING, Answer, compare_matched
from .matching import Matched, Skipped, add_pair, has_failed, is_decided, slot_order
from .move import End, Move
from .queries import BuildPair
from .revision_names import revision_names

_SHORTEST_PREFIX = 6
_EDITS = "+edits"

Revisions = dict[int, int]
"""By the id of each case, the id of one of its revisions."""


def compare_revisions(connection: Connection, before: str, after: str, selection: Selection = EVERYTHING) -> Answer:
    """Each name is an import's label, the start of a revision's hash, or a git commit at which a run was made."""
    old, new = (_revisions_named(connection, name, selection.case_ids) for name in (before, after))
    if before == after:
        raise InputError(f"that is {before} twice. Name two different revisions.")
    stored = load_toolkits(connection)
    toolkits = [stored[toolkit_id] for toolkit_id in selection.toolkit_ids or stored]
    asked = list(selection.case_ids or old | new)
    builds = queries.selected_builds(connection, toolkits, Selection(asked, archs=selection.archs), any_revision=True)
    move = Move("revision", End(before, before), End(after, after))
    matched = _match(builds, old, new, {case.id: case for case in load_cases(connection)}, move)
    sides = [(pair.before.toolkit.title, pair.after.toolkit.title) for pair in matched.chosen]
    move = move._replace(under=listed((a if a == b else f"{a} and {b}" for a, b in sides), 3))
    used = [build.toolkit for pair in matched.chosen for build in pair] or toolkits
    comparison = compare_matched(connection, move, used, matched, asked)
    return Answer(None, [comparison], comparison)


def _revisions_named(connection: Connection, name: str, case_ids: Sequence[int]) -> Revisions:
    """Where a case has several by one name, as with edits on top of a commit, it is the one seen last."""
    query = select(
        *revisions.c["case_id", "id", "hash"], revisions.c.recipe.is_not(None).label("built"), checkouts.c.dirty
    ).add_columns(commits.c.hash.label("commit"))
    query = query.select_from(revisions.outerjoin(checkouts).outerjoin(commits)).order_by(*LATEST_FIRST)
    rows = connection.execute(query.where(revisions.c.case_id.in_(case_ids)) if case_ids else query).all()[::-1]
    if labelled := {row.case_id: row.id for row in rows if row.hash == name}:
        return labelled
    commit, dirty = _commit_named(name.removesuffix(_EDITS)), name.endswith(_EDITS)
    if at_commit := {row.case_id: row.id for row in rows if _starts(row.commit, commit) and row.dirty == dirty}:
        return at_commit
    if by_hash := {row.case_id: row.id for row in rows if row.built and _starts(row.hash, name)}:
        return by_hash
    raise unknown("revision in this database:", name, revision_names(connection, case_ids))


def _commit_named(name: str) -> str:
    """The hash of a tag or a branch of the working folder's repository. Any other name stays as it is."""
    top = repository_of(Path.cwd())
    try:
        return find_commit(top, name).hash if top else name
    except InputError:
        return name


def _starts(whole: str | None, start: str) -> bool:
    return whole is not None and len(start) >= _SHORTEST_PREFIX and whole.startswith(start.lower())


def _match(
    builds: Sequence[StoredBuild], old: Revisions, new: Revisions, cases: Mapping[int, StoredCase], move: Move
) -> Matched:
    slots: dict[tuple[int, str], list[StoredBuild]] = defaultdict(list)
    for build in builds:
        if build.revision_id in (old.get(build.case_id), new.get(build.case_id)):
            slots[build.case_id, build.arch].append(build)
    matched = Matched()
    for case_id, arch in sorted(slots, key=slot_order):
        first, second = (
            [build for build in slots[case_id, arch] if build.revision_id == side.get(case_id)] for side in (old, new)
        )
        pairs = [BuildPair(a, b) for a in first for b in second if a.toolkit.compiler == b.toolkit.compiler]
        if pairs:
            add_pair(matched, cases[case_id], max(pairs, key=_preference))
            continue
        lacking = move.before if second else move.after
        reason = "built by different compilers" if first and second else f"not measured in {lacking.title}"
        kernels = max((build.kernel_count for build in first), default=0)
        matched.skipped.append(Skipped(cases[case_id], arch, reason, kernels, next(filter(has_failed, second), None)))
    return matched


def _preference(pair: BuildPair) -> tuple[int, ...]:
    """Builds with a result; one toolkit for both; the newest. A library's versions may share none."""
    a, b = pair.before.toolkit, pair.after.toolkit
    return all(map(is_decided, pair)), a is b, b.order, a.order
