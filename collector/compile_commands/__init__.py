"""Cases from a `compile_commands.json`. It is only read: nothing that it names is ever run."""

from .entries import first_nvcc
from .targets import CompileGroup, targets_of

DATABASE_NAME = "compile_commands.json"

__all__ = ["DATABASE_NAME", "CompileGroup", "first_nvcc", "targets_of"]
