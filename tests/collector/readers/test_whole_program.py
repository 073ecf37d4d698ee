import io
import re
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile
from ptxwatch.collector.readers.elf import Elf
from ptxwatch.collector.readers.figures import read_module
from ptxwatch.common.errors import WorkError
from ptxwatch.db.records import Constant

BUILDS = [
    ("11.2", "sm_50"),
    ("11.3", "sm_80"),
    ("12.0:nvrtc", "sm_70"),
    ("12.0", "sm_90"),
    ("12.9", "sm_80"),
    ("12.9", "sm_100f"),
    ("latest", "sm_90"),
    ("latest", "sm_120"),
]


class Build:
    def __init__(self, compiler, spec, arch, source="whole.cu", *flags):
        self.arch = arch
        self.output = compiler.whole(spec, arch, source, *flags)
        self.figures = read_module(self.output, arch)
        self.kernels = {measurement.symbol: measurement for measurement in self.figures.measurements}
        (self.module,) = self.figures.modules

    def printed(self, kernel):
        """The log from this kernel's first line to the next kernel's."""
        return self.output.log.partition(f"Compiling entry function '{kernel}'")[2].split("Compiling entry")[0]

    def called_by(self, kernel):
        return [function.symbol for function in self.kernels[kernel].functions]


@pytest.fixture(scope="module", params=BUILDS, ids="-".join)
def build(compiler, request):
    return Build(compiler, *request.param)


def is_printed(record, text):
    line = text.partition(f"Function properties for {record.symbol}\n")[2].split("\n")[0]
    return list(map(int, re.findall(r"\d+", line))) == [record.stack, record.spill_stores, record.spill_loads]


def test_figures_are_those_that_ptxas_printed(build):
    assert len(build.kernels) == 9
    for symbol, kernel in build.kernels.items():
        assert f"Used {kernel.registers} registers" in build.printed(symbol)
        assert is_printed(kernel, build.printed(symbol))
        assert (kernel.module, kernel.producer) == ("whole.cu", "ptxas")
    assert build.kernels["spills"].spill_stores > 0


def test_what_ptxas_leaves_out_is_known(build):
    assert {symbol: (k.smem, k.barriers) for symbol, k in build.kernels.items() if (k.smem, k.barriers) != (0, 0)} == {
        "bounded": (1024, 3),
        "dynamic_smem": (0, 1),
    }


def test_launch_bounds(build):
    bounds = {symbol: (k.max_threads, k.min_blocks, k.required_threads) for symbol, k in build.kernels.items()}
    assert bounds["bounded"] == (128, 4, None)
    assert bounds["spills"] == (1024, 1, None)
    assert bounds["plain"] == (None, None, None)


def test_cmem_is_known_on_every_arch(build):
    assert build.kernels["calls_leaf"].cmem[0] == build.kernels["plain"].cmem[0] + 4  # One more int parameter.
    assert all(3 not in kernel.cmem for kernel in build.kernels.values())
    assert build.module.cmem[3] == build.module.constant_bytes == 403
    assert set(build.module.constants) == {Constant("table", 400), Constant("three", 3)}
    assert f" {build.module.gmem} bytes gmem" in build.output.log


@pytest.mark.parametrize("spec", ["11.3", "12.9"])
def test_the_cubin_has_the_very_banks_that_ptxas_prints_for_sm_80(compiler, spec):
    build = Build(compiler, spec, "sm_80")

    def banks(text):
        return {int(bank): int(size) for size, bank in re.findall(r"(\d+) bytes cmem\[(\d+)\]", text)}

    assert build.module.cmem == banks(build.output.log.split("Compiling entry")[0])
    for symbol, kernel in build.kernels.items():
        assert kernel.cmem == banks(build.printed(symbol))


def test_callees_belong_to_the_kernels_that_call_them(build):
    assert {symbol: build.called_by(symbol) for symbol in build.kernels if build.called_by(symbol)} == {
        "calls_middle": ["leaf", "middle"],
        "calls_leaf": ["leaf"],
        "recursive": ["fib"],
        "indirect": ["cheap", "costly"],
    }
    for symbol, kernel in build.kernels.items():
        assert all(is_printed(function, build.printed(symbol)) for function in kernel.functions)


def test_a_callee_spills_while_its_kernel_does_not(build):
    kernel = build.kernels["recursive"]
    (fib,) = kernel.functions
    assert kernel.spill_stores == 0
    assert kernel.callee_spill_stores == fib.spill_stores > 0
    assert (kernel.callee_spill_loads, kernel.callee_stack) == (fib.spill_loads, fib.stack)
    assert build.kernels["plain"].callee_spill_stores == 0


def test_cumulative_stack(build):
    stacks = {symbol: kernel.cumulative_stack for symbol, kernel in build.kernels.items()}
    assert stacks["recursive"] is None
    assert stacks["plain"] == stacks["takes_addresses"] == 0
    assert stacks["calls_leaf"] == 128
    assert stacks["indirect"] == build.kernels["indirect"].callee_stack >= 64
    assert stacks["spills"] == build.kernels["spills"].stack


@pytest.mark.parametrize(("spec", "arch"), [("11.2", "sm_70"), ("latest", "sm_120")])
def test_callees_that_stand_apart_in_a_debug_build(compiler, spec, arch):
    build = Build(compiler, spec, arch, "whole.cu", "-G")
    assert {"leaf", "middle"} <= set(build.called_by("calls_middle"))
    assert "middle" not in build.called_by("calls_leaf")
    assert {"cheap", "costly"} <= set(build.called_by("indirect"))
    assert build.called_by("takes_addresses") == build.called_by("plain") == []
    assert all(is_printed(function, build.output.log) for function in build.kernels["calls_middle"].functions)
    assert build.kernels["recursive"].cumulative_stack is None


@pytest.mark.parametrize(("spec", "arch"), [("11.3", "sm_80"), ("latest", "sm_120")])
def test_the_code_hash_follows_the_code_and_not_its_names(compiler, tmp_path, spec, arch):
    def kernel(folder, name, factor, *flags):
        source = tmp_path / folder / f"{name}.cu"
        source.parent.mkdir()
        source.write_text(f"""
            namespace {{ __device__ __noinline__ double {name}_scale(double x) {{ return x * {factor}; }} }}
            __global__ void {name}(double* p) {{ p[0] = {name}_scale(p[1]); }}""")
        (measurement,) = Build(compiler, spec, arch, source, *flags).figures.measurements
        return measurement

    first, renamed, changed = kernel("a", "one", 1.1), kernel("b", "other", 1.1, "-lineinfo"), kernel("c", "one", 1.3)
    assert (first.code_hash, first.code_size) == (renamed.code_hash, renamed.code_size)
    assert first.code_hash != changed.code_hash


def test_the_tables_are_those_that_pyelftools_reads(compiler):
    build = Build(compiler, "latest", "sm_120")
    ours, theirs = Elf(build.output.cubin), ELFFile(io.BytesIO(build.output.cubin))
    assert [(s.name, s.size, s.info) for s in ours.sections] == [
        (s.name, s["sh_size"], s["sh_info"]) for s in theirs.iter_sections()
    ]
    symbols = theirs.get_section_by_name(".symtab").iter_symbols()
    assert [(s.name, s.size) for s in ours.symbols] == [(s.name, s["st_size"]) for s in symbols]
    assert build.kernels["calls_middle"].code_size == theirs.get_section_by_name(".text.calls_middle")["sh_size"]


def test_advisories_go_to_their_kernels(compiler):
    build = Build(compiler, "latest", "sm_90a", "hopper.cu")
    assert build.kernels["quiet"].advisories == ()
    assert "setmaxnreg" in build.kernels["regrows"].advisories[0].message  # Its line names no function.
    advisories = build.kernels["multiplies"].advisories
    assert advisories
    assert all(a.level == "advisory" and a.code.startswith("C75") and a.symbol == "multiplies" for a in advisories)
    assert not [d for d in build.figures.diagnostics if d.level == "advisory"]

    without_ptx = read_module(replace(build.output, ptx=None), "sm_90a")
    assert [d.symbol for d in without_ptx.diagnostics if d.level == "advisory"] == [None]


def test_a_required_block_size_and_a_stack_that_grows(compiler):
    build = Build(compiler, "latest", "sm_90a", "hopper.cu")
    assert build.kernels["fixed_block"].required_threads == 128
    assert build.kernels["grows"].cumulative_stack is None


@pytest.mark.parametrize(("spec", "arch"), [("12.0", "sm_80"), ("latest", "sm_120")])
def test_too_much_constant_data(compiler, tmp_path, spec, arch):
    source = tmp_path / "large.cu"
    source.write_text("""
        __constant__ float large[20000];
        __constant__ int grid[3][4];
        __global__ void sum(float* p) { p[0] = large[threadIdx.x] + grid[1][threadIdx.x]; }""")
    build = Build(compiler, spec, arch, source)
    assert build.kernels == {}
    assert build.module.constant_bytes == 80048
    assert build.module.constants == (Constant("large", 80000), Constant("grid", 48))
    assert [d.level for d in build.figures.diagnostics] == ["error"]


@pytest.mark.parametrize("spec", ["11.2", "latest"])
def test_errors_and_warnings_of_the_front_end(compiler, tmp_path, spec):
    source = tmp_path / "broken é.cu"
    source.write_text("__global__ void a() { int unused; }\n__global__ void b() { missing(); } // x: error: no\n")
    build = Build(compiler, spec, "sm_80", source)
    warning, error = sorted(build.figures.diagnostics, key=lambda d: d.level, reverse=True)
    assert (warning.level, error.level) == ("warning", "error")
    assert "(2)" in error.message
    assert "missing" in error.message
    assert (build.module.gmem, build.module.cmem, build.module.constant_bytes) == (None, None, None)


@pytest.mark.parametrize("spec", ["11.2", "latest"])
def test_a_module_with_no_kernels(compiler, tmp_path, spec):
    source = tmp_path / "templates.cu"
    source.write_text("template <class T> __global__ void never(T* p) { p[0] = 1; }\n")
    build = Build(compiler, spec, "sm_80", source)
    assert build.kernels == {}
    assert (build.module.gmem, build.module.cmem, build.module.constant_bytes) == (0, {}, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Used 1", "Used 21", "disagree on the registers"),
        ("1024 bytes smem", "2048 bytes smem", "disagree on the smem of bounded"),
        ("used 3 barriers", "used 2 barriers", "disagree on the barriers of bounded"),
        ("403 bytes cmem[3]", "404 bytes cmem[3]", r"disagree on the cmem\[3\] of the module"),
        ("function 'plain'", "function 'other'", "a kernel that its cubin lacks: other"),
        ("ptxas info    : Used 1", "", "does not have one whole record"),
        ("sm_80", "sm_86", "is for sm_86, not sm_80"),
    ],
)
def test_a_log_that_contradicts_the_cubin_is_refused(compiler, old, new, message):
    output = compiler.whole("12.9", "sm_80", "whole.cu")
    with pytest.raises(WorkError, match=message):
        read_module(replace(output, log=output.log.replace(old, new)), "sm_80")


@pytest.mark.parametrize("length", [1, 100, 5000])
def test_a_cut_off_cubin_is_refused(compiler, length):
    output = compiler.whole("12.9", "sm_80", "whole.cu")
    with pytest.raises(WorkError, match="cannot be read"):
        read_module(replace(output, cubin=output.cubin[:length]), "sm_80")
