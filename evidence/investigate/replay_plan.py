"""What the one replay that investigates a finding is given. It is stored until the times come back, and after."""

from pydantic import BaseModel
from sqlalchemy import Connection

from ...db.evidence import EvidenceKey, load_step_of_finding, store_step
from ...db.records import ToolkitRecord
from ..rebuild.observation import Observation
from ..rebuild.samples import Untried
from ..workarounds import Workaround


class PlannedVersion(BaseModel, frozen=True):
    row: str
    """The label of its cubin in the replay."""
    toolkit: ToolkitRecord
    observation: Observation

    @property
    def version(self) -> str:
        return self.toolkit.version

    @property
    def compiler(self) -> str:
        return self.toolkit.compiler


class PlannedCrossing(BaseModel, frozen=True):
    row: str
    """Builds with the same machine code share one."""
    observation: Observation


class PlannedStep(BaseModel, frozen=True):
    """Two neighbouring versions with other code. Which step is the bad one is known only after the replay."""

    old: str
    new: str
    same_ptx: bool = False
    old_through_new: PlannedCrossing | None = None
    """The older front end's PTX, through the newer ptxas."""
    new_through_old: PlannedCrossing | None = None
    obstacle: str | None = None
    """Why nothing was crossed."""


class PlannedWorkaround(BaseModel, frozen=True):
    row: str
    workaround: Workaround
    """With no outcome yet."""
    has_major_cost: bool = False


class ReplayPlan(BaseModel, frozen=True):
    arch: str
    versions: tuple[PlannedVersion, ...]
    """From the finding's good side to its bad side."""
    untried: tuple[Untried, ...]
    candidates: tuple[str, ...]
    newest: PlannedVersion | None
    newer_untried: tuple[Untried, ...]
    newest_known: str
    sources_answered: bool
    steps: tuple[PlannedStep, ...]
    is_linked: bool
    workarounds: tuple[PlannedWorkaround, ...]
    workarounds_left_out: int
    notes: tuple[str, ...]
    """On the workarounds."""


def store_plan(connection: Connection, key: EvidenceKey, pack: str, plan: ReplayPlan) -> None:
    store_step(connection, key, _step(pack), plan.model_dump(mode="json"))


def load_plan(connection: Connection, finding: str, pack: str) -> ReplayPlan | None:
    """Under whichever sides it was stored, since the replay may have narrowed them."""
    stored = load_step_of_finding(connection, finding, _step(pack))
    return None if stored is None else ReplayPlan.model_validate(stored)


def _step(pack: str) -> str:
    return f"plan {pack}"
