"""What a compiler must offer. Flags are always given as nvcc takes them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from ...containers.runner import CommandResult
from ...db.recipe import Recipe, Unit
from .toolkit import Toolkit


class Unsupported(Exception):
    """This toolkit cannot do what the build asks. The message is the reason."""


class FailedStep(NamedTuple):
    """A command that ended in an error or a crash, and not by a limit or a fault of the machine."""

    result: CommandResult
    crashed: bool
    recipe: Recipe
    unit: Unit | None
    """None for the link."""
    sources: Path


class Compiler(Protocol):
    program_pattern: str
    """Where a toolkit's folder has it, as a glob."""
    own_folders: tuple[Path, ...]
    """The folders of ptxwatch that its commands read."""
    links: bool
    takes_ptx: bool
    """Its ptxas can be given PTX from elsewhere."""
    drives_tools: bool
    """Its front end and ptxas are programs of their own, with their own options, versions and files."""
    has_host_compiler: bool
    """And with it a preprocessor that can be run alone, and the headers of the runtime and the system."""

    def launcher(self, toolkit: Toolkit) -> list[str]:
        """The words that start it, ahead of any arguments."""
        ...

    def environment(self, toolkit: Toolkit) -> dict[str, str]:
        """The variables that it needs beyond those that every command gets."""
        ...

    def compile_arguments(
        self, toolkit: Toolkit, source: str, arch: str, flags: Sequence[str], out: Path, relocatable: bool
    ) -> list[str]:
        """They print ptxas's figures, and leave a cubin and PTX in `out`. Raises Unsupported."""
        ...

    def link_arguments(self, objects: Sequence[Path | str], arch: str, flags: Sequence[str], out: Path) -> list[str]:
        """They print nvlink's figures, and leave the linked cubin in `out`. Raises Unsupported."""
        ...

    def claimed_archs(self, archs_printed_by: Callable[[str], set[str]]) -> set[str]:
        """The archs worth trying. `archs_printed_by` runs the compiler with one argument."""
        ...

    def why_not_tried(self, toolkit: Toolkit, recipe: Recipe) -> str | None:
        """Why it has no commands for the recipe, if it has none."""
        ...

    def why_unsupported(self, toolkit: Toolkit, step: FailedStep) -> str | None:
        """What the toolkit lacks, if the step failed for that and not for an error in the source or the compiler."""
        ...
