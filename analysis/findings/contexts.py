"""The one way to get the context in which stored figures are judged."""

from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select

from ...config.settings import CaseSettings
from ...db.schema import cases
from ..rules import Context
from ..rules.context import LIBRARIES

_CASE = select(cases.c.name, cases.c.settings).where(cases.c.id == bindparam("case"))
# Of a renamed kernel's names the first in order is used, so that the order of builds does not decide it.
_NAMES = "SELECT history, brief FROM kernels WHERE case_name = ? ORDER BY short DESC"


class Contexts:
    """Reads each case once, so keep it no longer than the connection."""

    def __init__(self, connection: Connection, tried: Mapping[int, CaseSettings] | None = None) -> None:
        """`tried` has an experiment's settings by the id of the case."""
        self._connection, self._tried = connection, tried or {}
        self._cases: dict[int, tuple[CaseSettings, dict[str, str]]] = {}
        self._made: dict[tuple[int, str | None, str, bool], Context] = {}

    def of(self, case_id: int, history: str | None, arch: str, *, edited: bool = False) -> Context:
        """Of a kernel, or with no `history` of the case. `edited`: the step is from one revision to another."""
        if case_id not in self._cases:
            self._cases[case_id] = self._load(case_id)
        settings, names = self._cases[case_id]
        name = names.get(history) if history else None
        key = case_id, name, arch, edited
        if key not in self._made:
            self._made[key] = Context.of(settings, name, arch, edited=edited)
        return self._made[key]

    def _load(self, case_id: int) -> tuple[CaseSettings, dict[str, str]]:
        """With the names that can bear on a context, by history: a library's, or all if settings go by kernel."""
        case = self._connection.execute(_CASE, {"case": case_id}).one()
        settings = self._tried.get(case_id) or CaseSettings.model_validate(case.settings)
        names = dict(self._connection.connection.cursor().execute(_NAMES, (case.name,)).fetchall())
        if not settings.kernels:
            names = {history: name for history, name in names.items() if name.startswith(LIBRARIES)}
        return settings, names
