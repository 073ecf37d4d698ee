"""The constants that the compiler makes for a kernel, such as its literals. They have a limit of their own."""

from ...db.metrics import CONSTANT_LIMIT, KernelFigures
from .context import Context
from .verdicts import MAJOR, MINOR, NONE, Change, Severity, arrow
from .whole_build import room_left

WORTH_TELLING = 0.25
"""Of the limit. A few literals come and go with every toolkit, and count only towards the kernel's constant memory."""


def compiler_constants_severity(before: KernelFigures, after: KernelFigures, context: Context) -> Severity:
    old, new = before.compiler_constants, after.compiler_constants
    if old is None or new is None or new <= old:
        return NONE
    if new > CONSTANT_LIMIT * context.constant_share:
        return MAJOR
    return MINOR if new > CONSTANT_LIMIT * WORTH_TELLING else NONE


def describe_compiler_constants(before: KernelFigures, after: KernelFigures, context: Context) -> Change:
    old, new = before.compiler_constants or 0, after.compiler_constants or 0
    return Change(arrow("compiler-made constants", old, new, "bytes"), (room_left(new),), min(1, new / CONSTANT_LIMIT))
