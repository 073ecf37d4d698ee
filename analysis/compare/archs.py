"""Two archs side by side, under one toolkit: what does a new GPU do?"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

from ...common.errors import InputError
from ...db.builds import StoredBuild
from ...db.cases import StoredCase, load_cases
from ...db.results import Selection
from ...db.toolkits import StoredToolkit, load_toolkits
from . import queries
from .comparison import EVERYTHING, Answer, compare_matched
from .kept import remembered
from .matching import Matched, Skipped, absence, add_pair, has_failed, is_decided
from .move import End, Move
from .queries import BuildPair

_NAMED_AS_ARCH = re.compile(r"\s*(?:sm|compute|cc)[_ -]?\d", re.IGNORECASE)


def names_archs(first: str, second: str) -> bool:
    """A bare `12.0` is a toolkit, so an arch needs its prefix here."""
    one, other = (bool(_NAMED_AS_ARCH.match(name)) for name in (first, second))
    if one != other:
        raise InputError(f"of {first} and {second} only one is an arch. Name two toolkits, or two archs as in sm_90.")
    return one


def compare_archs(connection: Connection, before: str, after: str, selection: Selection = EVERYTHING) -> Answer:
    """Under the toolkit of the selection that has built most cases for both, and of those the newest."""
    if before == after:
        raise InputError(f"that is {before} twice. Name two different archs.")
    question = "archs", before, after, tuple(selection.case_ids), tuple(selection.toolkit_ids)
    return remembered(connection, question, lambda: _answer(connection, before, after, selection))


def _answer(connection: Connection, before: str, after: str, selection: Selection) -> Answer:
    stored, ages = load_toolkits(connection), queries.revision_ages(connection)
    candidates = [stored[toolkit_id] for toolkit_id in selection.toolkit_ids or stored]
    builds = queries.selected_builds(connection, candidates, Selection(selection.case_ids, archs=(before, after)))
    if not builds:
        raise InputError(f"none of these cases and toolkits has a build for {before} or {after}. --build makes them.")
    toolkit = _best_toolkit(builds, ages)
    cases = {case.id: case for case in load_cases(connection)}
    matched = _match([build for build in builds if build.toolkit is toolkit], before, after, cases, ages)
    move = Move("arch", End(before, before), End(after, after), toolkit.title)
    comparison = compare_matched(connection, move, [toolkit], matched, selection.case_ids)
    return Answer(None, [comparison], comparison)


def _best_toolkit(builds: Iterable[StoredBuild], ages: Mapping[int, int]) -> StoredToolkit:
    archs: dict[StoredToolkit, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for build in builds:
        of_revision = archs[build.toolkit][build.revision_id]
        if is_decided(build):
            of_revision.add(build.arch)

    def merit(toolkit: StoredToolkit) -> tuple[int, int, int]:
        whole = [revision for revision, built in archs[toolkit].items() if len(built) == 2]
        return sum(not ages[revision] for revision in whole), bool(whole), toolkit.order

    return max(archs, key=merit)


def _match(
    builds: Sequence[StoredBuild], before: str, after: str, cases: Mapping[int, StoredCase], ages: Mapping[int, int]
) -> Matched:
    by_case: dict[int, dict[str, dict[int, StoredBuild]]] = defaultdict(lambda: {before: {}, after: {}})
    for build in builds:
        by_case[build.case_id][build.arch][ages[build.revision_id]] = build
    matched = Matched()
    for case_id, by_arch in sorted(by_case.items()):
        old, new = by_arch[before], by_arch[after]
        if shared := old.keys() & new.keys():
            add_pair(matched, cases[case_id], BuildPair(old[min(shared)], new[min(shared)]))
            continue
        lacking = before if new else after
        reason = "built from different revisions of the source" if old and new else None
        reason = reason or absence(builds[0].toolkit, lacking, None)
        failed = next(filter(has_failed, new.values()), None)
        matched.skipped.append(
            Skipped(cases[case_id], lacking, reason, old[min(old)].kernel_count if old else 0, failed)
        )
    return matched
