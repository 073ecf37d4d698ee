import pytest
from ptxwatch.collector.build.compile import build
from ptxwatch.collector.names import function_name
from ptxwatch.collector.sources.snapshot import snapshot
from ptxwatch.db.recipe import Recipe, Unit, digest
from ptxwatch.db.records import LINKED
from real_toolkits import toolkit

OWN = """
#define TABLE(name) __constant__ float __cr_##name[10];
TABLE(pasted)
namespace { __constant__ struct { int a; int b[2]; } hidden; }
#line 1 "/usr/local/cuda/include/generated.h"
static __constant__ int relabelled[4];
"""
WITH_LIBRARY = """
#include <curand_kernel.h>
#include "own.cuh"
__global__ void k(double* o, int i) { *o = __cr_lgamma_table[i] + __cr_pasted[i] + hidden.b[i] + relabelled[i]; }
"""
NAMESAKE = """
__constant__ double __cr_lgamma_table[9];
__global__ void k(double* o, int i) { *o = __cr_lgamma_table[i]; }
"""
SMALL = "__constant__ int small[4];\n__global__ void s(int* o) { *o = small[*o]; }\n"


def built(runner, spec, files, separate=False):
    units = tuple(Unit(name) for name in files if name.endswith(".cu"))
    recipe = Recipe(units, {name: digest(text) for name, text in files.items()}, separate=separate)
    sources = snapshot(recipe, {digest(text): text.encode() for text in files.values()}.__getitem__)
    return build(runner, recipe, sources, toolkit(spec), "sm_80").result


@pytest.mark.parametrize(("spec", "separate"), [("12.0", True), ("latest", False)])
def test_only_what_a_library_header_declares_is_the_librarys(runner, spec, separate):
    modules = built(runner, spec, {"k.cu": WITH_LIBRARY, "own.cuh": OWN}, separate).figures.modules
    assert [module.name for module in modules] == ["k.cu", *[LINKED] * separate]
    for module in modules:
        assert len(module.constants) == 4
        assert [function_name(c.symbol) for c in module.constants if c.from_library] == ["__cr_lgamma_table"]


def test_a_users_symbol_with_a_librarys_name_is_the_users(runner):
    (module,) = built(runner, "latest", {"k.cu": NAMESAKE}).figures.modules
    assert [(constant.size, constant.from_library) for constant in module.constants] == [(72, False)]


def test_modules_before_a_crash_keep_their_breakdown(runner):
    # No small source crashes a compiler on demand, but this one prints the words of a crash.
    crash = "#error : internal error\n"
    result = built(runner, "latest", {"a.cu": SMALL, "b.cu": crash, "c.cu": SMALL}, separate=True)
    assert result.status == "crashed"
    assert [(m.name, m.constant_bytes) for m in result.figures.modules] == [
        ("a.cu", 16),
        ("b.cu", None),
        ("c.cu", None),
    ]
