"""The model against NVIDIA's own answers, which its headers give."""

import ctypes
import random
import subprocess
from pathlib import Path

import pytest
from ptxwatch.analysis.rules.arch_limits import LIMITS
from ptxwatch.analysis.rules.occupancy import Demand, known_archs, occupancy
from ptxwatch.collector.compilers import environment
from ptxwatch.common.arch import arch_number
from real_toolkits import toolkit

PLAIN_ARCHS = [arch for arch in known_archs() if arch[-1].isdigit()]
IN_LIBCUDACXX = [arch for arch in PLAIN_ARCHS if arch not in ("sm_35", "sm_37", "sm_72", "sm_101")]
LIMITER_BITS = {"warps": 1, "registers": 2, "shared memory": 4, "blocks": 8, "barriers": 16}
DEMANDS_PER_ARCH = 520
SIZES_PER_DEMAND = 10


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    latest = toolkit("latest")
    include = next(header.parent for folder in latest.folders for header in folder.rglob("cuda_occupancy.h"))
    library = tmp_path_factory.mktemp("oracle") / "oracle.so"
    flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-nostdlib", "-fno-exceptions", "-fno-use-linker-plugin"]
    flags += [f"-I{include}", f"-I{include / 'cccl'}", f"-DARCHS={','.join(arch[3:] for arch in IN_LIBCUDACXX)}"]
    command = [latest.host_compiler_path, *flags, Path(__file__).with_name("occupancy_oracle.cpp"), "-o", library]
    subprocess.run(command, env=environment(latest, library.parent) | {"PATH": "/usr/bin:/bin"}, check=True)
    return ctypes.CDLL(str(library))


def ask(function, question, answers):
    answer = (ctypes.c_int * answers)()
    assert function((ctypes.c_int * len(question))(*question), answer) == 0, question
    return list(answer)


def configurations(arch):
    """Every register count, with shared memory drawn mostly from the edges where one more block fits."""
    limits, draw = LIMITS[arch], random.Random(arch)
    for index in range(DEMANDS_PER_ARCH):
        edge = limits.smem // draw.randint(1, 33) - limits.smem_reserve + draw.choice([-256, -128, -1, 0, 1, 128])
        total = draw.choice([0, 0, edge, edge, draw.randrange(limits.smem + 2048), limits.smem_per_block + index % 2])
        static = draw.randint(0, min(total, 48 * 1024))
        bound = draw.choice([None, None, draw.randint(1, 1024)])
        demand = Demand(index % 256, static, total - static, draw.choice([0, 1, draw.randint(2, 16)]), bound)
        for _ in range(SIZES_PER_DEMAND):
            yield demand, min(draw.choice([draw.randint(1, 1024), 32 * draw.randint(1, 32)]), bound or 1024)


def test_agrees_with_cuda_occupancy_h(oracle):
    compared = 0
    for arch in PLAIN_ARCHS:
        sm = LIMITS[arch]
        device = [*divmod(arch_number(arch), 10), sm.threads, sm.smem, sm.smem_per_block, sm.smem_reserve]
        device += [sm.registers, sm.registers_per_block]
        for demand, size in configurations(arch):
            kernel = [demand.registers, demand.smem, demand.dynamic_smem, demand.barriers, demand.max_threads or 1024]
            *expected, limiters = ask(oracle.occupancy, [*device, *kernel, size], answers=4)
            ours = occupancy(arch, demand, size)
            assert [ours.blocks_per_sm, ours.best_block_size, ours.max_block_size] == expected, (arch, demand, size)
            assert LIMITER_BITS[ours.limiter] & limiters, (arch, demand, size)
            compared += 1
    assert compared >= 100_000


def test_limits_are_those_of_libcudacxx(oracle):
    for index, arch in enumerate(IN_LIBCUDACXX):
        sm = LIMITS[arch]
        ours = [sm.warps, sm.blocks, sm.smem, sm.smem_per_block, sm.smem_reserve, sm.registers, sm.registers_per_block]
        assert ours == ask(oracle.limits, [index], answers=7), arch


@pytest.mark.parametrize("release", ["11.2", "12.0", "12.9", "latest"])
def test_knows_every_arch_that_a_toolkit_builds(release):
    assert set(toolkit(release).archs) <= set(known_archs())


@pytest.mark.parametrize(
    ("registers", "block_size", "dynamic_smem", "blocks_per_sm", "max_block_size"),
    [
        pytest.param(32, 32, 0, 32, 1024, id="the most blocks"),
        pytest.param(32, 96, 0, 21, 1024, id="the most warps"),
        pytest.param(40, 64, 0, 24, 1024, id="registers, by the quarter of an SM"),
        pytest.param(72, 128, 0, 7, 896, id="registers limit the block"),
        pytest.param(168, 512, 0, 0, 384, id="no launch"),
        pytest.param(32, 128, 32768, 6, 1024, id="shared memory and its reserve"),
    ],
)
def test_each_limit_of_sm_90(registers, block_size, dynamic_smem, blocks_per_sm, max_block_size):
    ours = occupancy("sm_90", Demand(registers, dynamic_smem=dynamic_smem), block_size)
    assert (ours.blocks_per_sm, ours.max_block_size) == (blocks_per_sm, max_block_size)
