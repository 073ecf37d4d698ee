"""The one way to get the context in which stored figures are judged."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from ...config.settings import CaseSettings
from ...db.kernel_times import SeenLaunch, seen_launches
from ...db.kernels import load_kernels
from ...db.schema import cases
from ..rules import Context
from ..rules.context import LIBRARIES

_CASE = select(cases.c.name, cases.c.settings).where(cases.c.id == bindparam("case"))
# Of a renamed kernel's names the first in order is used, so that the order of builds does not decide it.
_NAMES = "SELECT history, brief FROM kernels WHERE case_name = ? AND ({}) ORDER BY short DESC"
_OF_A_LIBRARY = " OR ".join(f"brief GLOB '{prefix}*'" for prefix in LIBRARIES)


class _Case(NamedTuple):
    settings: CaseSettings
    names: Mapping[str, str]
    """Those that can bear on a context, by history: a library's, or all if settings go by kernel."""
    seen: Mapping[str, SeenLaunch]


class Contexts:
    """Reads each case once, so keep it no longer than the connection."""

    def __init__(self, connection: Connection, tried: Mapping[int, CaseSettings] | None = None) -> None:
        """`tried` has an experiment's settings by the id of the case."""
        self._connection, self._tried = connection, tried or {}
        self._cases: dict[int, _Case] = {}
        self._made: dict[tuple[int, str | None, SeenLaunch | None, str, bool], Context] = {}

    def of(self, case_id: int, history: str | None, arch: str, *, edited: bool = False) -> Context:
        """Of a kernel, or with no `history` of the case. `edited`: the step is from one revision to another."""
        case = self._case(case_id)
        name, seen = (case.names.get(history), case.seen.get(history)) if history else (None, None)
        key = case_id, name, seen, arch, edited
        if key not in self._made:
            self._made[key] = Context.of(case.settings, name, arch, edited=edited, seen=seen)
        return self._made[key]

    def knows_a_launch(self, case_id: int) -> bool:
        """Whether any kernel of the case may have a block size or dynamic shared memory, declared or seen."""
        settings, _, seen = self._case(case_id)
        return bool(settings.block_size or settings.dynamic_smem or settings.kernels or seen)

    def _case(self, case_id: int) -> _Case:
        if case_id not in self._cases:
            self._cases[case_id] = self._load(case_id)
        return self._cases[case_id]

    def _load(self, case_id: int) -> _Case:
        case = self._connection.execute(_CASE, {"case": case_id}).one()
        settings = self._tried.get(case_id) or CaseSettings.model_validate(case.settings)
        query = _NAMES.format("TRUE" if settings.kernels else _OF_A_LIBRARY)
        names = dict(self._connection.connection.cursor().execute(query, (case.name,)).fetchall())
        by_key = seen_launches(self._connection, case_id)
        kernels = load_kernels(self._connection, case.name).values() if by_key else ()
        return _Case(settings, names, {each.history: by_key[each.key] for each in kernels if each.key in by_key})
