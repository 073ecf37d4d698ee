"""The budget of constant memory of stored cases."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ....db.builds import load_builds
from ....db.cases import is_current_revision, load_cases, load_recipe
from ....db.constants import cases_with_constants, load_modules
from ....db.metrics import CONSTANT_LIMIT
from ....db.results import Selection
from ....db.schema import builds, revisions
from ....db.toolkits import StoredToolkit, load_toolkits
from ...findings.wording import case_label
from ...rules.compiler_constants import WORTH_TELLING
from .budget import Budget, budgets, folded
from .compiler_made import FullestKernel, fullest_kernels


class CaseBudgets(NamedTuple):
    case: str
    variant: str
    budgets: list[Budget]
    compiler_made: Sequence[FullestKernel] = ()

    @property
    def label(self) -> str:
        return case_label(self._asdict())

    def records(self) -> list[dict[str, Any]]:
        shared = {"case": self.case, "variant": self.variant, "limit": CONSTANT_LIMIT}
        return [shared | asdict(budget) | {"compiler_made": self._made_in(budget)} for budget in self.budgets]

    def _made_in(self, budget: Budget) -> list[dict[str, Any]]:
        made = (each for each in self.compiler_made if each.toolkit.label == budget.toolkit)
        return [each.record() for each in made if each.arch in budget.archs]


def constant_budgets(connection: Connection, selection: Selection) -> list[CaseBudgets]:
    """For the current revision of the selected cases, or of all that declare constants or have many made for them."""
    toolkits = load_toolkits(connection)
    case_ids = set(selection.case_ids or cases_with_constants(connection))
    made = fullest_kernels(connection, selection)
    labels = {toolkits[id_].label for id_ in selection.toolkit_ids or toolkits}
    found = []
    for case in load_cases(connection):
        own = [each for each in made if (each.case, each.variant) == (case.name, case.variant)]
        if case.id in case_ids or any(each.bytes > CONSTANT_LIMIT * WORTH_TELLING for each in own):
            everything = _current_budgets(connection, case.id, toolkits)
            shown = [b for b in everything if b.toolkit in labels and b.archs[0] in (selection.archs or b.archs)]
            if shown:
                found.append(CaseBudgets(case.name, case.variant, folded(shown, everything), own))
    return found


def _current_budgets(connection: Connection, case_id: int, toolkits: Mapping[int, StoredToolkit]) -> list[Budget]:
    wanted = revisions.c.case_id == case_id, is_current_revision(), builds.c.status != "unsupported"
    made = load_builds(connection, toolkits, *wanted)
    recipe = load_recipe(connection, made[0].revision_id) if made else None
    return budgets(made, load_modules(connection, (build.id for build in made)), bool(recipe and recipe.separate))
