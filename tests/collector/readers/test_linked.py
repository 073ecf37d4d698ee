import re
from dataclasses import replace

import pytest
from ptxwatch.collector.readers.figures import read_linked
from ptxwatch.common.errors import WorkError
from ptxwatch.db.records import LINKED, Constant

IN_BOTH = "_Z7in_bothIfEvPT_"


class Link:
    def __init__(self, compiler, spec, arch, *sources):
        self.arch = arch
        self.objects, self.link = compiler.separate(spec, arch, *sources)
        self.figures = read_linked(self.objects, self.link, arch)
        self.kernels = {measurement.symbol: measurement for measurement in self.figures.measurements}
        self.modules = {module.name: module for module in self.figures.modules}

    def printed(self, kernel):
        return self.link.log.partition(f"Function properties for '{kernel}':")[2].split("\n")[1]


@pytest.fixture(scope="module", params=[("12.0", "sm_80"), ("12.9", "sm_90"), ("latest", "sm_120")], ids="-".join)
def link(compiler, request):
    return Link(compiler, *request.param, "caller.cu", "callee.cu")


def test_nvlink_is_final_for_registers_stack_and_cmem(link):
    for symbol, kernel in link.kernels.items():
        assert f"used {kernel.registers} registers" in link.printed(symbol)
        assert f" {kernel.stack} stack" in link.printed(symbol)
        assert link.arch == "sm_120" or f" {kernel.cmem[0]} bytes cmem[0]" in link.printed(symbol)
        assert kernel.producer == "nvlink"
    crosses = link.kernels["crosses"]
    before_the_link = re.search(r"for crosses\n.*\n.*Used (\d+) registers", link.objects[0].log)
    assert crosses.registers > int(before_the_link[1])
    assert crosses.stack == crosses.cumulative_stack == crosses.callee_stack >= 128
    assert crosses.cmem[0] == link.kernels["recursive"].cmem[0] + 4


def test_under_recursion_only_the_own_frame_is_known(link):
    assert " 64 stack" in link.printed("recursive")
    assert "for recursive\n    64 bytes stack frame" in link.objects[0].log
    assert (link.kernels["recursive"].stack, link.kernels["recursive"].cumulative_stack) == (64, None)
    assert [(d.level, d.symbol) for d in link.figures.diagnostics] == [("warning", "recursive")]


def test_spills_barriers_and_launch_bounds_are_the_objects(link):
    assert link.kernels["recursive"].spill_stores == 0
    assert link.kernels["recursive"].callee_spill_stores > 0
    assert (link.kernels[IN_BOTH].barriers, link.kernels["crosses"].barriers) == (1, 0)
    assert (link.kernels["crosses"].max_threads, link.kernels["crosses"].min_blocks) == (256, 2)


def test_smem_includes_the_callees_and_not_the_reserve(link):
    assert {symbol: k.smem for symbol, k in link.kernels.items() if k.smem != 0} == {IN_BOTH: 256, "crosses": 32}


def test_callees_across_modules_and_through_pointers(link):
    assert {symbol: [f.symbol for f in k.functions] for symbol, k in link.kernels.items() if k.functions} == {
        "crosses": ["elsewhere"],
        "indirect": ["cheap", "costly"],
        "recursive": ["fib"],
    }


def test_each_kernel_that_the_link_kept_is_listed_once(link):
    assert "never_launched" in link.objects[0].log
    assert "never_launched" not in link.kernels
    assert [m.module for m in link.figures.measurements if m.symbol == IN_BOTH] == ["caller.cu"]
    twins = [m for m in link.figures.measurements if "twin" in m.symbol]
    assert [twin.module for twin in twins] == ["callee.cu", "caller.cu"]
    assert twins[0].code_hash != twins[1].code_hash


def test_modules(link):
    caller, callee, linked = link.figures.modules
    assert (caller.constant_bytes, callee.constant_bytes, linked.constant_bytes) == (0, 40, 40)
    assert callee.constants == linked.constants == (Constant("weights", 40),)
    assert f" {linked.gmem} bytes gmem" in link.link.log


def test_the_figures_are_the_same_without_the_text_of_nvlink(link):
    silent = read_linked(link.objects, replace(link.link, log=""), link.arch)
    assert (silent.measurements, silent.modules) == (link.figures.measurements, link.figures.modules)


@pytest.mark.parametrize(("old", "figure"), [(" registers", "registers"), (" stack", "stack"), (" bytes smem", "smem")])
def test_a_log_that_contradicts_the_cubin_is_refused(link, old, figure):
    with pytest.raises(WorkError, match=f"disagree on the {figure}"):
        read_linked(link.objects, replace(link.link, log=link.link.log.replace(old, "1" + old)), link.arch)


def test_a_link_over_the_constant_limit(compiler, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.cu").write_text(f"""
            __constant__ char table_{name}[40000];
            __global__ void read_{name}(char* p) {{ p[0] = table_{name}[threadIdx.x]; }}
            void launch_{name}() {{ read_{name}<<<1, 1>>>(nullptr); }}""")
    link = Link(compiler, "latest", "sm_90", tmp_path / "a.cu", tmp_path / "b.cu")
    assert link.kernels == {}
    assert {name: m.constant_bytes for name, m in link.modules.items()} == {"a.cu": 40000, "b.cu": 40000, LINKED: 80000}
    assert link.modules["a.cu"].constants == (Constant("table_a", 40000),)
    assert [d.level for d in link.figures.diagnostics] == ["error"]


def test_the_linked_total_is_not_the_sum_over_modules(compiler, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.cu").write_text(f"""#include <curand_kernel.h>
            __constant__ char table_{name}[32704];
            __global__ void draw_{name}(curandState* state, float* p) {{ p[0] = table_{name}[curand(state)]; }}
            void launch_{name}() {{ draw_{name}<<<1, 1>>>(nullptr, nullptr); }}""")
    a, b, linked = Link(compiler, "latest", "sm_80", tmp_path / "a.cu", tmp_path / "b.cu").figures.modules
    assert [c.size for c in a.constants if "__cr_lgamma_table" in c.symbol] == [72]
    assert a.constant_bytes + b.constant_bytes == 2 * (32704 + 72) > 65536
    assert linked.constant_bytes == 2 * 32704 + 72
