"""What a place that runs compilers must offer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

PYTHON = "{python}"
"""As a command's first word: the Python interpreter of the place where it runs. Only the standard library is there."""

Limit = Literal["time", "memory"]


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """The whole environment: nothing is inherited."""
    timeout: float = 600
    reads: tuple[Path, ...] = ()
    """The folders that it reads, besides the runner's scratch folder."""
    image: str | None = None
    """The container image that holds its compiler, if the compiler is not in a folder."""
    stdout: Path | None = None
    """A file in the scratch folder for standard output, which is otherwise part of `CommandResult.output`."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    """Negative for a death by signal."""
    output: str
    seconds: float
    cpu_seconds: float
    peak_memory: int
    """Bytes resident in the largest process."""
    limit: Limit | None = None
    """The limit that stopped it, if one did."""

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0


class Runner(Protocol):
    """Runs commands, from many threads at once. Paths mean the same to the caller and to the command."""

    name: str
    scratch: Path
    """The only folder that a command may write to. It is removed on `close`."""

    def run(self, command: Command) -> CommandResult:
        """Wait for the command and all its children. Raises WorkError if it could not be run to an end."""
        ...

    def close(self) -> None:
        """Stop whatever still runs."""
        ...
