"""How many blocks of a kernel fit on one SM, what stops more, and what it would take to fit more."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from ...common.arch import MAX_BLOCK_SIZE, MAX_REGISTERS
from .arch_limits import LIMITS, REGISTER_UNIT, WARP_SIZE, ArchLimits

Limiter = Literal["registers", "shared memory", "barriers", "warps", "blocks", "launch bounds", "block size"]

_CACHE_SIZE = 65_536
_KERNEL_RESOURCES = ("registers", "shared memory", "barriers")
_LAUNCH_CHECK_PARTITIONS = 4
"""A block must fit as if the SM had four partitions, even on sm_60, which has two."""


@dataclass(frozen=True)
class Demand:
    """What a kernel asks of the SM. Shared memory is in bytes per block, without the driver's reserve."""

    registers: int
    smem: int = 0
    dynamic_smem: int = 0
    barriers: int = 0
    max_threads: int | None = None
    required_threads: int | None = None

    @property
    def total_smem(self) -> int:
        return self.smem + self.dynamic_smem


@dataclass(frozen=True)
class Occupancy:
    block_size: int
    """The one judged at: the given one, else the best. If none launches, the smallest that the kernel allows."""
    blocks_per_sm: int
    """0 if it cannot launch."""
    warps: int
    occupancy: float
    limiter: Limiter
    max_block_size: int
    """The largest block that launches; 0 if none does."""
    best_block_size: int
    """The largest block among those with the most resident threads; 0 if none launches."""


@dataclass(frozen=True)
class NextStep:
    """Both amounts must go; one of them is usually 0."""

    shed_registers: int
    shed_smem: int
    gives: Occupancy


@dataclass(frozen=True)
class RegisterStep:
    """From `first` to `last` registers, both included, the same number of warps is resident."""

    first: int
    last: int
    warps: int
    occupancy: float


def known_archs() -> list[str]:
    return list(LIMITS)


@lru_cache(maxsize=_CACHE_SIZE)
def occupancy(arch: str, demand: Demand, block_size: int | None = None) -> Occupancy | None:
    """At `block_size`, else at the best one. None for an arch that is not known."""
    limits = LIMITS.get(arch)
    return limits and _occupancy(limits, demand, block_size)


@lru_cache(maxsize=_CACHE_SIZE)
def next_step(arch: str, demand: Demand, block_size: int | None = None) -> NextStep | None:
    """The least to shed for more resident warps. None if shedding gains nothing, or the arch is not known."""
    limits = LIMITS.get(arch)
    if limits is None:
        return None
    warps = _occupancy(limits, demand, block_size).warps
    options = []
    for size in _block_sizes(demand) if block_size is None else [block_size]:
        leaner = _trimmed_to_fit(limits, demand, size, blocks=warps // _warps_in(size) + 1)
        if leaner and (gives := _occupancy(limits, leaner, block_size)).warps > warps:
            options.append(NextStep(demand.registers - leaner.registers, demand.total_smem - leaner.total_smem, gives))

    def share_shed(step: NextStep) -> float:
        return step.shed_registers / max(demand.registers, 1) + step.shed_smem / max(demand.total_smem, 1)

    return min(options, key=share_shed, default=None)


def register_steps(arch: str, demand: Demand, block_size: int | None = None) -> list[RegisterStep]:
    """Every register count, in rising ranges, with the rest of `demand` held. Empty for an arch that is not known."""
    limits = LIMITS.get(arch)
    if limits is None:
        return []

    def warps_at(registers: int) -> int:
        return _occupancy(limits, replace(demand, registers=registers), block_size).warps

    steps = []
    for warps, group in groupby(range(1, MAX_REGISTERS + 1, REGISTER_UNIT), key=warps_at):
        starts = list(group)
        last = min(starts[-1] + REGISTER_UNIT - 1, MAX_REGISTERS)
        steps.append(RegisterStep(starts[0], last, warps, warps / limits.warps))
    return steps


def _occupancy(limits: ArchLimits, demand: Demand, given_size: int | None) -> Occupancy:
    largest, best = _largest_and_best(limits, _rounded(limits, demand))
    size = given_size or best or _block_sizes(demand)[-1]
    room = _room(limits, demand, size)
    blocks = min(room.values())
    warps = blocks * _warps_in(size)
    tied: list[Limiter] = [limiter for limiter, fitting in room.items() if fitting == blocks]
    if given_size is None and warps < limits.warps:
        # The best size was chosen to suit the kernel's resources, so a tie with the SM's own limits is their doing.
        tied.sort(key=lambda limiter: limiter not in _KERNEL_RESOURCES)
    return Occupancy(size, blocks, warps, warps / limits.warps, tied[0], largest, best)


def _rounded(limits: ArchLimits, demand: Demand) -> Demand:
    """A demand that gets the same allocation, so that near neighbours share one search over block sizes."""
    registers = _round_up(demand.registers, REGISTER_UNIT)
    if registers > MAX_REGISTERS:
        registers = demand.registers
    return replace(demand, registers=registers, smem=_round_up(demand.total_smem, limits.smem_unit), dynamic_smem=0)


@lru_cache(maxsize=_CACHE_SIZE)
def _largest_and_best(limits: ArchLimits, demand: Demand) -> tuple[int, int]:
    threads = {size: size * min(_room(limits, demand, size).values()) for size in _block_sizes(demand)}
    launching = [size for size, resident in threads.items() if resident]
    return max(launching, default=0), max(launching, key=threads.__getitem__, default=0)


def _block_sizes(demand: Demand) -> list[int]:
    """Those worth trying, largest first."""
    if demand.required_threads:
        return [demand.required_threads]
    bound = min(demand.max_threads or MAX_BLOCK_SIZE, MAX_BLOCK_SIZE)
    return [min(size, bound) for size in range(_round_up(bound, WARP_SIZE), 0, -WARP_SIZE)]


def _room(limits: ArchLimits, demand: Demand, size: int) -> dict[Limiter, int]:
    """How many blocks each limiter allows. What the kernel cannot shed comes first, and so wins a tie."""
    if size > MAX_BLOCK_SIZE:
        return {"block size": 0}
    if size > (demand.max_threads or size) or size != (demand.required_threads or size):
        return {"launch bounds": 0}
    warps = _warps_in(size)
    room: dict[Limiter, int] = {"warps": limits.warps // warps, "blocks": limits.blocks}
    if demand.registers:
        room["registers"] = _blocks_by_registers(limits, demand.registers, warps)
    if allocated := _round_up(demand.total_smem + limits.smem_reserve, limits.smem_unit):
        room["shared memory"] = limits.smem // allocated if demand.total_smem <= limits.smem_per_block else 0
    if demand.barriers and limits.barriers:
        room["barriers"] = limits.barriers // demand.barriers
    return room


def _blocks_by_registers(limits: ArchLimits, registers: int, warps: int) -> int:
    per_warp = _round_up(registers, REGISTER_UNIT) * WARP_SIZE
    if registers > MAX_REGISTERS or per_warp * _round_up(warps, _LAUNCH_CHECK_PARTITIONS) > limits.registers_per_block:
        return 0
    warps_per_partition = limits.registers // limits.partitions // per_warp
    return warps_per_partition * limits.partitions // warps


def _trimmed_to_fit(limits: ArchLimits, demand: Demand, size: int, blocks: int) -> Demand | None:
    """`demand` with as many of its registers and bytes as leave room for `blocks`; None if something else forbids."""
    if min(_room(limits, replace(demand, registers=0, smem=0, dynamic_smem=0), size).values()) < blocks:
        return None
    registers = min(demand.registers, MAX_REGISTERS)
    while registers and _blocks_by_registers(limits, registers, _warps_in(size)) < blocks:
        registers = _round_up(registers, REGISTER_UNIT) - REGISTER_UNIT
    share = limits.smem // blocks // limits.smem_unit * limits.smem_unit - limits.smem_reserve
    smem = min(demand.total_smem, share, limits.smem_per_block)
    return replace(demand, registers=registers, smem=smem, dynamic_smem=0)


def _warps_in(block_size: int) -> int:
    return -(-block_size // WARP_SIZE)


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
