"""What a run is asked to do, checked before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection

from ...analysis.rules.occupancy import known_archs
from ...collector.build.plan import BuildPlan, make_plan
from ...collector.build.provision import checked_archs
from ...collector.build.shard import Shard
from ...collector.cases import Case, Overrides, database_at, gather_cases
from ...collector.cluster.address import Scheduler, named_scheduler
from ...collector.git.commits import checkouts_of
from ...collector.sources.asked import recalled
from ...collector.sources.includes import IncludeScanner
from ...collector.sources.revision import Revision, freeze
from ...collector.toolkits import Toolkit, Wanted, resolve, with_bridge
from ...collector.toolkits.image import names_image
from ...common.cycle_search import cycle_search_paused
from ...common.errors import InputError
from ...common.locations import database_path
from ...config.libraries import to_fetch
from ...config.project import PROJECT_FILE, Project, load_project
from ...config.runners import RunnerChoice
from ...db.asked_headers import has_asked_headers
from ...db.cases import case_locations
from ...db.commits import Checkout
from ...db.database import Database, exists
from .scope import Scope


@dataclass(frozen=True)
class RunRequest:
    """What is left empty comes from `ptxwatch.toml`, or else has a default."""

    files: Sequence[Path] = ()
    cases: Sequence[str] = ()
    toolkits: Sequence[str] = ()
    archs: Sequence[str] = ()
    flags: Sequence[str] = ()
    block_size: int | None = None
    jobs: int | None = None
    timeout: float | None = None
    rebuild: bool = False
    config: Path | None = None
    db: Path | None = None
    runner: RunnerChoice | None = None
    base_image: str | None = None
    shard: str | None = None
    """As in `2/4`: build only that part of the matrix."""
    kind: str = "run"
    needs: Sequence[str] = ()
    """Libraries whose headers every case gets, such as `cublas`."""
    scheduler: str | None = None
    """A Dask scheduler's address or file, or `none` for this machine."""


@dataclass(frozen=True)
class PreparedRun:
    """A request that was found valid. Nothing has been written yet."""

    request: RunRequest
    db: Path
    cases: Sequence[tuple[Case, Revision]]
    wanted: Sequence[Wanted]
    archs: Sequence[str]
    timeout: float
    runner: RunnerChoice = "auto"
    base_image: str | None = None
    container_memory_gb: float | None = None
    shard: Shard | None = None
    checkouts: Sequence[Checkout | None] = ()
    """The git commit of each case."""
    scheduler: Scheduler | None = None
    worker_wait: float | None = None
    scope: Scope = field(default_factory=Scope)

    def plan(self, connection: Connection, toolkits: Sequence[Toolkit]) -> BuildPlan:
        return make_plan(connection, self.cases, toolkits, self.archs, self.timeout, self.request.rebuild, self.shard)


@cycle_search_paused()
def prepare(request: RunRequest) -> PreparedRun:
    """Raises InputError for anything wrong with the request."""
    shard = None if request.shard is None else Shard.parse(request.shard)
    project, folder = load_project(request.config)
    named = (project.scheduler, folder) if request.scheduler is None else (request.scheduler, Path.cwd())
    scheduler = named_scheduler(*named)
    db = database_path(request.db)
    locations = {}
    if exists(db):
        with Database(db) as database, database.read() as connection:
            locations = case_locations(connection)
    overrides = Overrides(tuple(request.flags), request.block_size, tuple(request.needs))
    scanner = IncludeScanner()
    gathered = gather_cases(project, folder, request.files, request.cases, overrides, locations)
    if request.kind == "check":
        gathered = [replace(case, is_experiment=True) for case in gathered]
    cases = [(case, freeze(case.sources, case.root, case.separate, scanner, to_fetch(case.needs))) for case in gathered]
    if locations:
        with Database(db) as database, database.read() as connection:
            if has_asked_headers(connection):
                cases = [(case, recalled(connection, revision)) for case, revision in cases]
    specs, runner = request.toolkits or project.toolkits, request.runner or project.runner
    if runner == "host" and (images := [spec for spec in specs if names_image(spec)]):
        raise InputError(f"toolkit {images[0]} runs only in a container, and the runner is host. Use auto or docker.")
    wanted = with_bridge(resolve(specs))
    archs = checked_archs(request.archs or project.archs, known_archs(), wanted)
    where = runner, request.base_image or project.base_image, project.container_memory_gb
    timeout = request.timeout or project.timeout
    cluster = scheduler, project.worker_wait
    scope = Scope(
        own_toolkits=wanted if _has_all(request, project, "toolkits") else None,
        all_archs=_has_all(request, project, "archs"),
        is_shard=shard is not None,
        project_file=None if any(case.is_experiment for case in gathered) else _listing(request, project, folder),
        split_cases=[name for name, manifest in project.cases.items() if manifest.split],
    )
    return PreparedRun(request, db, cases, wanted, archs, timeout, *where, shard, checkouts_of(cases), *cluster, scope)


def _has_all(request: RunRequest, project: Project, setting: Literal["toolkits", "archs"]) -> bool:
    """Where the project's file does not name them, its nightly does."""
    asked = getattr(request, setting)
    if not asked or set(getattr(project, setting)) <= set(asked):
        return True
    return request.kind == "nightly" and setting not in project.model_fields_set


def _listing(request: RunRequest, project: Project, folder: Path) -> Path | None:
    """The file that lists the run's cases, if the run has all that it lists."""
    if request.cases or len(request.files) > 1:
        return None
    path = folder / (request.config or Path(PROJECT_FILE)).name
    if request.files:
        path = None if project.compile_commands else database_at(request.files[0])
    return path.resolve() if path and path.is_file() else None
