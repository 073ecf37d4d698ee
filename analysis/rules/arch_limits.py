"""What one SM of each arch can hold. docs/kernels.md names the source of every row."""

from dataclasses import dataclass, replace

from ...common.arch import RESERVED_SMEM

WARP_SIZE = 32
REGISTER_UNIT = 8
"""A thread's registers are rounded up to a multiple of this."""

_KIB = 1024


@dataclass(frozen=True)
class ArchLimits:
    warps: int
    blocks: int
    smem: int
    """With the largest carve-out."""
    smem_per_block: int
    """With the opt-in, where there is one; without the reserve."""
    smem_unit: int = 256
    smem_reserve: int = 0
    """What the driver adds to every block."""
    registers: int = 65_536
    registers_per_block: int = 65_536
    partitions: int = 4
    """The register file is split evenly among these, and a warp lives in one."""
    barriers: int | None = None
    """None where barriers do not limit occupancy."""

    @property
    def threads(self) -> int:
        return self.warps * WARP_SIZE


def _before_volta(blocks: int, smem_kib: int) -> ArchLimits:
    return ArchLimits(64, blocks, smem_kib * _KIB, 48 * _KIB)


def _volta_or_turing(warps: int, blocks: int, smem_kib: int) -> ArchLimits:
    return ArchLimits(warps, blocks, smem_kib * _KIB, smem_kib * _KIB)


def _since_ampere(warps: int, blocks: int, smem_kib: int, barriers: int | None = None) -> ArchLimits:
    smem = smem_kib * _KIB
    return ArchLimits(
        warps, blocks, smem, smem - RESERVED_SMEM, smem_unit=128, smem_reserve=RESERVED_SMEM, barriers=barriers
    )


_PLAIN = {
    35: _before_volta(blocks=16, smem_kib=48),
    37: replace(_before_volta(blocks=16, smem_kib=112), registers=131_072),
    50: _before_volta(blocks=32, smem_kib=64),
    52: _before_volta(blocks=32, smem_kib=96),
    53: replace(_before_volta(blocks=32, smem_kib=64), registers_per_block=32_768),
    60: replace(_before_volta(blocks=32, smem_kib=64), partitions=2),
    61: _before_volta(blocks=32, smem_kib=96),
    62: replace(_before_volta(blocks=32, smem_kib=64), registers_per_block=32_768),
    70: _volta_or_turing(warps=64, blocks=32, smem_kib=96),
    72: _volta_or_turing(warps=64, blocks=32, smem_kib=96),
    75: _volta_or_turing(warps=32, blocks=16, smem_kib=64),
    80: _since_ampere(warps=64, blocks=32, smem_kib=164),
    86: _since_ampere(warps=48, blocks=16, smem_kib=100),
    87: _since_ampere(warps=48, blocks=16, smem_kib=164),
    88: _since_ampere(warps=48, blocks=16, smem_kib=100),
    89: _since_ampere(warps=48, blocks=24, smem_kib=100),
    90: _since_ampere(warps=64, blocks=32, smem_kib=228, barriers=64),
    100: _since_ampere(warps=64, blocks=32, smem_kib=228, barriers=64),
    101: _since_ampere(warps=48, blocks=24, smem_kib=228, barriers=24),  # named sm_110 from CUDA 13.0
    103: _since_ampere(warps=64, blocks=32, smem_kib=228, barriers=32),
    107: _since_ampere(warps=32, blocks=16, smem_kib=228, barriers=16),
    110: _since_ampere(warps=48, blocks=24, smem_kib=228, barriers=24),
    120: _since_ampere(warps=48, blocks=24, smem_kib=100, barriers=24),
    121: _since_ampere(warps=48, blocks=24, smem_kib=100, barriers=24),
}


def _suffixes(number: int) -> tuple[str, ...]:
    return ("", "a", "f") if number >= 100 else ("", "a") if number == 90 else ("",)


LIMITS: dict[str, ArchLimits] = {
    f"sm_{number}{suffix}": limits for number, limits in _PLAIN.items() for suffix in _suffixes(number)
}
