"""The one way to get the context in which stored figures are judged."""

from sqlalchemy import Connection, select

from ...config.settings import CaseSettings
from ...db.schema import cases, kernels
from ..rules import Context


class Contexts:
    """Reads each case once, so keep it no longer than the connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cases: dict[int, tuple[CaseSettings, dict[str, str]]] = {}

    def of(self, case_id: int, history: str | None, arch: str, *, edited: bool = False) -> Context:
        """Of a kernel, or with no `history` of the case. `edited`: the step is from one revision to another."""
        if case_id not in self._cases:
            self._cases[case_id] = self._load(case_id)
        settings, names = self._cases[case_id]
        return Context.of(settings, names[history] if history else None, arch, edited=edited)

    def _load(self, case_id: int) -> tuple[CaseSettings, dict[str, str]]:
        case = self._connection.execute(select(cases.c.name, cases.c.settings).filter_by(id=case_id)).one()
        # Of a renamed kernel's names the first in order is used, so that the order of builds does not decide it.
        named = select(kernels.c.history, kernels.c.brief).filter_by(case_name=case.name)
        rows = self._connection.execute(named.order_by(kernels.c.short.desc()))
        return CaseSettings.model_validate(case.settings), {row.history: row.brief for row in rows}
