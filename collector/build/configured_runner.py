"""The runner that the configuration asks for."""

from collections.abc import Sequence
from pathlib import Path

from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...containers.runner import Runner
from ..toolkits import Toolkit
from .progress import SILENT, Progress
from .runners import open_runner


def configured_runner(
    progress: Progress = SILENT,
    toolkits: Sequence[Toolkit] = (),
    *,
    config: Path | None = None,
    choice: RunnerChoice | None = None,
    base_image: str | None = None,
) -> Runner:
    """`open_runner`, with `ptxwatch.toml` for whatever is not given. The caller closes it."""
    project, _ = load_project(config)
    return open_runner(
        choice or project.runner,
        base_image or project.base_image,
        progress.notice,
        toolkits=toolkits,
        memory_gb=project.container_memory_gb,
    )
