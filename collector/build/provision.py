"""Gets the toolkits that a job asks for."""

from collections.abc import Collection, Sequence

from ...common.arch import arch_order, parse_arch
from ...common.errors import WorkError, unknown
from ...common.locations import cache_folder
from ...common.text import counted, rough_time
from ..toolkits import Toolkit, Wanted, download_sizes, installed, obtain
from ..toolkits.contents import DownloadProgress
from .compile import supply
from .plan import BuildPlan
from .progress import Progress

Obtained = Toolkit | str
"""Or a line that names the toolkit and says why it could not be had."""

_USUAL_MBITS = 100


def provision(wanted: Sequence[Wanted], progress: Progress) -> tuple[list[Toolkit], list[str]]:
    """The toolkits that could be had, and the problem with each other one."""
    announce_downloads(wanted, progress)
    return split_problems([obtained(each, progress.downloading) for each in wanted])


def announce_downloads(wanted: Sequence[Wanted], progress: Progress) -> dict[Wanted, int]:
    """Returns the bytes of each toolkit that must be downloaded, the smallest first."""
    if not (missing := [each for each in wanted if not (each.installed or each.unusable)]):
        return {}
    progress.notice(f"Getting {counted(len(missing), 'toolkit')}: {', '.join(each.label for each in missing)}")
    sizes = download_sizes(missing)
    size = sum(sizes.values())
    time = rough_time(size * 8 / (_USUAL_MBITS * 1e6))
    progress.notice(f"Downloading {size / 1e6:,.0f} MB into {cache_folder()} ({time} at {_USUAL_MBITS} Mbit/s)")
    return sizes


def obtained(wanted: Wanted, progress: DownloadProgress) -> Obtained:
    try:
        return obtain(wanted, progress)
    except WorkError as error:
        return f"toolkit {wanted.label} could not be had: {error}"


def split_problems(outcomes: Collection[Obtained]) -> tuple[list[Toolkit], list[str]]:
    toolkits = [each for each in outcomes if not isinstance(each, str)]
    return toolkits, [each for each in outcomes if isinstance(each, str)]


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
