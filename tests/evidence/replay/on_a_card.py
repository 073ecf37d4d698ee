"""The tests that need a GPU, for `make test-gpu`. The nvcc on the PATH builds the program, and must not be 12.0."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from command_line import ptxwatch, rows
from ptxwatch.evidence.replay.model import Replay
from ptxwatch.evidence.timing.here import local_device
from repositories import commit

BUILDS = {"whole": "", "separate": "-rdc=true --default-stream=per-thread"}
FAITHFUL = [
    *(f"add_one<{kind}>" for kind in (0, 1, 2, 3, 4, 5, 7, 8, 9)),
    *("with_variables", "through_pointer", "cooperative", "with_config", "counts", "calls_function", "prints"),
]


WAITING = """__global__ void waits(int* data) {{
    data[threadIdx.x] += 1;
    for (long long end = clock64() + 200000 * ({cycles}); clock64() < end;) {{}}
}}
int main() {{
    int* data;
    cudaMalloc(&data, 1024);
    for (int launch = 0; launch < 4; ++launch) waits<<<1, 256>>>(data);
    return cudaDeviceSynchronize();
}}
"""


@pytest.fixture(scope="module")
def nvcc():
    found = shutil.which("nvcc")
    assert found, "there is no nvcc on the PATH. `ptxwatch toolkits exec make test-gpu` provides one"
    return found


@pytest.fixture(scope="module", params=BUILDS)
def replayed(request, tmp_path_factory, nvcc):
    """What the program printed, and its kernels by name."""
    folder, flags = tmp_path_factory.mktemp("card"), BUILDS[request.param]
    shutil.copy(Path(__file__).with_name("launches.cu"), folder)
    runtime = "-cudart=shared" if flags else "-cudart=static"
    subprocess.run([nvcc, "-arch=native", runtime, *flags.split(), "launches.cu", "-o", "app"], cwd=folder, check=True)
    options = ["--source=launches.cu", f"--flags={flags}", "--toolkit=12.0", f"--toolkit={nvcc}", "--runner=host"]
    done = ptxwatch("replay", *options, "--format=json", "--", "./app", cwd=folder)
    (replay,) = map(Replay.model_validate, json.loads(done.stdout))
    return done.stderr, {kernel.name: kernel for kernel in replay.kernels}


def test_the_program_passes_and_prints_once(replayed):
    printed, _ = replayed
    assert (printed.count("PASS"), printed.count("printed once")) == (1, 1)


def test_every_kind_of_launch_and_memory_gives_the_programs_outputs(replayed):
    _, kernels = replayed
    outputs = {name: {row.outputs for each in kernels[name].replayed for row in each.rows} for name in FAITHFUL}
    assert outputs == {name: {"identical"} for name in FAITHFUL}
    assert {name: kernels[name].skipped for name in FAITHFUL if kernels[name].skipped} == {}
    assert kernels["add_one<0>"].launches == 40


def test_a_librarys_kernel_is_matched(replayed):
    reducing = [kernel for name, kernel in replayed[1].items() if "DeviceReduce" in name]
    assert {kernel.heaviest.rows[1].outputs for kernel in reducing} == {"identical"}


def test_a_slower_cubin_is_found(replayed):
    (step,) = replayed[1]["slow"].steps
    assert (step.verdict, step.ratio) == ("faster", pytest.approx(0.5, rel=0.1))


def test_outputs_are_told_from_rounding_and_from_races(replayed):
    outputs = {name: [row.outputs for row in replayed[1][name].heaviest.rows] for name in ("wrong", "sums", "appends")}
    assert outputs == {"wrong": ["different", "identical"], "sums": ["rounding"] * 2, "appends": ["unsteady"] * 2}


def test_a_fault_and_a_hang_are_results(replayed):
    faults, hangs = (replayed[1][name].heaviest.rows for name in ("faults", "hangs"))
    assert "illegal memory access" in faults[0].error
    assert hangs[0].error == "it did not end within 5 s"
    assert faults[1].batches and hangs[1].batches


def test_what_cannot_be_replayed_is_named(replayed):
    assert "in a graph" in replayed[1]["add_one<6>"].skipped[0]
    assert "a texture" in replayed[1]["textured"].skipped[0]


def write_project(folder, nvcc, cycles):
    arch = local_device().arch
    (folder / "k.cu").write_text(WAITING.format(cycles=cycles))
    top = f"toolkits = ['12.0', '{nvcc}']\narchs = ['{arch}']\nrunner = 'host'\n"
    (folder / "ptxwatch.toml").write_text(f"{top}[cases.k]\n[replay]\ncommand = ['./app']\n")
    subprocess.run([nvcc, f"-arch={arch}", "k.cu", "-o", "app"], cwd=folder, check=True)
    return folder


def test_the_nightly_tells_of_a_slowdown(tmp_path, nvcc):
    write_project(tmp_path, nvcc, "__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ == 1200 ? 1 : 2")
    assert [(each["change"], each["kind"]) for each in rows("nightly", cwd=tmp_path)] == [("new", "run time")]
    assert rows("nightly", cwd=tmp_path) == []


def test_a_check_passes_for_the_same_code_and_fails_for_a_slower_edit(tmp_path, nvcc):
    commit(write_project(tmp_path, nvcc, 1), "Begin")
    ptxwatch("check", "--against-commit=HEAD", cwd=tmp_path)
    write_project(tmp_path, nvcc, 2)
    assert "x slower" in ptxwatch("check", "--against-commit=HEAD", cwd=tmp_path, status=1).stdout
