"""The builds that failed, counted and grouped by their cause."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from ...common.text import listed
from ...db.builds import load_builds
from ...db.cases import is_current_revision
from ...db.run_grid import FAILURES
from ...db.runs import Matrix
from ...db.schema import builds, revisions
from ...db.toolkits import load_toolkits
from ..findings.causes import BuildError, Cause, FailedBuild, failed_build, group_by_cause

_MOST_READ = 200


class Failures(NamedTuple):
    builds: int
    causes: Sequence[Cause]
    unread: int
    """The builds beyond the first few hundred, whose errors are in no cause."""


def present_failures(connection: Connection) -> Failures:
    return _failures(connection, builds.c.revision_id.in_(select(revisions.c.id).where(is_current_revision())))


def failures_in(connection: Connection, matrix: Matrix) -> Failures:
    places = builds.c.toolkit_id.in_(matrix.toolkit_ids), builds.c.arch.in_(matrix.archs)
    return _failures(connection, builds.c.revision_id.in_(matrix.revision_ids), *places)


def _failures(connection: Connection, *conditions: ColumnElement[bool]) -> Failures:
    """An error that several toolkits give is one cause."""
    failed = load_builds(connection, load_toolkits(connection), builds.c.status.in_(FAILURES), *conditions)
    read = [failed_build(connection, build) for build in failed[-_MOST_READ:]]
    alike: dict[tuple[BuildError, ...], list[FailedBuild]] = defaultdict(list)
    for each in read:
        alike[tuple(each.errors)].append(each)
    joined = []
    for group in alike.values():
        toolkits = listed((each.toolkit for each in group), 3)
        joined += [each._replace(toolkit=toolkits) for each in group]
    return Failures(len(failed), group_by_cause(joined), len(failed) - len(read))
