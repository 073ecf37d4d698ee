"""Projects through real toolkits."""

import re
import subprocess

import pytest
from command_line import ptxwatch, rows
from ptxwatch.collector.build.compile import build
from ptxwatch.collector.compilers import environment
from ptxwatch.db.recipe import Recipe, Unit
from real_toolkits import toolkit

HUNGRY = """#include "width.h"
#include <cublas_v2.h>
static_assert(CUBLAS_VER_MAJOR == __CUDACC_VER_MAJOR__ && CUBLAS_VER_MINOR == __CUDACC_VER_MINOR__, "another cuBLAS");
__global__ void hungry(float* data, int steps) {
  float held[WIDTH * SCALE];
#pragma unroll
  for (int i = 0; i < WIDTH * SCALE; ++i) held[i] = data[i];
  while (steps--)
#pragma unroll
    for (int i = 1; i < WIDTH * SCALE; ++i) held[i] *= held[i - 1];
#pragma unroll
  for (int i = 0; i < WIDTH * SCALE; ++i) data[i] = held[i];
}
"""
PTX = """.version {version}
.target sm_80
.address_size 64
.visible .entry bounded() .maxntid 128, 1, 1 .minnctapersm 2 {{ ret; }}
"""


def test_a_database_gives_the_figures_of_its_own_command_and_the_tree_stays_as_it_is(tree, tmp_path):
    nvcc, db = toolkit("12.9"), f"--db={tmp_path}/ptxwatch.db"
    tree.write({"k.cu": HUNGRY, "build/made/width.h": "#define WIDTH 30", "build/flags.rsp": "-Imade -DSCALE=2"})
    own = "--options-file flags.rsp -maxrregcount 32 -gencode arch=compute_80,code=sm_80 -MD -MF k.d -c ../k.cu -o k.o"
    tree.database(("k.cu", f"/nowhere/ccache /nowhere/nvcc -ccbin /nowhere/g++ {own}"))
    (tree.root / "ptxwatch.toml").unlink()
    before = sorted(tree.root.rglob("*"))
    run = ["run", "build/compile_commands.json", "--toolkit=12.9", "--arch=80", db]

    assert 'needs = ["cublas"] in ptxwatch.toml, or --needs cublas' in ptxwatch(*run, cwd=tree.root).stderr
    assert "1 ok" in ptxwatch(*run, "--needs=cuBLAS", cwd=tree.root).stderr
    (row,) = rows("results", "--current", "--case=*.cu", db, cwd=tree.root)
    assert sorted(tree.root.rglob("*")) == before

    headers = nvcc.folders[0] / "on-demand" / "cublas" / "include"
    words = [nvcc.program, "-ccbin", nvcc.host_compiler_path, f"-I{headers}", "-Xptxas=-v", *own.split()]
    log = subprocess.run(words, cwd=tree.root / "build", env=environment(nvcc, tmp_path), capture_output=True).stderr
    printed = re.search(rb"(\d+) bytes stack frame, (\d+) bytes spill stores.*?Used (\d+) registers", log, re.DOTALL)
    assert [row["stack"], row["spill_stores"], row["registers"]] == list(map(int, printed.groups()))
    assert row["registers"] == 32


def test_what_init_writes_runs_and_link_time_optimization_inlines_across_modules(tree):
    callee = "__device__ void fill(float* four) { for (int i = 0; i < 4; ++i) four[i] = i; }"
    kernel = "__device__ void fill(float*);\n__global__ void k(float* out) { float a[4]; fill(a); *out = a[2]; }"
    tree.write({"a.cu": kernel, "b.cu": callee, "Makefile": "\tnvcc -dc $<"})
    ptxwatch("init", cwd=tree.root)
    config = tree.root / "ptxwatch.toml"
    config.write_text(config.read_text().replace("# variants.lto", "variants.lto"))
    ptxwatch("run", "--toolkit=12.9", "--arch=90a", cwd=tree.root)
    results = {row["variant"]: row for row in rows("results", cwd=tree.root)}
    assert results["default"]["stack"] >= 16
    assert (results["lto"]["stack"], results["lto"]["spill_stores"]) == (0, 0)


def built(runner, folder, spec, source, text, *flags, arch="sm_80", libraries=()):
    (folder / source).write_text(text)
    recipe = Recipe((Unit(source, flags),), {source: ""}, libraries=libraries)
    return build(runner, recipe, folder, toolkit(spec), arch).result


@pytest.mark.parametrize(
    ("spec", "version", "arch", "status"),
    [
        ("12.0", "7.0", "sm_90", "ok"),
        ("latest", "8.8", "sm_80", "ok"),
        ("12.0", "8.8", "sm_80", "unsupported"),
        ("12.9", "8.8", "sm_75", "unsupported"),
        ("11.3", "7.0", "sm_80", "unsupported"),
        ("12.9", "8.8 nonsense", "sm_80", "failed"),
    ],
)
def test_a_ptx_file_is_built_by_every_ptxas_that_takes_it(runner, tmp_path, spec, version, arch, status):
    result = built(runner, tmp_path, spec, "k.ptx", PTX.format(version=version), arch=arch)
    assert result.status == status, result.log
    bounds = [(kernel.max_threads, kernel.min_blocks) for kernel in result.figures.measurements]
    assert bounds == [(128, 2)] * (status == "ok")


@pytest.mark.parametrize(
    ("spec", "flags", "status", "reason"),
    [
        ("12.0", "--compress-mode=size", "unsupported", "too old for --compress-mode=size"),
        ("12.0", "-std=c++23", "unsupported", "too old for -std=c++23"),
        ("12.0", "-Ofc=min", "unsupported", "too old for -Ofc"),
        ("12.0", "-forward-unknown-to-host-compiler -static-global-template-stub=false", "unsupported", "too old"),
        ("12.9", "-Xcompiler=-fof-a-later-gcc", "unsupported", "the host compiler"),
        ("12.9", "-forward-unknown-to-host-compiler --use_fast_mth", "failed", "--use_fast_mth"),
        ("12.9", "--use_fast_mth", "failed", "--use_fast_mth"),
    ],
)
def test_a_flag_that_came_later_is_unsupported_and_any_other_that_is_refused_fails(
    runner, tmp_path, spec, flags, status, reason
):
    result = built(runner, tmp_path, spec, "k.cu", "", *flags.split())
    assert (result.status, reason in result.reason) == (status, True), result.reason


def test_a_header_that_a_library_does_not_have_is_a_failure(runner, tmp_path):
    result = built(runner, tmp_path, "12.9", "k.cu", "#include <cublas_v9.h>", libraries=("cublas",))
    assert result.status == "failed"


@pytest.mark.parametrize(
    ("spec", "flag", "reason"),
    [
        ("11.2", "--device-as-default-execution-space", None),
        ("11.2", "--minimal", "NVRTC 11.2 lacks --minimal"),
        ("11.2", "-maxntid=64", "NVRTC 11.2 lacks -maxntid=64"),
        ("12.9", "-default-device", "-default-device is an option of NVRTC alone"),
    ],
)
def test_nvrtc_gets_its_own_options(runner, tmp_path, spec, flag, reason):
    source = "inline float twice(float v) { return 2 * v; }\n__global__ void k(float* x) { *x = twice(*x); }"
    result = built(runner, tmp_path, spec, "k.cu", source, flag, "-Wall", "-fPIC")
    assert result.status == ("unsupported" if reason else "ok"), result.log
    assert (result.reason or "").startswith(reason or "")


@pytest.mark.parametrize(("spec", "arch"), [("12.0", "sm_90"), ("latest", "sm_100")])
def test_an_extensible_program_has_the_shared_memory_that_it_declares(runner, tmp_path, spec, arch):
    source = "__global__ void k(int* x) { __shared__ int s[400]; s[*x] = 1; __syncthreads(); *x = s[3]; }"
    result = built(runner, tmp_path, spec, "k.cu", source, "-ewp", arch=arch)
    assert [kernel.smem for kernel in result.figures.measurements] == [1600]


def test_tile_kernels_are_said_to_be_left_out(tree, runner, caplog):
    tree.write({"k.cu": "__tile_global__ void tiled(float* x) { *x = 1; }\n__global__ void plain() {}"})
    tree.database(("k.cu", "nvcc -std=c++20 --enable-tile -dc ../k.cu"))
    (recipe,) = tree.recipes().values()
    result = build(runner, recipe, tree.root, toolkit("latest"), "sm_100").result
    assert [kernel.symbol for kernel in result.figures.measurements] == ["_Z5plainv"], result.log
    assert "Tile kernels are left out of 1 case" in caplog.text
