"""Declaring a launch, and fitting it to a real cubin."""

import ctypes
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ptxwatch.collector.cases import gather_cases
from ptxwatch.common.errors import InputError
from ptxwatch.config.launch import Launch, lay_out
from ptxwatch.config.manifest import Manifest
from ptxwatch.config.model import read_model
from ptxwatch.config.project import Project
from ptxwatch.evidence.timing.binding import bind, only_kernel
from ptxwatch.evidence.timing.interface import Interface
from ptxwatch.evidence.timing.packer import SetupCompiler
from real_toolkits import toolkit

C_TYPES = {"i8 1": ctypes.c_int8, "u16 1": ctypes.c_uint16, "f32 1": ctypes.c_float, "&b": ctypes.c_void_p}
SOURCE = """
struct Pair { char tag; double value; };
struct Large { int values[2000]; };
namespace a { __constant__ int table[4]; __constant__ int twice; }
namespace b { __constant__ int twice; }
extern "C" __global__ void step(Pair p, short n, float* out) { *out = p.value + a::table[n] + a::twice + b::twice; }
extern "C" __global__ void large(int n, Large large, int* out) { *out = large.values[n]; }
template <int N> __global__ void tiled() {}
template __global__ void tiled<1>();
template __global__ void tiled<2>();
"""
FITTING = [["i8 1", "f64 2"], "i16 3", "&out"]


def c_type(value):
    if isinstance(value, str):
        return C_TYPES[value]
    return type("Struct", (ctypes.Structure,), {"_fields_": [(f"m{i}", c_type(m)) for i, m in enumerate(value)]})


def pointer_offsets(value, base=0):
    if isinstance(value, str):
        return [base] * (value == "&b")
    kind = c_type(value)
    return [at for i, m in enumerate(value) for at in pointer_offsets(m, base + getattr(kind, f"m{i}").offset)]


@settings(max_examples=50)
@given(
    st.recursive(st.sampled_from(list(C_TYPES)), lambda inner: st.lists(inner, min_size=1, max_size=4), max_leaves=8)
)
def test_a_struct_is_laid_out_as_in_c(value):
    laid = lay_out(value)
    assert len(laid.data) == ctypes.sizeof(c_type(value))
    assert [offset for offset, _ in laid.pointers] == pointer_offsets(value)


def test_numbers_keep_their_values():
    assert lay_out(["u32 0xff 7", "pad 4", "f32 -1.5"]).data == struct.pack("<II4xf", 255, 7, -1.5)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("grid = 1", "needs both grid and block"),
        ("grid = 1\nblock = [64, 32]", "a block may have 1024 threads, not 2048"),
        ("grid = [1, 70000]\nblock = 1", "a grid may be at most"),
        ("grid = 1\nblock = 1\nargs = []", "unknown key 'args'"),
        ("grid = 1\nblock = 1\narguments = [5]", "5 is not a value. Write a type"),
        ("grid = 1\nblock = 1\narguments = ['u8 256']", "256 does not fit the type u8"),
        ("grid = 1\nblock = 1\narguments = ['i32 1.5']", "1.5 does not fit the type i32"),
        ("grid = 1\nblock = 1\narguments = [['&ou']]\nbuffers.out = {type = 'u8', count = 1}", "Nearest: out"),
        (f"grid = 1\nblock = 1\narguments = {'[' * 20}{']' * 20}", "nested 16 deep"),
        ("buffers.b = {type = 'float', count = 1}", "unknown type 'float'"),
        ("buffers.b = {type = 'u8', count = 1, size = 1}", "unknown key 'size'"),
        ("buffers.b = {type = 'u8', count = 300, sequence = [0, 1]}", "299 does not fit the type u8"),
        ("buffers.b = {type = 'i32', count = 1, fill = 0.5}", "0.5 does not fit the type i32"),
        ("buffers.b = {type = 'f32', count = 1, fill = 'much'}", "b.fill: 'much' is not a finite number"),
        ("buffers.b = {type = 'f32', count = 1, output = 'yes please'}", 'b.output: write true, false or "unordered"'),
        ("buffers.b = {type = 'f32', count = 1, random = [1, 1]}", "low below high"),
        ("buffers.b = {type = 'f32', count = 1, fill = 1, random = [0, 1]}", "only one of"),
        ("buffers.b = {type = 'f64', count = 99999999999}", "may have 64 GiB"),
        ("setup = [{symbol = 's'}]", "needs either a value or a buffer"),
        ("setup = [{symbol = 's', kernel = 'k'}]", "either a kernel or a symbol"),
        ("setup = [{symbol = 's', bufer = 'k'}]", "Nearest: buffer"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(tmp_path, lines, message):
    path = tmp_path / "case.toml"
    path.write_text(f"[launches.step]\n{lines}\n")
    with pytest.raises(InputError) as raised:
        read_model(path, Manifest)
    assert message in str(raised.value)
    assert "launches.step" in str(raised.value)


def test_five_corpus_cases_or_more_have_a_launch_with_outputs(tmp_path):
    launches = {
        case.name: case.settings.launches for case in gather_cases(Project(), tmp_path) if case.settings.launches
    }
    assert "boids" in launches
    assert len(launches) >= 5
    assert all(any(b.output for b in launch.buffers.values()) for each in launches.values() for launch in each.values())


@pytest.fixture(scope="module")
def cubin(runner):
    return SetupCompiler(runner, toolkit("latest"), 600).cubin(SOURCE, "sm_120")


def launch_of(arguments, *setup):
    return Launch(grid=1, block=1, arguments=arguments, setup=setup, buffers={"out": {"type": "f32", "count": 5}})


def test_parameter_sizes_are_read_in_both_forms(cubin):
    assert Interface(cubin).parameter_sizes("step") == [16, 2, 8]
    assert Interface(cubin).parameter_sizes("large") == [4, 8000, 8]


def test_names_are_given_as_in_the_source(cubin):
    steps = {"symbol": "table", "offset": 12, "value": "i32 1"}, {"symbol": "b::twice", "value": "i32 1"}
    entry = bind(launch_of(FITTING, *steps, {"kernel": "tiled<2>", "grid": 1, "block": 1}), cubin, "step", None)
    assert [target.symbol for target in entry.targets] == ["_ZN1a5tableE", "_ZN1b5twiceE", "_Z5tiledILi2EEvv"]
    with pytest.raises(InputError, match="could be any of"):
        only_kernel(Interface(cubin).kernels, "tiled")


@pytest.mark.parametrize(
    ("arguments", "setup", "message"),
    [
        (FITTING[:2], [], r"takes 3 arguments \(16, 2, 8 bytes\), and is given 2"),
        ([FITTING[0], "i32 3", "&out"], [], "argument 2 of step takes 2 bytes, and 'i32 3' has 4"),
        (FITTING, [{"symbol": "table", "buffer": "out"}], "has 16 bytes, and 20 are written"),
        (FITTING, [{"symbol": "table", "offset": 13, "value": "i32 1"}], "at offset 13"),
        (FITTING, [{"symbol": "tabel", "value": "i32 1"}], "unknown variable 'tabel'"),
        (FITTING, [{"symbol": "twice", "value": "i32 1"}], "could be any of"),
        (FITTING, [{"kernel": "large", "grid": 1, "block": 1}], "large takes 3 arguments"),
    ],
)
def test_a_launch_that_does_not_fit_the_cubin_is_refused(cubin, arguments, setup, message):
    with pytest.raises(InputError, match=message):
        bind(launch_of(arguments, *setup), cubin, "step", None)
