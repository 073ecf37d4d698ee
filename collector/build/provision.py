"""Gets the toolkits that a job asks for."""

from collections.abc import Sequence

from ...common.arch import arch_order, parse_arch
from ...common.errors import WorkError, unknown
from ...common.locations import cache_folder
from ...common.text import counted
from ..toolkits import Toolkit, Wanted, download_size, installed, obtain
from .compile import supply
from .plan import BuildPlan
from .progress import Progress


def provision(wanted: Sequence[Wanted], progress: Progress) -> tuple[list[Toolkit], list[str]]:
    """The toolkits that could be had, and for each other one a line that names it and says why."""
    if missing := [each for each in wanted if not (each.installed or each.unusable)]:
        labels = ", ".join(each.label for each in missing)
        progress.notice(f"Getting {counted(len(missing), 'toolkit')}: {labels}")
        progress.notice(f"Downloading {download_size(missing) / 1e6:,.0f} MB into {cache_folder()}")
    toolkits, problems = [], []
    for each in wanted:
        try:
            toolkits.append(obtain(each, progress.downloading))
        except WorkError as error:
            problems.append(f"toolkit {each.label} could not be had: {error}")
    return toolkits, problems


def supply_jobs(plan: BuildPlan, progress: Progress) -> list[str]:
    """Fetches the headers and libraries that the jobs need. Those that cannot have them are dropped, with a reason."""
    problems: dict[object, str | None] = {}
    jobs = []
    for job in plan.jobs:
        recipe = job.revision.recipe
        key = job.slot.toolkit_id, recipe.libraries, recipe.optimizes_at_link
        if key not in problems:
            try:
                supply(recipe, job.toolkit, progress.downloading)
                problems[key] = None
            except WorkError as error:
                problems[key] = str(error)
        if problems[key] is None:
            jobs.append(job)
    plan.jobs = jobs
    return list(dict.fromkeys(filter(None, problems.values())))


def checked_archs(spellings: Sequence[str], known: Sequence[str], wanted: Sequence[Wanted]) -> list[str]:
    """An arch newer than the `known` ones is valid once a toolkit that builds it is on the machine."""
    archs = {parse_arch(part) for spelling in spellings for part in spelling.replace(";", ",").split(",")}
    valid = set(known)
    if not archs <= valid:
        at_hand = [*installed(), *(obtain(each) for each in wanted if each.installed)]
        valid.update(arch for toolkit in at_hand for arch in toolkit.archs)
    if strange := sorted(archs - valid):
        raise unknown("arch", strange[0], sorted(valid, key=arch_order))
    return sorted(archs, key=arch_order)
