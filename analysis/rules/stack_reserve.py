"""The device memory that a kernel's stack takes: the driver sets it aside for every thread that the GPU can hold."""

from dataclasses import dataclass

from ...common.arch import arch_number
from ...db.metrics import KernelFigures
from .arch_limits import LIMITS

DRIVER_DEFAULT_STACK = 1024
"""The bytes per thread that the driver sets aside whatever the kernel needs."""

# A well-known card of each arch, and its SMs.
_CARDS = {
    35: ("Tesla K40", 15),
    37: ("Tesla K80, one of its two GPUs", 13),
    50: ("GeForce GTX 750 Ti", 5),
    52: ("Tesla M40", 24),
    53: ("Jetson TX1", 2),
    60: ("Tesla P100", 56),
    61: ("Tesla P40", 30),
    62: ("Jetson TX2", 2),
    70: ("V100", 80),
    72: ("Jetson AGX Xavier", 8),
    75: ("T4", 40),
    80: ("A100", 108),
    86: ("A40", 84),
    87: ("Jetson AGX Orin 64GB", 16),
    89: ("L40", 142),
    90: ("H100 SXM", 132),
    100: ("B200", 148),
    120: ("GeForce RTX 5090", 170),
    121: ("GB10", 48),
}


@dataclass(frozen=True)
class StackReserve:
    bytes_per_thread: int
    at_least: bool
    """Recursion, alloca or a log with no cumulative figure leaves the whole stack unknown."""
    threads_per_sm: int
    card: str | None
    sms: int | None
    """None if no card of the arch is known, and the user named no count."""
    total_bytes: int | None


def reserve_of(figures: KernelFigures, arch: str, sms: int | None = None) -> StackReserve | None:
    """None if the kernel has no known stack, or the arch is not known. `sms` stands in for the well-known card."""
    size, limits = figures.total_stack, LIMITS.get(arch)
    if not size or limits is None:
        return None
    card = None
    if not sms:
        card, sms = _CARDS.get(arch_number(arch), (None, None))
    total = size * limits.threads * sms if sms else None
    return StackReserve(size, figures.cumulative_stack is None, limits.threads, card, sms, total)
