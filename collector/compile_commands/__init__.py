"""Cases from a `compile_commands.json`. It is only read: nothing that it names is ever run."""

from .targets import CompileGroup, targets_of

DATABASE_NAME = "compile_commands.json"

__all__ = ["DATABASE_NAME", "CompileGroup", "targets_of"]
