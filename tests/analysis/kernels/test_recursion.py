"""Real builds of a recursive kernel, whose stack has only a lower bound."""

import json

import pytest
from ptxwatch.cli.main import app
from typer.testing import CliRunner

SOURCE = """
__device__ __noinline__ int fib(int n) {{ return n < 2 ? n : fib(n - 1) * fib(n - 2) + 1; }}
__global__ void deep(int* p) {{
    volatile int own[{length}];
    for (int i = 0; i < p[2]; ++i) own[i] = fib(p[i]);
    p[0] = own[p[1]];
}}
void launch() {{ deep<<<1, 1>>>(nullptr); }}
"""
PROJECT = """
toolkits = ["12.9"]
archs = ["sm_80"]
runner = "host"

[cases.tree]
sources = ["tree.cu"]
separate = {separate}
"""


def command(*arguments, status=0):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


@pytest.mark.parametrize("separate", ["false", "true"])
def test_show_and_check_give_one_stack_and_see_the_own_frame_grow(tmp_path, monkeypatch, separate):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ptxwatch.toml").write_text(PROJECT.format(separate=separate))
    (tmp_path / "tree.cu").write_text(SOURCE.format(length=16))
    command("run")
    command("check", "--accept")
    shown = json.loads(command("show", "deep", "--no-lines", "--format", "json"))
    (cell,) = shown["cells"]
    assert (cell["stack"], cell["cumulative_stack"]) == (64, None)
    assert cell["callee_stack"] > 0
    total = shown["stack_reserve"]["bytes_per_thread"]
    assert total == 64 + cell["callee_stack"]

    (tmp_path / "tree.cu").write_text(SOURCE.format(length=128))
    assert f"stack {total} -> {total + 448} bytes" in " ".join(command("check", status=1).split())
