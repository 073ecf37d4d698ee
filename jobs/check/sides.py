"""Builds the sides of a check: the present sources, and those of another commit."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...analysis.compare.comparison import compare_sides
from ...analysis.compare.upgrade import UpgradeVerdict, upgrade_verdict
from ...analysis.findings.wording import case_label
from ...collector.build.progress import Progress, WithoutFindings
from ...collector.cases import Case
from ...collector.sources.asked import recalled
from ...collector.sources.revision import Revision
from ...common.errors import InputError
from ...db.builds import load_builds
from ...db.database import Database
from ...db.kernels import load_kernels
from ...db.results import Selection
from ...db.runs import matrix_of
from ...db.schema import builds, cases, revisions
from ...db.toolkits import load_toolkits
from ..run import PreparedRun, run_matrix
from .state import State, load_state

Frozen = tuple[Case, Revision]


class Side(NamedTuple):
    state: State
    problems: list[str]
    toolkit_ids: Sequence[int]
    case_ids: Sequence[int] = ()
    revision_ids: Sequence[int] = ()


def label_of(case: Case) -> str:
    return case_label({"case": case.name, "variant": case.variant})


def build_side(prepared: PreparedRun, database: Database, progress: Progress) -> Side:
    report = run_matrix(prepared, database, WithoutFindings(progress))
    with database.read() as connection:
        matrix, toolkits = matrix_of(connection, report.run_id), load_toolkits(connection)
        ids = matrix.toolkit_ids
        if len({(toolkits[id_].version, toolkits[id_].compiler) for id_ in ids}) < len(ids):
            raise InputError("two of the toolkits have one version, and a check cannot tell them apart. Keep one.")
        states = [_stored_state(connection, frozen, ids, prepared.archs) for frozen in report.cases]
    joined = {key: built for state in states for key, built in state.items()}
    return Side(joined, report.problems, ids, report.case_ids, matrix.revision_ids)


def build_commit(
    earlier: Sequence[Frozen], prepared: PreparedRun, present: Side, database: Database, progress: Progress
) -> Side:
    """What the database lacks is built aside, so that an old revision does not become the current one there."""
    state: State = {}
    missing = []
    with database.read() as connection:
        for case, revision in earlier:
            frozen = case, recalled(connection, revision)
            stored = _stored_state(connection, frozen, present.toolkit_ids, prepared.archs)
            whole = len(stored) == len(present.toolkit_ids) * len(prepared.archs)
            if whole and not any(built.provisional for built in stored.values()):
                state |= stored
            else:
                missing.append(frozen)
    if not missing or not present.toolkit_ids:
        return Side(state, [], present.toolkit_ids)
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "commit.db"), create=True) as aside:
        built = build_side(replace(prepared, cases=missing, checkouts=()), aside, progress)
    return built._replace(state=state | built.state)


def upgrade_verdicts(database: Database, before: Side, after: Side, archs: Sequence[str]) -> list[UpgradeVerdict]:
    """On the move from the one toolkit of `before` to each of `after`, as `compare` gives it."""
    selection = Selection(after.case_ids, archs=archs)
    with database.read() as connection:
        toolkits = load_toolkits(connection)
        return [
            upgrade_verdict(connection, compare_sides(connection, [toolkits[old]], [toolkits[new]], selection))
            for old in before.toolkit_ids
            for new in after.toolkit_ids
        ]


def _stored_state(connection: Connection, frozen: Frozen, toolkit_ids: Sequence[int], archs: Sequence[str]) -> State:
    case, revision = frozen
    this = cases.c.name == case.name, cases.c.variant == case.variant, revisions.c.hash == revision.recipe.hash
    revision_id = connection.scalar(select(revisions.c.id).join(cases).where(*this))
    if revision_id is None:
        return {}
    wanted = builds.c.revision_id == revision_id, builds.c.toolkit_id.in_(toolkit_ids), builds.c.arch.in_(archs)
    stored = load_builds(connection, load_toolkits(connection), *wanted)
    return load_state(connection, label_of(case), case.settings, stored, load_kernels(connection, case.name))
