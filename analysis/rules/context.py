"""All that a verdict depends on besides the figures."""

from typing import NamedTuple

from ...common.arch import arch_number
from ...config.settings import CaseSettings
from ...db.kernel_times import SeenLaunch

LIBRARIES = ("cub::", "thrust::")


class Context(NamedTuple):
    arch: str
    block_size: int | None
    """The declared one, else the one that a replay saw. Without it, a kernel is judged at its launch bounds."""
    dynamic_smem: int
    may_be_retuned: bool
    """True for a kernel that ships with the toolkit, in a step from one toolkit to another."""
    warps_lost: float
    local_growth: float
    local_growth_bytes: int
    constant_share: float
    block_size_was_seen: bool = False
    """It is then how the kernel was launched once. An edit may have changed that since, along with its bounds."""
    rewritten: bool = False
    """The library does this job with another kernel on each side of the step."""

    @classmethod
    def of(
        cls,
        settings: CaseSettings,
        kernel: str | None,
        arch: str,
        *,
        edited: bool = False,
        seen: SeenLaunch | None = None,
    ) -> "Context":
        """`kernel` is a brief name, or None for the case. `edited`: the source or its flags differ in the step.

        `seen` fills in what is not declared, except for a library's kernel, which each toolkit may launch its own way.
        """
        shape = settings.shape_of(kernel) if kernel else settings
        of_a_library = kernel is not None and kernel.startswith(LIBRARIES)
        block_size, dynamic_smem = shape.block_size, shape.dynamic_smem
        if seen and not of_a_library:
            block_size = block_size or seen.block_size
            # A program may size its shared memory by the card, or by the block.
            if dynamic_smem is None and block_size == seen.block_size and arch_number(seen.arch) == arch_number(arch):
                dynamic_smem = seen.dynamic_smem
        was_seen = block_size != shape.block_size
        thresholds = vars(settings.thresholds)
        may_be_retuned = of_a_library and not edited
        return cls(arch, block_size, dynamic_smem or 0, may_be_retuned, **thresholds, block_size_was_seen=was_seen)
