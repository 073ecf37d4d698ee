"""The occupancy of figures that the user types in, as JSON and in words."""

from dataclasses import asdict, dataclass
from typing import Any

from ...common.arch import parse_arch
from ...common.blocks import Block, Facts, Table
from ...common.errors import unknown
from ...common.text import counted, percent
from ..rules.arch_limits import LIMITS
from ..rules.occupancy import Demand, NextStep, Occupancy, known_archs, next_step, occupancy, register_steps
from .lines_text import shed_text


@dataclass(frozen=True)
class Calculation:
    arch: str
    demand: Demand
    block_size: int | None
    result: Occupancy
    step: NextStep | None

    def as_json(self, with_steps: bool) -> dict[str, Any]:
        demand, step = self.demand, self.step
        fields = {
            "arch": self.arch,
            "registers": demand.registers,
            "smem": demand.smem,
            "dynamic_smem": demand.dynamic_smem,
            **asdict(self.result),
            "shed_registers": step and step.shed_registers,
            "shed_smem": step and step.shed_smem,
            "next_occupancy": step and step.gives.occupancy,
            "next_block_size": step and step.gives.block_size,
        }
        if with_steps:
            fields["steps"] = [asdict(each) for each in register_steps(self.arch, demand, self.block_size)]
        return fields

    def blocks(self, with_steps: bool) -> list[Block]:
        result = self.result
        facts = {
            "occupancy": f"{percent(result.occupancy)} ({result.warps} of {LIMITS[self.arch].warps} warps)",
            "blocks per SM": _resident_blocks(result),
            "limiter": result.limiter,
            "best block size": result.best_block_size or "none",
            "largest block": result.max_block_size or "none",
            "next step": _advice(self.step),
        }
        blocks: list[Block] = [Facts(list(facts.items()))]
        if with_steps:
            steps = register_steps(self.arch, self.demand, self.block_size)
            rows = [(f"{each.first} to {each.last}", each.warps, percent(each.occupancy)) for each in steps]
            blocks.append(Table("", ["registers", "warps", "occupancy"], rows))
        return blocks


def calculate(arch: str, demand: Demand, block_size: int | None) -> Calculation:
    arch = parse_arch(arch)
    result = occupancy(arch, demand, block_size)
    if result is None:
        raise unknown("arch", arch, known_archs())
    return Calculation(arch, demand, block_size, result, next_step(arch, demand, block_size))


def _advice(step: NextStep | None) -> str:
    if step is None:
        return "none: fewer registers or less shared memory would gain nothing"
    shed = shed_text(step.shed_registers, step.shed_smem, step.gives.occupancy)
    return f"{shed}, as {_resident_blocks(step.gives)}"


def _resident_blocks(result: Occupancy) -> str:
    threads = "1 thread" if result.block_size == 1 else f"{result.block_size} threads"
    if not result.blocks_per_sm:
        return f"none: {threads} cannot launch"
    return f"{counted(result.blocks_per_sm, 'block')} of {threads}"
