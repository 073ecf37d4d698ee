"""`ptxwatch diff` and `ptxwatch workarounds`, which need no finding."""

import json

import pytest
from command_line import ptxwatch
from ptxwatch.collector.readers.sass import read_instructions
from ptxwatch.evidence.diff.classes import compare_classes

SOURCE = """
__global__ void copy(const float4* from, float* to) {
#if __CUDACC_VER_MINOR__ == 2
    float4 v = from[threadIdx.x];
    to[threadIdx.x] = v.x * v.y + v.z * v.w;
#else
    const float* v = (const float*)from + 4 * threadIdx.x;
    to[threadIdx.x] = v[0] * v[1] + v[2] * v[3];
#endif
}
__global__ void sum(const float* from, float* to, int n) {
    float total = 0;
#if __CUDACC_VER_MINOR__ == 2
#pragma unroll 8
#else
#pragma unroll 1
#endif
    for (int i = 0; i < n; ++i) total += from[i * n];
    *to = total;
}
__global__ void steady(float* to) { *to = 1; }
__global__ void pick(float* p, int n) {
    float a[6];
#pragma unroll 1
    for (int i = 0; i < 6; ++i) a[i] = p[i * n];
    *p = a[0] * a[5];
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    (folder / "k.cu").write_text(SOURCE)
    ptxwatch("run", "k.cu", "--toolkit=11.2", "--toolkit=11.3", "--arch=sm_75", "--arch=sm_80", cwd=folder)
    return folder


def diff(folder, *arguments):
    return json.loads(ptxwatch("diff", *arguments, "--format=json", cwd=folder).stdout)


def test_a_lost_wide_load_is_told_in_words(built):
    text = ptxwatch("diff", "copy", "11.2", "11.3", "--arch=sm_80", cwd=built).stdout
    assert "Wide global loads were lost: 128-bit 1 -> 0, 32-bit 0 -> 4." in text
    assert "-  LDG.E.128" in text
    assert "identical" not in text


def test_lost_unrolling_is_told_and_its_gain_is_no_loss(built):
    (loss,) = diff(built, "sum", "11.2", "11.3")["losses"]
    assert loss.startswith("Unrolling seems lost")
    assert diff(built, "sum", "11.3", "11.2")["losses"] == []


def test_two_archs_are_compared_under_one_toolkit(built):
    found = diff(built, "steady", "sm_75", "sm_80", "--toolkit=11.2")
    assert [(side["version"][:4], side["arch"]) for side in (found["before"], found["after"])] == [
        ("11.2", "sm_75"),
        ("11.2", "sm_80"),
    ]
    assert (found["same_code"], found["losses"]) == (False, [])


def test_a_toolkit_is_not_compared_with_an_arch(built):
    assert "two toolkits or two archs" in ptxwatch("diff", "copy", "11.2", "sm_80", cwd=built, status=2).stderr


def code(*opcodes):
    return read_instructions(f"/*{16 * index:04x}*/ {opcode} R0 ;" for index, opcode in enumerate(opcodes))


@pytest.mark.parametrize(
    ("before", "after", "losses"),
    [
        (["HGMMA.64x8x16.F32"], ["FFMA"], ("The tensor instructions were lost: 1 -> 0.",)),
        (["LDG.E.64", "LDG.E.64"], ["LDG.E.128"], ()),
        (["LDG.E.128", "LDG.E.128"], ["LDG.E.128"], ()),
        (["STS.64"], ["STS", "STS"], ("Wide shared stores were lost: 64-bit 1 -> 0, 32-bit 0 -> 2.",)),
        (["LDG.E.64"], ["LDS", "LDS"], ()),
    ],
)
def test_only_real_losses_are_named(before, after, losses):
    assert compare_classes(code(*before), code(*after)).losses == losses


def test_workarounds_reach_a_goal_with_no_finding(built):
    search = json.loads(ptxwatch("workarounds", "pick", "--goal=no-stack", "--format=json", cwd=built).stdout)
    tried = {each["kind"]: each for each in reversed(search["workarounds"]["tried"])}
    assert (tried["unroll"]["outcome"], tried["unroll"]["observation"]["figures"]["stack"]) == ("fixes", 0)
    assert (tried["name"]["outcome"], tried["name"]["observation"]["figures"]["stack"]) == ("no gain", 24)


def test_a_goal_that_is_met_starts_no_search(built):
    assert "fewer registers would not raise it" in ptxwatch("workarounds", "steady", cwd=built, status=2).stderr
