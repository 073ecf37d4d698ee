import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from ptxwatch.collector.compilers import Unsupported, link_command, outputs
from ptxwatch.collector.compilers.nvrtc_flags import nvrtc_flags
from ptxwatch.collector.toolkits import obtain, resolve, store
from ptxwatch.collector.toolkits.proof import prove_with
from ptxwatch.common.errors import WorkError
from real_toolkits import toolkit

DEVICE_BY_DEFAULT = "--device-as-default-execution-space"
HUNGRY = """
__global__ void hungry(float* x, int n) {
  float a[WIDTH];
  for (int i = 0; i < WIDTH; i++) a[i] = x[i * n];
  for (int j = 0; j < n; j++) {
    #pragma unroll
    for (int i = 0; i < WIDTH; i++) a[i] = a[i] * a[(i + 7) % WIDTH] + x[j];
  }
  for (int i = 0; i < WIDTH; i++) x[i * n] = a[i];
}
"""


def registers(outcome):
    assert outcome.succeeded, outcome.output
    return int(re.search(r"Used (\d+) registers", outcome.output)[1])


@pytest.mark.parametrize("spec", ["11.2", "12.0:nvrtc", "12.0", "12.9", "latest"])
def test_a_compile_gives_figures_a_cubin_and_ptx(spec, build, tmp_path):
    (tmp_path / "sources é").mkdir()
    (tmp_path / "sources é" / "beside.h").write_text('#include "elsewhere.h"')
    (tmp_path / "elsewhere.h").write_text("#define WIDTH SIZE")
    source = '\ufeff#include "beside.h"' + HUNGRY
    outcome, out = build(toolkit(spec), source, "-I.", "-DSIZE=40", "-O3", name="sources é/a kernel.cu")
    cubin, ptx = outputs(out)
    assert registers(outcome) > 40
    assert cubin.read_bytes().startswith(b"\x7fELF")
    assert f"V{toolkit(spec).version}" in ptx.read_text()


@pytest.mark.parametrize("spec", ["11.2", "12.0:nvrtc"])
@pytest.mark.parametrize(
    "cap", ["-maxrregcount 32", "-Xptxas --maxrregcount=32,-O3", "-maxrregcount=99 -maxrregcount=32"]
)
def test_nvrtc_obeys_a_register_cap(spec, cap, build):
    assert registers(build(toolkit(spec), HUNGRY, "-DWIDTH=40", *cap.split())[0]) == 32


def test_the_users_environment_does_not_reach_nvcc(build, monkeypatch):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-maxrregcount=32")
    assert registers(build(toolkit("12.9"), HUNGRY, "-DWIDTH=40")[0]) > 40


def test_nvrtc_tells_a_compile_error_from_a_broken_library(build, tmp_path):
    outcome, out = build(toolkit("11.2"), "__global__ void k() { nonsense; }")
    assert (outcome.exit_code, outputs(out)) == (1, (None, None))
    assert "nonsense" in outcome.output
    broken = dataclasses.replace(toolkit("11.2"), program=tmp_path / "libnvrtc.so")
    assert build(broken, "")[0].exit_code == 70


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-O3 -g -m64 -lcurand -L lib --extended-lambda -Xcompiler -fPIC,-Wall -Xptxas=-v", ""),
        ("-D A=1,B -UC -isystem inc", "--define-macro=A=1 --define-macro=B --undefine-macro=C --include-path=inc"),
        (r"-DPAIR=1\,2", "--define-macro=PAIR=1,2"),
        ("-use_fast_math --use_fast_math -lineinfo", "--use_fast_math --generate-line-info"),
        ("-Wall -Werror all-warnings -Wno-error=cpp --diag-error 177 -fPIC -march=native -pthread --pch", ""),
        ("-default-device --builtin-move-forward=false", f"{DEVICE_BY_DEFAULT} --builtin-move-forward=false"),
        ("-Xcompiler -DN=4,-Iinc -fmad false", "--fmad=false --define-macro=N=4 --include-path=inc"),
        ("-isystem b -Ia -Wp,-DN", "--define-macro=N --include-path=a --include-path=b"),
        ("--ptxas-options=-O1,-dlcm=cg", "-Xptxas -O1 -Xptxas -dlcm=cg"),
    ],
)
def test_flags_for_nvrtc(flags, expected):
    translated = nvrtc_flags(toolkit("11.2"), flags.split())
    translated.remove("--std=c++17")
    assert translated == expected.split()


@pytest.mark.parametrize("flags", ["-std=c++20", "-dlto", "-Xcicc -O1", "-Xcompiler -fshort-enums", "-funsigned-char"])
def test_a_flag_that_changes_code_is_never_dropped(flags):
    with pytest.raises(Unsupported):
        nvrtc_flags(toolkit("11.2"), flags.split())


@pytest.mark.parametrize(("spec", "arch"), [("12.0", "sm_80"), ("latest", "sm_90a")])
def test_modules_link(spec, arch, build, runner, tmp_path):
    sources = {
        "caller.cu": "__device__ float twice(float); __global__ void caller(float* x) { *x = twice(*x); }",
        "callee.cu": "__device__ float twice(float x) { return 2 * x; }",
    }
    built = [build(toolkit(spec), text, name=name, arch=arch, relocatable=True)[1] for name, text in sources.items()]
    assert all(f".target {arch}\n" in outputs(out)[1].read_text() for out in built)
    out, objects = Path(tempfile.mkdtemp(dir=runner.scratch)), [out / "module.o" for out in built]
    command = link_command(toolkit(spec), objects=objects, arch=arch, flags=(), cwd=tmp_path, out=out, timeout=300)
    assert re.search(r"used \d+ registers", runner.run(command).output)
    assert b"twice" in outputs(out)[0].read_bytes()


def test_archs_are_those_that_build_and_not_those_listed():
    assert "sm_70" in toolkit("11.2").archs
    assert not {"sm_53", "sm_62", "sm_72"} & set(toolkit("11.2").archs)
    assert {"sm_90a", "sm_100f", "sm_120"} <= set(toolkit("12.9").archs)
    assert "sm_90f" not in toolkit("12.9").archs


def test_nvcc_toolkits_have_the_headers_and_one_host_compiler():
    toolkits = [toolkit(spec) for spec in ("12.0", "12.9", "latest")]
    assert {each.libraries for each in toolkits} == {frozenset({"headers", "cccl", "curand"})}
    assert len({each.host_compiler_path for each in toolkits}) == 1


def linked_copy(folder, to):
    """nvcc finds its parts beside its own real path, so it alone is truly copied."""
    shutil.copytree(folder, to, symlinks=True, copy_function=os.symlink)
    (to / "bin" / "nvcc").unlink()
    return shutil.copy(folder / "bin" / "nvcc", to / "bin" / "nvcc")


def test_a_front_end_from_another_release_fails_the_proof(runner, tmp_path):
    nvcc = linked_copy(toolkit("12.9").folders[0], tmp_path / "mixed")
    claimed = dataclasses.replace(toolkit("12.9"), program=nvcc, version="12.9.41")
    with pytest.raises(WorkError, match=r"nvcc is 12\.9\.41, but its front end is 12\.9\.86"):
        prove_with(runner, claimed)


def test_a_toolkit_by_path_falls_back_to_our_gcc(build, tmp_path, monkeypatch):
    real, gcc = toolkit("12.0"), store.shared_folder("gcc")
    cache, home = tmp_path / "a cache é", tmp_path / "opt é" / "cuda 12"
    linked_copy(real.folders[0], home)
    shutil.copytree(gcc, cache / "shared" / "gcc", symlinks=True)
    refused = tmp_path / "bin" / "g++"
    refused.parent.mkdir()
    refused.write_text("#!/bin/sh\nexit 1\n")
    refused.chmod(0o755)
    monkeypatch.setenv("PTXWATCH_CACHE", str(cache))
    monkeypatch.setenv("PATH", f"{refused.parent}:{os.environ['PATH']}")

    (wanted,) = resolve([str(home), str(home / "bin" / "nvcc")])
    found = obtain(wanted)
    assert (wanted.label, found.source, found.version, found.archs) == (str(home), "path", real.version, real.archs)
    assert found.host_compiler_path.is_relative_to(cache)
    assert build(found, "#include <vector>\n__global__ void k() {}", relocatable=True)[0].succeeded
