import subprocess
from pathlib import Path

import ptxwatch.collector
import pytest
from ptxwatch.common.blocks import to_markdown
from ptxwatch.evidence.rebuild.drafts import build_draft
from ptxwatch.evidence.workarounds import Workarounds, find_workarounds, try_again, workaround_blocks
from ptxwatch.evidence.workarounds.judge import judge
from rebuild_sessions import session_for

BOIDS = (Path(ptxwatch.collector.__file__).parent / "corpus/boids/boids.cu").read_bytes()
FLOCK = "flock(Step, int, int const*, int const*, int*)"

STACK = {
    "my kernel.cu": b"""#include "sum.cuh"
__global__ void k(float* p) { p[0] = sum<6>(p); }
""",
    "sum.cuh": b"""// gr\xf6\xdfe\r
template <int N> __device__ float sum(float* p) {\r
    float a[N], s = 0;\r
#if __CUDACC_VER_MINOR__ == 2\r
    for (int i = 0; i < N; ++i) a[i] = p[i];\r
#else\r
#pragma unroll 1\r
    for (int i = 0; i < N; ++i) a[i] = p[i];\r
#endif\r
    return a[0] * a[5] + a[3] * s;\r
}\r
__device__ int far(int n) { while (n > 9) n /= 3; return n; }""",
}


@pytest.fixture(scope="module")
def boids_search(runner):
    session = session_for(runner, {"boids.cu": BOIDS}, "registers", FLOCK)
    return session, find_workarounds(session, [], tries=8)


def test_boids_gets_its_one_line_fix_first(boids_search):
    _, found = boids_search
    added = [line for line in found.tried[0].patch.splitlines() if line.startswith((b"+ ", b"- "))]
    assert (found.tried[0].outcome, added) == ("fixes", [b"+    #pragma unroll 1"])
    assert "find_slot" in found.tried[0].title
    assert found.tried[0].title in to_markdown(workaround_blocks(found)).replace("\\", "")


def test_registers_traded_for_spills_are_no_fix(boids_search):
    _, found = boids_search
    spilling = [each for each in found.tried if each.observation.figures.spill_stores]
    assert spilling
    assert {each.outcome for each in spilling} == {"trades"}
    assert all("first spills" in each.costs[0] for each in spilling)


def test_what_the_limit_leaves_out_is_counted(boids_search):
    _, found = boids_search
    assert len(found.tried) == 8
    assert f"limit of 8 tries: {found.untried} changes" in found.notes[0]


def test_a_patch_to_a_header_gives_the_stated_figures(runner, tmp_path):
    session = session_for(runner, STACK, "local memory", "k(float*)")
    found = find_workarounds(session, [])
    best = Workarounds.model_validate_json(found.model_dump_json()).best
    assert (best, best.name, best.observation.figures.stack) == (found.best, "unroll-fully-sum.cuh-8", 0)
    assert "unroll-sum.cuh-5" not in [each.name for each in found.tried], "a branch that is not compiled"
    for name, content in STACK.items():
        (tmp_path / name).write_bytes(content)
    subprocess.run(["git", "apply", "-"], input=best.patch, cwd=tmp_path, check=True)
    assert session.trial(session.bad.toolkit, sources=tmp_path).observation == best.observation
    assert try_again(session, best).observation == best.observation


def test_harm_to_another_kernel_and_a_broken_launch_are_costs(runner):
    source = b"""
template <int N> __device__ void mix(float* p, int n) {
    float a[N];
    _Pragma("unroll") for (int i = 0; i < N; ++i) a[i] = p[i];
    _Pragma("unroll 1") while (n--) _Pragma("unroll") for (int i = 0; i < N; ++i) a[i] *= a[(i + 1) % N];
    _Pragma("unroll") for (int i = 0; i < N; ++i) p[i] = a[i];
}
__global__ void other(float* p, int n) { mix<70>(p, n); }
__global__ void k(float* p, int n) { mix<__CUDACC_VER_MINOR__ == 2 ? 2 : 70>(p, n); }
"""
    session = session_for(runner, {"k.cu": source}, "registers", "k(float*, int)")
    capped = judge(session, "register cap", session.trial(session.bad.toolkit, ["-maxrregcount=64"]))
    assert capped.outcome == "trades"
    assert [cost for cost in capped.costs if cost.startswith("other: ") and "first spills" in cost]

    bounded = {"k.cu": source.replace(b"void k(", b"void __launch_bounds__(128, 8) k(")}
    broken = judge(session, "launch bounds", build_draft(session, session.bad.toolkit, bounded))
    assert (broken.outcome, broken.costs[0]) == ("trades", "launch bounds none -> 128: cannot launch 256 threads")


def test_a_build_with_too_many_constants_is_mended(runner):
    source = b"""__constant__ float big[__CUDACC_VER_MINOR__ == 2 ? 100 : 17000];
__global__ void k(float* p, int i) { *p = big[i]; }"""
    best = find_workarounds(session_for(runner, {"k.cu": source}, "build"), []).best
    assert (best.kind, best.outcome, best.effect) == ("global memory", "fixes", "builds")


def test_a_refused_source_leaves_only_other_toolkits(runner):
    source = b'static_assert(__CUDACC_VER_MINOR__ == 2, "no");\n__global__ void k(int* p) { while (*p) ++p; }'
    found = find_workarounds(session_for(runner, {"k.cu": source}, "build"), [])
    assert [(each.title, each.outcome) for each in found.tried] == [("compile with NVRTC 11.2.152", "fixes")]


def test_nothing_is_claimed_for_a_regression_that_does_not_show(runner):
    session = session_for(runner, {"k.cu": b"__global__ void k() {}"}, "registers", "k()")
    assert find_workarounds(session, []).tried == ()


def test_a_cost_is_shown_even_if_the_good_build_had_it_too(runner):
    source = b"""constexpr int UNROLLED = __CUDACC_VER_MINOR__ == 2 ? 70 : 1;
__global__ void k(float* p, int n) {
    float a[70];
    _Pragma("unroll UNROLLED") for (int i = 0; i < 70; ++i) a[i] = p[i];
    _Pragma("unroll 1") while (n--) _Pragma("unroll UNROLLED") for (int i = 0; i < 70; ++i) a[i] *= a[69 - i];
    _Pragma("unroll UNROLLED") for (int i = 0; i < 70; ++i) p[i] = a[i];
}"""
    session = session_for(runner, {"k.cu": source}, "local memory", "k(float*, int)")
    going_back = judge(session, "toolkit", session.good)
    few, many = (side.observation.figures.registers for side in (session.bad, session.good))
    assert (going_back.outcome, going_back.effect) == ("trades", "stack 280 -> 0 bytes")
    assert [cost for cost in going_back.costs if cost.startswith(f"registers {few} -> {many}") and "occupancy" in cost]
