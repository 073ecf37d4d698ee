"""Cases as their author describes them: in a `case.toml`, or in a table of `ptxwatch.toml`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ..common.errors import InputError
from .budgets import Budgets
from .libraries import parse_need
from .model import Arch, Model, Text, Texts, Words
from .settings import CaseSettings, Shape

MANIFEST_NAME = "case.toml"


def _needs(names: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(map(parse_need, names))
    except InputError as error:
        raise ValueError(str(error)) from None


Needs = Annotated[Texts, AfterValidator(_needs)]


class Options(Model):
    """What both a case and a variant can set."""

    why: str = ""
    flags: Words = ()
    macros: dict[str, bool | int | str] = Field(default_factory=dict)
    needs: Needs = ()
    separate: bool | None = None
    min_arch: Arch | None = None

    @property
    def all_flags(self) -> tuple[str, ...]:
        values = {name: int(value) if isinstance(value, bool) else value for name, value in self.macros.items()}
        return (*self.flags, *(f"-D{name}={value}" for name, value in values.items()))


class Variant(Options, Shape):
    pass


class Description(Options, CaseSettings):
    """All of a case but where its sources come from."""

    exclude: Texts = ()
    includes: Texts = ()
    min_toolkit: Annotated[Text, Field(pattern=r"^\d+(\.\d+){0,2}$")] | None = None
    variants: dict[str, Variant] = Field(default_factory=dict)
    budgets: Budgets = Budgets()


class Manifest(Description):
    sources: Texts = ("*.cu",)
    split: bool = False
    """Whether each source is a case of its own."""


class CompileCommands(Description):
    """The cases of a compile database, which all share the description."""

    path: Text = "compile_commands.json"
    only: Texts = ()
    drop_flags: Texts = ()
    """Globs over the flags of its commands."""
    links: dict[str, Texts] = Field(default_factory=dict)
    """By name, the sources that are device-linked together, where the build folder does not tell."""
