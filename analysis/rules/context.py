"""All that a verdict depends on besides the figures."""

from typing import NamedTuple

from ...config.settings import CaseSettings

LIBRARIES = ("cub::", "thrust::")


class Context(NamedTuple):
    arch: str
    block_size: int | None
    """The declared one. Without it, a kernel is judged at its launch bounds."""
    dynamic_smem: int
    may_be_retuned: bool
    """True for a kernel that ships with the toolkit, in a step from one toolkit to another."""
    warps_lost: float
    local_growth: float
    local_growth_bytes: int
    constant_share: float

    @classmethod
    def of(cls, settings: CaseSettings, kernel: str | None, arch: str, *, edited: bool = False) -> "Context":
        """`kernel` is a brief name, or None for the case. `edited`: the source or its flags differ in the step."""
        shape = settings.shape_of(kernel) if kernel else settings
        may_be_retuned = not edited and kernel is not None and kernel.startswith(LIBRARIES)
        return cls(arch, shape.block_size, shape.dynamic_smem or 0, may_be_retuned, **vars(settings.thresholds))
