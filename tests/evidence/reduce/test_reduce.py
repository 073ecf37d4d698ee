import math

import pytest
from ptxwatch.common.blocks import to_markdown
from ptxwatch.common.errors import WorkError
from ptxwatch.evidence.reduce import Reduction, reduce, reduction_blocks
from ptxwatch.evidence.reduce.check import Check
from rebuild_sessions import session_for

PICK = b"""#pragma once
// gr\xf6\xdfe
__device__ float idle(float x) { return x * 2; }
__device__ float pick(float* p, int n) {
    float a[SIZE];
    for (int i = 0; i < SIZE; ++i) a[i] = p[i];
    float one = 1;
    return a[n] * one;
}
"""
STACK = {
    "k.cu": b"""#define SIZE (__CUDACC_VER_MINOR__ == 2 ? 1 : 40)
#include "pick.h"
#ifdef NEVER
#include "never.h"
#endif
__global__ void k(float* p, int n) {
    p[1] = 3;
    p[0] = pick(p, n);
}
""",
    "other.cu": b"__global__ void other() {}\n",
    "pick.h": PICK,
    "never.h": b"int never;\n",
}


@pytest.fixture(scope="module")
def session(runner):
    return session_for(runner, STACK, "local memory", "k(float*, int)", flags=["-w"])


def test_an_interrupted_reduction_goes_on_to_one_small_file(session, tmp_path):
    kept = []

    def interrupt(best):
        kept.append(Reduction.model_validate_json(best.model_dump_json()))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reduce(session, 600, interrupt, None)
    assert (kept[0].out_of_time, kept[0].files["pick.h"], "other.cu" in kept[0].files) == (True, PICK, False)

    result = reduce(session, 600, kept.append, kept[0])
    (text,) = result.files.values()
    assert (result, result.out_of_time) == (kept[-1], False)
    assert not [word for word in (b"idle", b"NEVER", b"p[1]", b"one", b"//") if word in text]
    assert (result.code_lines_before, result.code_lines_after) == (19, 9)
    assert result.bad.figures.stack == 160
    assert "19 to 9" in to_markdown(reduction_blocks(result))
    assert [unit.source for unit in result.recipe(session.regression.bad.recipe).units] == ["k.cu"]
    assert reduce(session, 600, kept.append, result) == result


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        (b" * one", b"", True),
        (b"one = 1", b"one", False),
        (b"return a[n] * one", b"p[2] = a[n]", False),
        (b"a[i] = p[i]", b"a[i] += p[i]", False),
        (b": 40", b": 12", False),
        (b"void k(", b"void renamed(", False),
    ],
)
def test_a_decayed_regression_or_new_undefined_behaviour_is_refused(session, old, new, passes):
    files = {name: content.replace(old, new) for name, content in STACK.items() if name != "other.cu"}
    assert bool(Check(session, STACK, math.inf)(files)) == passes


def test_with_no_time_the_original_stands(session):
    result = reduce(session, 0, lambda best: None, None)
    assert (result.files, result.out_of_time, result.bad) == (STACK, True, session.bad.observation)


def test_a_failing_build_keeps_its_own_error(runner):
    first, second = (b'static_assert(__CUDACC_VER_MINOR__ == 2, "%s");\n' % word for word in (b"first", b"second"))
    session = session_for(runner, {"k.cu": b"__global__ void k() {}\n" + first + second}, "build")
    result = reduce(session, 600, lambda best: None, None)
    assert (result.files, result.good.status) == ({"k.cu": first}, "ok")


def test_a_link_keeps_the_modules_that_fill_constant_memory(runner):
    def module(name, size):
        text = f"__constant__ char {name}[{size}];\n__global__ void use_{name}(int* p) {{ *p = {name}[*p]; }}\n"
        return text.encode()

    files = {"a.cu": module("a", "__CUDACC_VER_MINOR__ ? 61000 : 100"), "b.cu": module("b", 8)}
    session = session_for(runner, files, "constant memory", sides=("12.0", "12.9"), module="(linked)", separate=True)
    check = Check(session, files, math.inf)
    assert check({"a.cu": files["a.cu"]})[1].figures.constant_bytes == 61000
    assert check({"b.cu": files["b.cu"]}) is None


def test_a_regression_that_does_not_show_is_an_error(runner):
    with pytest.raises(WorkError, match="nothing to reduce"):
        reduce(session_for(runner, {"k.cu": b"__global__ void k() {}"}, "registers", "k()"), 9, print, None)
