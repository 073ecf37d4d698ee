"""What a night did not cover, so that its silence is not taken for an all-clear."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from ...analysis.findings.coverage import any_compared, dropped_archs
from ...analysis.findings.record_news import record_problem
from ...db.builds import StoredBuild, load_builds
from ...db.changes import News, add_news
from ...db.labels import label_case
from ...db.runs import matrix_of
from ...db.schema import builds, cases, timings
from ...db.toolkits import load_toolkits


def record_coverage(connection: Connection, run_id: int, complete: bool = True) -> str | None:
    """`complete` says whether the run did all its work. Returns a notice for what is by design, and so is no news."""
    matrix, stored = matrix_of(connection, run_id), load_toolkits(connection)
    toolkits = [toolkit for toolkit in stored.values() if toolkit.id in matrix.toolkit_ids]
    for arch, summary in dropped_archs(matrix.archs, toolkits).items():
        add_news(connection, run_id, f"arch {arch}", News(change="dropped", summary=summary, archs=[arch]), mark=arch)
    inside = builds.c.toolkit_id.in_(matrix.toolkit_ids) & builds.c.arch.in_(matrix.archs)
    made = load_builds(connection, stored, builds.c.revision_id.in_(matrix.revision_ids), inside)
    if any_compared(made):
        return None
    if complete and len(toolkits) == 1 and any(build.status == "ok" for build in made):
        return f"Nothing was compared, as {toolkits[0].title} is the only toolkit."
    record_problem(connection, run_id, _why_nothing(connection, made), "uncompared")
    return None


def record_untimed(connection: Connection, run_id: int, why: str) -> None:
    """It is told once, and again only if something was timed in between."""
    last_timed = connection.scalar(select(func.max(timings.c.time)))
    add_news(connection, run_id, "replay", News(change="untimed", summary=why), mark=last_timed or "never")


def _why_nothing(connection: Connection, made: Sequence[StoredBuild]) -> str:
    lacking = sorted((build for build in made if build.status != "ok"), key=lambda build: build.status == "unsupported")
    if not lacking:
        return "no two toolkits built a kernel of the same case for the same arch"
    first = lacking[0]
    case = connection.execute(select(cases.c.name, cases.c.variant).filter_by(id=first.case_id)).one()
    where = f"{label_case(case.name, case.variant)} under {first.toolkit.title} for {first.arch}"
    return f"{len(lacking):,} of {len(made):,} builds gave no figures. The first is {where}: {first.reason}"
