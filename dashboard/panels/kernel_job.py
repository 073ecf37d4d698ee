"""The button that starts a job on one kernel, and what stands in its place while the job runs."""

from dash import html

from ..jobs import Job, KernelTask
from ..widgets import badge, clip, note
from ..widgets.controls import form


def start_or_progress(task: KernelTask, job: Job | None, label: str) -> html.Div:
    """`job` is the latest for that task. If it failed, its reasons stand above the button."""
    if job and job.active:
        doing = f"Fetching {job.download[0]}" if job.download else [job.state.capitalize(), *job.steps][-1]
        return html.Div([badge("running"), f" {doing}…"], role="status")
    faults = [note(clip(message, 1000), warning=True) for message in job.messages] if job else []
    button = html.Button(label, type="submit", className="button primary")
    return html.Div([*faults, form("/-/kernel-job", task.model_dump(), button)], className="stack")
