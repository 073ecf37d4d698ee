"""A finding's investigation and its export, with the jobs that make them."""

from collections.abc import Iterable
from typing import Any

from dash import html

from ...analysis.rules import REPLAYED_KINDS
from ...common.blocks import Listing
from ...common.errors import unknown
from ...db.finding_record import Finding
from ...evidence.investigate.investigation import TITLES, Chapter, Investigation
from ...evidence.workarounds.text import how_to_apply
from ..jobs import FindingAction, FindingTask, Job
from ..page import View
from ..widgets import badge, blocks, card, clip, listing, note, sentence, tabs
from ..widgets.controls import form
from ..widgets.text import attributes

_NAMES: dict[FindingAction, str] = {"investigate": "Investigation", "export": "Bundle", "export-ptx": "PTX-only bundle"}
_LONGEST_MESSAGE = 3000
_STEPS_OF_EVERY_INVESTIGATION = ("bisection", "blame", "differences", "workarounds")
_MOST_PATCHES = 12


def investigation_card(view: View[Any], finding: Finding, known: Investigation) -> Any:
    step, chapters = view.params.step, {chapter.step: chapter for chapter in known.chapters(answered=True)}
    if step and step not in TITLES:
        raise unknown("step", step[:80], TITLES)
    label = "Investigate" if known.confirmation is None else "Bring up to date"
    start = _buttons(view, finding, known.arch, {"investigate": label}, primary=known.confirmation is None)
    answer = [html.Li(sentence(line, 2000)) for line in known.answer()]
    parts = [
        _statuses(view, known, "investigate"),
        _unfinished(view, known),
        html.Ul(answer, className="answer") if answer else None,
    ]
    if chapters:
        chapter = chapters.get(step) or chapters.get("blame") or next(iter(chapters.values()))
        titles = {key: each.title for key, each in chapters.items()}
        parts += [tabs(view, "step", titles, chapter.step), *_chapter(view, known, chapter)]
    if not answer:
        what = (
            "Not investigated yet. An investigation builds both sides again, finds the first bad version, blames the "
            "front end or the assembler, compares the PTX and SASS, and tries workarounds. It may download toolkits."
        )
        command = f"ptxwatch investigate {finding.id} --arch {known.arch}"
        if finding.kind in REPLAYED_KINDS:
            what += " All are judged by one more replay: of the program in ptxwatch.toml, or by one of these."
            command = f"{command} -- PROGRAM ARGUMENTS\n{command} --pack FILE"
        parts += [html.P(what, className="muted"), html.Pre(command)]
    return card(f"Investigation on {known.arch}", *parts, actions=[start])


def _unfinished(view: View[Any], known: Investigation) -> Any:
    jobs = _jobs(view, known.finding, known.arch, _NAMES).values()
    if not known.confirmation or not known.confirmation.reproduced or any(job.active for job in jobs):
        return None
    missing = [TITLES[step].lower() for step in _STEPS_OF_EVERY_INVESTIGATION if getattr(known, step) is None]
    return (
        note(f"This investigation did not finish. Still to do: {', '.join(missing)}.", warning=True)
        if missing
        else None
    )


def _chapter(view: View[Any], known: Investigation, chapter: Chapter) -> list[Any]:
    if chapter.step != "workarounds":
        return [blocks(view, chapter.step, chapter.blocks)]
    # A patch is downloaded as its own bytes, since the source may be in any encoding.
    parts: list[Any] = [blocks(view, chapter.step, [each for each in chapter.blocks if not isinstance(each, Listing)])]
    patched = [each for each in known.useful_workarounds if each.patch][:_MOST_PATCHES]
    for workaround in patched:
        filename = f"{workaround.name}.patch"
        text = Listing(how_to_apply(workaround, filename), workaround.patch.decode(errors="replace"), "diff")
        summary = html.Summary(f"Patch: {clip(workaround.title, 200)}")
        parts.append(
            html.Details([summary, listing(view, filename, text, workaround.patch)], open=workaround is patched[0])
        )
    return parts


def imported_card() -> Any:
    about = "These figures were imported, so there are no sources to investigate or to export. `ptxwatch run` has them."
    return card("Investigation and bug report", about=about)


def export_card(view: View[Any], finding: Finding, known: Investigation) -> Any:
    about = "A zip for NVIDIA: the report, the source, and a script that reproduces it. Nothing is sent anywhere."
    tasks: dict[FindingAction, str] = {"export": "Export evidence", "export-ptx": "PTX only, no source"}
    start = _buttons(view, finding, known.arch, tasks) or html.Pre(f"ptxwatch export {finding.id} --arch {known.arch}")
    return card("Bug report", start, _statuses(view, known, *tasks), about=about)


def _buttons(
    view: View[Any], finding: Finding, arch: str, tasks: dict[FindingAction, str], primary: bool = False
) -> Any:
    if view.jobs is None:
        return None
    busy = {action for action, job in _jobs(view, finding.id, arch, tasks).items() if job.active}
    style = "button primary" if primary else "button"
    buttons = [
        html.Button(label, name="task", value=task, disabled=task in busy, className=style)
        for task, label in tasks.items()
    ]
    return form("/-/job", {"finding": finding.id, "arch": arch}, html.Div(buttons, className="actions"))


def _jobs(view: View[Any], finding: str, arch: str, actions: Iterable[FindingAction]) -> dict[FindingAction, Job]:
    """The latest of each action that has had one."""
    tasks = [FindingTask(task=action, finding=finding, arch=arch) for action in actions]
    return {task.task: job for task in tasks if view.jobs and (job := view.jobs.latest(task))}


def _statuses(view: View[Any], known: Investigation, *actions: FindingAction) -> html.Div:
    jobs = _jobs(view, known.finding, known.arch, actions).values()
    parts = [_status(job.task, job) for job in jobs if isinstance(job.task, FindingTask)]
    return html.Div(parts, className="jobs", role="status")


def _status(task: FindingTask, job: Job) -> html.Div:
    state = job.state
    parts: list[Any] = [html.Div([badge(state), html.Span(_NAMES[task.task])], className="line")]
    if state == "waiting":
        parts.append(html.P("Jobs run one at a time, and another is ahead.", className="about"))
    elif state == "running" and (download := job.download):
        label, done, total = download
        text = f"Downloading {label}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        parts += [html.Progress(value=str(done), max=total), html.P(text, className="about")]
    elif state == "running":
        text = f"Step {len(job.steps)}: {clip(job.steps[-1], 300)}" if job.steps else "Starting"
        parts += [html.Progress(), html.P(text, className="about")]
    elif state in ("failed", "incomplete"):
        parts += [note(clip(message, _LONGEST_MESSAGE), warning=True) for message in job.messages]
    else:
        if job.bundle:
            href, awaited = f"/-/bundle/{job.id}", attributes(data_job=job.id)
            parts.append(html.A(f"Download {task.filename}", href=href, download="", **awaited))
        parts += [html.P(clip(message, _LONGEST_MESSAGE), className="about") for message in job.messages]
    return html.Div(parts, className="job")
