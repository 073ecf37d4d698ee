"""What a compiler says it can do is what it does."""

from typing import get_args

import pytest
from ptxwatch.collector.build.compile import build
from ptxwatch.collector.build.runners import RUNNERS
from ptxwatch.collector.compilers import COMPILERS, compiler_of
from ptxwatch.common.compilers import CompilerName
from ptxwatch.config.runners import RunnerChoice
from ptxwatch.db.recipe import Recipe, Unit
from real_toolkits import toolkit

KERNEL = "__global__ void k() {}"
PTX = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }"


def test_every_name_has_a_row():
    assert set(COMPILERS) == set(get_args(CompilerName))
    assert set(RUNNERS) == set(get_args(RunnerChoice))


@pytest.mark.parametrize("spec", ["11.2", "12.9"])
@pytest.mark.parametrize(
    ("ability", "name", "text"),
    [
        ("links", "k.cu", KERNEL),
        ("takes_ptx", "k.ptx", PTX),
        ("has_host_compiler", "k.cu", f"#include <cstdio>\n{KERNEL}"),
    ],
    ids=["links", "takes_ptx", "has_host_compiler"],
)
def test_a_build_works_with_an_ability_and_is_unsupported_without(spec, ability, name, text, runner, tmp_path):
    (tmp_path / name).write_text(text)
    recipe = Recipe(files={}, directory=".", units=(Unit(name, ()),), separate=ability == "links")
    result = build(runner, recipe, tmp_path, toolkit(spec), "sm_80").result
    assert result.status == ("ok" if getattr(compiler_of(toolkit(spec)), ability) else "unsupported")
