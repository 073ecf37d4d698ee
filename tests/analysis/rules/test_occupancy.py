from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ptxwatch.analysis.rules.occupancy import Demand, known_archs, next_step, occupancy, register_steps

archs = st.sampled_from(known_archs())
sizes = st.none() | st.integers(1, 1024)
demands = st.builds(
    Demand,
    registers=st.integers(1, 255),
    smem=st.just(0) | st.integers(0, 49_152),
    dynamic_smem=st.just(0) | st.integers(0, 240_000),
    barriers=st.integers(0, 16),
    max_threads=sizes,
)


def shed(demand, registers, smem):
    return replace(demand, registers=demand.registers - registers, smem=demand.total_smem - smem, dynamic_smem=0)


def test_44_registers_on_sm_80_allow_two_blocks_of_640():
    result = occupancy("sm_80", Demand(44))
    assert (result.occupancy, result.blocks_per_sm, result.block_size, result.limiter) == (0.625, 2, 640, "registers")
    step = next_step("sm_80", Demand(44))
    assert (step.shed_registers, step.shed_smem, step.gives.occupancy) == (4, 0, 0.75)
    assert occupancy("sm_80", Demand(32)).occupancy == 1


def test_41_to_48_registers_costs_nothing_and_64_to_65_stops_a_launch():
    assert occupancy("sm_80", Demand(41)) == occupancy("sm_80", Demand(48))
    assert occupancy("sm_80", Demand(64), 1024).blocks_per_sm == 1
    stopped = occupancy("sm_80", Demand(65), 1024)
    assert (stopped.blocks_per_sm, stopped.limiter, stopped.max_block_size) == (0, "registers", 896)
    assert next_step("sm_80", Demand(65), 1024).shed_registers == 1


@pytest.mark.parametrize(
    ("arch", "demand", "size", "blocks", "limiter"),
    [
        ("sm_80", Demand(32), 256, 8, "warps"),
        ("sm_80", Demand(16), 32, 32, "blocks"),
        ("sm_80", Demand(40), None, 2, "registers"),
        ("sm_80", Demand(40), 768, 2, "warps"),
        ("sm_80", Demand(32, dynamic_smem=100_000), 256, 1, "shared memory"),
        ("sm_61", Demand(32, dynamic_smem=49_153), 256, 0, "shared memory"),
        ("sm_90a", Demand(32, barriers=16), 128, 4, "barriers"),
        ("sm_80", Demand(32, barriers=16), 128, 16, "warps"),
        ("sm_80", Demand(32, max_threads=128), 256, 0, "launch bounds"),
        ("sm_80", Demand(32, required_threads=128), 64, 0, "launch bounds"),
        ("sm_80", Demand(32), 1025, 0, "block size"),
    ],
)
def test_limiter(arch, demand, size, blocks, limiter):
    result = occupancy(arch, demand, size)
    assert (result.blocks_per_sm, result.limiter) == (blocks, limiter)


def test_launch_bounds_cap_the_best_and_the_largest_block():
    bounded = occupancy("sm_80", Demand(44, max_threads=192))
    assert (bounded.best_block_size, bounded.max_block_size) == (160, 192)
    required = occupancy("sm_80", Demand(44, required_threads=192))
    assert (required.block_size, required.best_block_size, required.max_block_size) == (192, 192, 192)


def test_a_kernel_that_launches_at_no_size_is_told_what_to_shed():
    demand = Demand(32, dynamic_smem=101_377)
    result = occupancy("sm_86", demand)
    assert (result.blocks_per_sm, result.best_block_size, result.max_block_size) == (0, 0, 0)
    assert next_step("sm_86", demand).shed_smem == 1


def test_two_tied_limiters_must_both_give_way():
    step = next_step("sm_80", Demand(64, smem=40_000), 256)
    assert (step.shed_registers, step.shed_smem, step.gives.blocks_per_sm) == (16, 7488, 5)


def test_an_unknown_arch_gets_no_guess():
    assert occupancy("sm_130", Demand(32)) is None
    assert next_step("sm_130", Demand(64)) is None
    assert register_steps("sm_130", Demand(32)) == []


@given(archs, demands, sizes)
def test_the_next_step_is_enough_and_nothing_less_is(arch, demand, size):
    now, step = occupancy(arch, demand, size), next_step(arch, demand, size)
    if step is None:
        assert occupancy(arch, shed(demand, demand.registers - 1, demand.total_smem), size).warps <= now.warps
        return
    assert occupancy(arch, shed(demand, step.shed_registers, step.shed_smem), size) == step.gives
    assert step.gives.warps > now.warps
    for registers, smem in [(step.shed_registers - 1, step.shed_smem), (step.shed_registers, step.shed_smem - 1)]:
        if min(registers, smem) >= 0:
            assert occupancy(arch, shed(demand, registers, smem), size).warps <= now.warps


@given(archs, demands, sizes)
def test_register_steps_cover_every_count_and_only_fall(arch, demand, size):
    steps = register_steps(arch, demand, size)
    assert [count for step in steps for count in range(step.first, step.last + 1)] == list(range(1, 256))
    assert [step.warps for step in steps] == sorted({step.warps for step in steps}, reverse=True)
    own = next(step for step in steps if step.first <= demand.registers <= step.last)
    assert own.occupancy == occupancy(arch, demand, size).occupancy
