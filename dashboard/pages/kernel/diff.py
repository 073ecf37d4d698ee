"""On a kernel's page: the chosen build against any other."""

from collections.abc import Mapping
from typing import Any

from dash import html

from ....analysis.kernels.history import KernelHistory, RevisionHistory
from ....analysis.kernels.kernel_builds import builds_by_id
from ....analysis.kernels.show import Cell
from ....common.compilers import toolkit_title
from ....evidence.diff.two_builds import KernelDiff, diff_blocks
from ... import widgets as ui
from ...jobs import Job, KernelTask
from ...page import View
from ...panels.kernel_job import start_or_progress


def diff_card(view: View[Any], kernel: KernelHistory, revisions: RevisionHistory, focus: Cell) -> Any:
    others = _other_builds(kernel, revisions, focus)
    if focus["gap"] or not others:
        return None
    against = view.params.against
    if against in (None, focus["build"]):
        against = _usual_other(kernel, focus) or next(iter(others))
    task = KernelTask(task="diff", history=kernel.history, build=focus["build"], against=against)
    before, after = builds_by_id(view.connection, kernel.history, task.builds)
    job = view.jobs.latest(task) if view.jobs else None
    diff = job.result if job and isinstance(job.result, KernelDiff) else KernelDiff(before, after)
    menu = ui.select(view, "against", "From", {str(build): title for build, title in others.items()}, against)
    body = [ui.blocks(view, "diff", diff_blocks(diff)[1:]), _instructions(view, task, job, diff, focus)]
    about = f"From {others.get(against, diff.before.title)} to {diff.after.title}."
    return html.Div(ui.card("Against another build", *body, actions=[menu], about=about), id="diff")


def _other_builds(kernel: KernelHistory, revisions: RevisionHistory, focus: Cell) -> Mapping[int, str]:
    """Every build of this revision, and the other revisions under this toolkit and on this arch."""
    titles = {cell["build"]: _title(cell) for cell in kernel.grid.measured}
    labels = {revision.id: revision.label for revision in revisions.revisions}
    for cell in revisions.cells:
        if not cell["gap"] and cell["arch"] == focus["arch"]:
            titles.setdefault(cell["build"], f"revision {labels[cell['revision_id']]}")
    titles.pop(focus["build"], None)
    return titles


def _title(cell: Cell) -> str:
    return f"{toolkit_title(cell['toolkit_label'], cell['compiler'])} on {cell['arch']}"


def _usual_other(kernel: KernelHistory, focus: Cell) -> int | None:
    """The toolkit before this one, with the same compiler and arch."""
    alike = [
        c["build"] for c in kernel.grid.measured if (c["arch"], c["compiler"]) == (focus["arch"], focus["compiler"])
    ]
    place = alike.index(focus["build"])
    return alike[place - 1] if place else None


def _instructions(view: View[Any], task: KernelTask, job: Job | None, diff: KernelDiff, focus: Cell) -> Any:
    if diff.sass or diff.same_code:
        return None
    if focus["origin"] == "imported":
        return html.P("These figures were imported, so there is no code to compare.", className="about")
    if view.jobs is None:
        return html.P("This dashboard is read-only; `ptxwatch diff` compares the instructions.", className="about")
    return start_or_progress(task, job, "Compare the instructions")
