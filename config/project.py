"""`ptxwatch.toml`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..common.sizes import Size
from .budgets import Budgets
from .manifest import CompileCommands, Manifest
from .model import Archs, Model, Texts, Words, read_model
from .runners import RunnerChoice
from .settings import Thresholds

PROJECT_FILE = "ptxwatch.toml"


def _path_as_table(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class ReplayCommand(Model):
    """The program that `nightly`, `check` and `investigate` replay, and the limits on that."""

    command: Annotated[Words, Field(min_length=1)]
    rounds: Annotated[int, Field(ge=10)] | None = None
    budget: Annotated[float, Field(ge=1, lt=1e9)] | None = None
    memory: Annotated[float, Field(ge=0.001, lt=1e6)] | None = None
    timeout: Annotated[float, Field(gt=0, lt=1e6)] = 3600
    """Seconds for the whole program, as nobody is there to stop it."""


class Project(Model):
    toolkits: Annotated[Texts, Field(min_length=1)] = ("default",)
    archs: Annotated[Archs, Field(min_length=1)] = ("sm_70", "sm_80", "sm_90", "sm_120")
    timeout: Annotated[float, Field(gt=0)] = 600
    """Seconds for one compiler command."""
    runner: RunnerChoice = "auto"
    base_image: Annotated[str, Field(min_length=1)] | None = None
    container_memory_gb: Annotated[float, Field(ge=0.1, le=1e6)] | None = None
    scheduler: str | None = None
    """A Dask scheduler's address or file."""
    worker_wait: Annotated[float, Field(ge=0)] | None = None
    """Seconds that a run on a cluster may go without a worker that can do what is left."""
    disk_limit: Size | None = None
    """What the nightly prunes toolkits, source copies and logs down to."""
    corpus: bool | None = None
    """Whether a run builds the corpus too. By default it does only when the project has no cases."""
    thresholds: Thresholds = Thresholds()
    budgets: Budgets = Budgets()
    replay: ReplayCommand | None = None
    cases: dict[str, Manifest] = Field(default_factory=dict)
    compile_commands: Annotated[CompileCommands | None, BeforeValidator(_path_as_table)] = None


def load_project(path: Path | None = None) -> tuple[Project, Path]:
    """The configuration, and the folder that its paths are relative to."""
    if path is None and not Path(PROJECT_FILE).exists():
        return Project(), Path.cwd()
    path = path or Path(PROJECT_FILE)
    return read_model(path, Project), path.parent.resolve()
