"""The program to replay: the one that ptxwatch.toml names, and whether it can run here."""

import shutil
from pathlib import Path

from ...common.errors import InputError
from ...config.project import load_project
from .here import Program


def configured_program(config: Path | None) -> Program | None:
    """None if the project names none. It runs in the project's folder."""
    project, folder = load_project(config)
    if (wanted := project.replay) is None:
        return None
    limits = {"rounds": wanted.rounds, "budget": wanted.budget, "memory": wanted.memory, "timeout": wanted.timeout}
    return Program(wanted.command, folder, prints_aside=True, **limits)


def require_program(program: Program) -> None:
    name = program.command[0]
    if not shutil.which(str((program.folder or Path.cwd()) / name) if "/" in name else name):
        hint = f". Did you mean ./{name}?" if "/" not in name and shutil.which(f"./{name}") else ""
        raise InputError(f"cannot run {name}: there is no such program{hint}")
