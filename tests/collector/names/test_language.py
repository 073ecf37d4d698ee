"""Names of real symbols, from every kind of compiler."""

import re

import pytest
from ptxwatch.collector.names import function_name, kernel_name

BRIEF_BY_FULL = {
    "ns::gemm<float, 16>(T1*)": "ns::gemm<float, 16>",
    "ns::gemm<float, 32>(T1*)": "ns::gemm<float, 32>",
    "saxpy(float*)": "saxpy",
    "saxpy(double*)": "saxpy",
    "unmangled": "unmangled",
    "twin<float>(T1*)": "twin<float>",
    "twin<int>(T1*)": "twin<int>",
    "twin<int>(int*)": "twin<int>",
    "internal(int*)": "internal",
    "{anonymous}::hidden(int*)": "hidden",
    "outer::{anonymous}::hidden(int*)": "outer::hidden",
    "apply<{anonymous}::Increment>(T1, int*)": "apply<Increment>",
    "pack<>(T1...)": "pack<>",
    "pack<int, float>(T1...)": "pack<int, float>",
    "through<&look_up(int)>(int*)": "through<&look_up>",
    "guarded<2>(int*)": "guarded<2>",
}
NOT_UNDER_RDC = "twin<int>(T1*)"
LAMBDAS = {
    "apply<run::lambda#1>",
    "apply<run::lambda#2>",
    "apply<run::lambda#3>",
    "apply<from_static::lambda#1>",
    "apply<from_template<int>::lambda#1>",
    "apply<from_template<char>::lambda#1>",
    "apply<Solver::step::lambda#1>",
}
NVCC_BUILDS = [("12.0", "sm_70", False), ("12.0", "sm_80", True), ("12.9", "sm_90", True), ("latest", "sm_120", False)]


@pytest.mark.parametrize("release", ["11.2", "11.3", "12.0:nvrtc"])
def test_nvrtc(symbols, release):
    names = [kernel_name(symbol) for symbol in symbols("language.cu", release)]
    assert sorted((name.full, name.brief) for name in names) == sorted(BRIEF_BY_FULL.items())


@pytest.mark.parametrize("build", NVCC_BUILDS, ids=str)
def test_nvcc(symbols, build):
    names = [kernel_name(symbol) for symbol in symbols("language.cu", *build)]
    relocatable = build[-1]
    expected = {full: brief for full, brief in BRIEF_BY_FULL.items() if not (relocatable and full == NOT_UNDER_RDC)}
    assert {name.full: name.brief for name in names if "lambda" not in name.full} == expected
    assert {name.brief for name in names if "lambda" in name.full} == LAMBDAS
    assert len({name.short for name in names}) == len(names)
    assert {name.family for name in names} == {None}


def test_symbols_change_between_builds_and_names_do_not(symbols):
    builds = [symbols("language.cu", *build) for build in NVCC_BUILDS]
    assert len({frozenset(build) for build in builds}) == len(builds)
    names = [{name for name in map(kernel_name, build) if name.full != NOT_UNDER_RDC} for build in builds]
    assert all(each == names[0] for each in names)


@pytest.mark.parametrize("build", NVCC_BUILDS, ids=str)
def test_a_static_device_function(compiled, build):
    functions = re.findall(r"Function properties for (\S+)", compiled("language.cu", *build))
    assert "look_up" in map(function_name, functions)
