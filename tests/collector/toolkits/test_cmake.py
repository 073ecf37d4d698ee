"""The example workflow's own steps, on a fresh clone of a CMake project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import ptxwatch
from real_toolkits import toolkit
from repositories import git

WORKFLOW = Path(__file__).parents[3] / "docs/examples/github-check.yml"
PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(app k.cu)
target_link_libraries(app CUDA::cudart CUDA::cuda_driver)
""",
    "k.cu": "__global__ void scale(float *x) { x[threadIdx.x] *= 2.f; }\nint main() {}\n",
    "ptxwatch.toml": 'toolkits = ["12.9"]\narchs = ["sm_80"]\ncompile_commands = "build/compile_commands.json"\n',
}


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("g++")), reason="needs cmake and g++")
def test_the_example_workflow_gates_a_cmake_project(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    origin.mkdir()
    for name, text in PROJECT.items():
        (origin / name).write_text(text)
    ptxwatch("toolkits", "exec", "cmake", "-B", "build", cwd=origin)
    ptxwatch("check", "--accept", "--runner=host", cwd=origin)
    git(origin, "init")
    git(origin, "add", *PROJECT, "ptxwatch-baseline.toml")
    git(origin, "commit", "-m", "Begin")
    git(tmp_path, "clone", "origin", "clone")

    steps = [step for step in re.findall(r"- run: (.+)", WORKFLOW.read_text()) if not step.startswith("pip")]
    variables = {"PATH": f"{Path(sys.executable).parent}:{Path(shutil.which('cmake')).parent}:/usr/bin:/bin"}
    variables["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary.md")
    subprocess.run(["sh", "-ec", "\n".join(steps)], cwd=clone, env=os.environ | variables, check=True)
    assert "1 kernel" in (tmp_path / "summary.md").read_text()
    assert str(toolkit("12.9").program) in (clone / "build/compile_commands.json").read_text()
