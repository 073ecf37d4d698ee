"""nvcc and NVRTC behind one protocol: their commands, what each can do, and what their failures mean."""

from .commands import COMPILERS, compile_command, compiler_of, environment, link_command, outputs, tool_command
from .protocol import Compiler, FailedStep, Unsupported
from .toolkit import Toolkit

__all__ = [
    "COMPILERS",
    "Compiler",
    "FailedStep",
    "Toolkit",
    "Unsupported",
    "compile_command",
    "compiler_of",
    "environment",
    "link_command",
    "outputs",
    "tool_command",
]
