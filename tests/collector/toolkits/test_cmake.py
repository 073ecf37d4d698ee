"""The example workflows' own steps, on a fresh clone of a CMake project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import ptxwatch, rows
from ptxwatch.collector.toolkits.build_systems import nvcc_to_configure_with
from real_toolkits import toolkit
from repositories import git

EXAMPLES = Path(__file__).parents[3] / "docs/examples"
PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(app k.cu)
target_link_libraries(app CUDA::cudart CUDA::cuda_driver)
""",
    "k.cu": "__global__ void scale(float *x) { x[threadIdx.x] *= 2.f; }\nint main() {}\n",
    "ptxwatch.toml": """toolkits = ["12.9"]
archs = ["sm_80"]
runner = "host"
compile_commands = "build/compile_commands.json"
""",
}


def run_steps(text, origin, clone, **variables):
    """The one-line steps that come after the install, on a fresh clone."""
    git(origin.parent, "clone", origin.name, clone.name)
    steps = [step for step in re.findall(r"^ +(?:- )?run: ([^|$].*)", text, re.MULTILINE) if not step.startswith("pip")]
    script = re.sub(r"\$\{\{.*?\}\}", "1", "\n".join(steps))
    variables["PATH"] = f"{Path(sys.executable).parent}:{Path(shutil.which('cmake')).parent}:/usr/bin:/bin"
    variables["GITHUB_STEP_SUMMARY"] = str(clone / "summary.md")
    subprocess.run(["sh", "-ec", script], cwd=clone, env=os.environ | variables, check=True)
    return clone


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("g++")), reason="needs cmake and g++")
def test_the_example_workflows_serve_a_cmake_project(tmp_path):
    origin = tmp_path / "origin"
    origin.mkdir()
    for name, text in PROJECT.items():
        (origin / name).write_text(text)
    ptxwatch("toolkits", "exec", "cmake", "-B", "build", cwd=origin)
    ptxwatch("check", "--accept", cwd=origin)
    git(origin, "init")
    git(origin, "add", *PROJECT, "ptxwatch-baseline.toml")
    git(origin, "commit", "-m", "Begin")

    checked = run_steps((EXAMPLES / "github-check.yml").read_text(), origin, tmp_path / "check")
    assert "1 kernel" in (checked / "summary.md").read_text()
    assert str(toolkit("12.9").program) in (checked / "build/compile_commands.json").read_text()

    of_shard, of_report = (EXAMPLES / "github-nightly.yml").read_text().split("\n  report:\n")
    shard = run_steps(of_shard, origin, tmp_path / "shard")
    (tmp_path / "shards").mkdir()
    shard.rename(tmp_path / "shards/1")
    report = run_steps(of_report, origin, tmp_path / "report", RUNNER_TEMP=str(tmp_path))
    assert [row["kernel"] for row in rows("results", cwd=report)] == ["scale"]
    assert not [row for row in json.loads((report / "news.json").read_text()) if row["change"] == "problem"]


@pytest.mark.parametrize(
    ("specs", "release"), [(["11.2", "12.0", "latest"], "12.0"), (["12.9", "12.0"], "12.9"), (["11.2..12.9"], "12.9")]
)
def test_it_configures_with_the_first_nvcc_that_is_named_or_else_the_newest(specs, release):
    assert nvcc_to_configure_with(specs).release == release
