"""Which of the three comparisons two names ask for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...common.arch import parse_arch
from ...common.errors import InputError
from ...db.results import Selection
from ...db.schema import revisions
from ...db.toolkits import load_toolkits
from .archs import compare_archs, names_archs
from .comparison import Answer, compare
from .move import MoveOf
from .revisions import compare_revisions


class Question(NamedTuple):
    of: MoveOf
    before: str
    after: str

    @classmethod
    def read(
        cls, names: Sequence[str], of_revisions: bool, toolkits: Sequence[str], archs: Sequence[str]
    ) -> "Question":
        """`toolkits` and `archs` are what the user narrows it to, which cannot be what it compares."""
        if len(names) != 2:
            raise InputError("name two toolkits, archs or revisions to compare them. Only toolkits can be ranked.")
        before, after = names
        if of_revisions:
            return cls("revision", before, after)
        if not names_archs(before, after):
            if toolkits:
                raise InputError("--toolkit goes with two archs or two revisions. Leave it out for two toolkits.")
            return cls("toolkit", before, after)
        if archs:
            raise InputError("--arch goes with two toolkits or two revisions. Leave it out for two archs.")
        return cls("arch", parse_arch(before), parse_arch(after))

    def answer(self, connection: Connection, selection: Selection) -> Answer:
        if self.of == "toolkit" and not self._names_only_imports(connection):
            return compare(connection, self.before, self.after, replace(selection, toolkit_ids=()))
        ask = compare_archs if self.of == "arch" else compare_revisions
        return ask(connection, self.before, self.after, selection)

    def _names_only_imports(self, connection: Connection) -> bool:
        """Whether both are labels of imports, and neither could be meant as a stored toolkit."""
        names = {self.before, self.after}
        labels = set(connection.scalars(select(revisions.c.hash).where(revisions.c.hash.in_(names))))
        stored = load_toolkits(connection).values()
        return labels == names and not any(names & {toolkit.release, toolkit.version} for toolkit in stored)
