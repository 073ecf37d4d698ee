"""What a night did not cover, so that its silence is not taken for an all-clear."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from ...analysis.findings.record_news import record_problem
from ...db.builds import StoredBuild, load_builds
from ...db.changes import News, add_news
from ...db.labels import label_case
from ...db.runs import matrix_of
from ...db.schema import builds, cases
from ...db.toolkits import StoredToolkit, load_toolkits


def record_coverage(connection: Connection, run_id: int, complete: bool = True) -> str | None:
    """`complete` says whether the run did all its work. Returns a notice for what is by design, and so is no news."""
    matrix, stored = matrix_of(connection, run_id), load_toolkits(connection)
    toolkits = [toolkit for toolkit in stored.values() if toolkit.id in matrix.toolkit_ids]
    for arch in matrix.archs:
        if toolkits and arch not in (toolkits[-1].archs or [arch]):
            news = News(change="dropped", summary=_dropped(arch, toolkits), archs=[arch])
            add_news(connection, run_id, f"arch {arch}", news, mark=arch)
    inside = builds.c.toolkit_id.in_(matrix.toolkit_ids) & builds.c.arch.in_(matrix.archs)
    made = load_builds(connection, stored, builds.c.revision_id.in_(matrix.revision_ids), inside)
    if _any_compared(made):
        return None
    if complete and len(toolkits) == 1 and any(build.status == "ok" for build in made):
        return f"Nothing was compared, as {toolkits[0].title} is the only toolkit."
    record_problem(connection, run_id, _why_nothing(connection, made), "uncompared")
    return None


def _dropped(arch: str, toolkits: Sequence[StoredToolkit]) -> str:
    able = [place for place, toolkit in enumerate(toolkits) if arch in (toolkit.archs or ())]
    if not able:
        return f"none of the night's toolkits builds {arch}, so it is not watched"
    last, first_without = toolkits[able[-1]], toolkits[able[-1] + 1]
    return f"{first_without.title} does not build {arch}, so it is watched only up to {last.title}"


def _any_compared(made: Sequence[StoredBuild]) -> bool:
    """Whether a build that has kernels is followed by a like one, which may have failed."""
    with_kernels = set()
    for build in made:
        lane = build.revision_id, build.arch, build.toolkit.compiler
        if lane in with_kernels and build.status != "unsupported" and not build.provisional:
            return True
        if build.status == "ok" and build.kernel_count:
            with_kernels.add(lane)
    return False


def _why_nothing(connection: Connection, made: Sequence[StoredBuild]) -> str:
    lacking = sorted((build for build in made if build.status != "ok"), key=lambda build: build.status == "unsupported")
    if not lacking:
        return "no two toolkits built a kernel of the same case for the same arch"
    first = lacking[0]
    case = connection.execute(select(cases.c.name, cases.c.variant).filter_by(id=first.case_id)).one()
    where = f"{label_case(case.name, case.variant)} under {first.toolkit.title} for {first.arch}"
    return f"{len(lacking):,} of {len(made):,} builds gave no figures. The first is {where}: {first.reason}"
