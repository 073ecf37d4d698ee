import re
import tomllib

import pytest
from command_line import ptxwatch
from ptxwatch.common.errors import InputError
from ptxwatch.config.project import load_project
from ptxwatch.jobs.init import draft_project, write_project
from real_toolkits import toolkit
from repositories import git

GLOBBED = {
    "src/a.cu": '#include "app/grid.cuh"\n#include "part.cu"\n#ifdef APP_CHECKS\n#endif\n__global__ void advance() {}',
    "src/b.cu": "#include <cufft.h>\n// #include <nvml.h>\n#include <lib.h>",
    "src/part.cu": "",
    "src/third_party/lib/lib.h": "#include <mma.h>",
    "src/third_party/lib/arch/mma.h": "",
    "src/third_party/lib/example.cu": "",
    "include/app/grid.cuh": "#include <cublas_v2.h>",
    "build/CMakeCache.txt": "",
    "build/CMakeCUDACompilerId.cu": "",
    "Makefile": "FLAGS = -std=c++20 --use_fast_math\n# FLAGS += -rdc=true",
}


def test_sources_includes_flags_and_libraries_are_found(tree):
    tree.write(GLOBBED)
    write_project(tree.root)
    manifest = load_project(tree.root / "ptxwatch.toml")[0].cases["my_project"]
    assert sorted(manifest.includes) == ["include", "src/third_party/lib"]
    assert (manifest.flags, manifest.needs) == (("-std=c++20", "--use_fast_math"), ("cublas", "cufft"))
    assert [case.name for case in tree.cases()] == ["my_project/src/a.cu", "my_project/src/b.cu"]


def test_sources_that_the_build_links_stay_together(tree):
    tree.write(GLOBBED | {"CMakeLists.txt": "set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)"})
    write_project(tree.root)
    assert [(case.separate, len(case.sources)) for case in tree.cases()] == [(True, 2)]


@pytest.mark.parametrize("with_database", [False, True])
def test_every_line_that_is_commented_out_is_valid(tree, with_database):
    tree.write(GLOBBED)
    if with_database:
        tree.database(("src/a.cu", "nvcc -gencode arch=compute_35,code=sm_35 -arch=sm_86 -c ../src/a.cu"))
        (tree.root / "ptxwatch.toml").unlink()
    text = write_project(tree.root).text
    (tree.root / "ptxwatch.toml").write_text(re.sub(r"(?m)^# (?=\S+ = )", "", text))
    cases = [case for case in tree.cases() if case.name.endswith("src/a.cu")]
    assert [case.variant for case in cases] == ["default", "checked", "rdc", "lto"]
    assert cases[1].sources[0].flags[-1].value == "APP_CHECKS=1"
    assert cases[0].settings.shape_of("advance").block_size == 1024
    assert ('archs = ["sm_86"]' in text) == with_database


def test_a_file_that_exists_is_never_changed(tree):
    tree.write({"k.cu": "", "ptxwatch.toml": "# mine"})
    assert "--print" in ptxwatch("init", cwd=tree.root, status=2).stderr
    assert 'sources = ["*.cu"]' in ptxwatch("init", "--print", cwd=tree.root).stdout
    assert (tree.root / "ptxwatch.toml").read_text() == "# mine"


def test_a_folder_with_nothing_to_build_gets_no_file(tree):
    with pytest.raises(InputError, match=r"no \.cu or \.ptx file"):
        write_project(tree.root)
    assert not (tree.root / "ptxwatch.toml").exists()


def drafted(folder):
    return tomllib.loads(draft_project(folder).text)


@pytest.mark.parametrize(
    ("nvcc", "files", "first"),
    [
        ("/absent/cuda-12.4/bin/nvcc", {}, "12.4"),
        ("/absent/cuda/11.8/bin/nvcc", {}, "11.8:nvcc"),
        ("/absent/cuda-11.2/bin/nvcc", {}, "12.9"),
        ("{root}/tools/bin/nvcc", {"tools/include/cuda_runtime_api.h": "#define CUDART_VERSION  12060"}, "12.6"),
        ("nvcc", {"build/CMakeFiles/3/CMakeCUDACompiler.cmake": 'set(CMAKE_CUDA_COMPILER_VERSION "13.0.88")'}, "13.0"),
        ("nvcc_wrapper", {"build/CMakeCache.txt": "CUDAToolkit_NVCC_EXECUTABLE:FILEPATH=/a/cuda-12.2/nvcc"}, "12.2"),
    ],
)
def test_it_starts_from_the_builds_toolkit(tree, nvcc, files, first):
    tree.write(files)
    tree.database(("k.cu", ["ccache", nvcc.format(root=tree.root), "-c", "../k.cu"]))
    assert drafted(tree.root)["toolkits"] == [first, "latest"]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "FLAGS = -gencode arch=compute_75,code=sm_75 -arch=sm_90a\n# FLAGS = -arch=sm_60"},
        {"CMakeLists.txt": "set(CMAKE_CUDA_ARCHITECTURES 75-real 90a)\nset(N 80)"},
        {"setup.py": 'os.environ["TORCH_CUDA_ARCH_LIST"] = "7.5;9.0a+PTX"'},
    ],
)
def test_sources_get_the_build_files_archs_and_the_machines_toolkit(tree, files, monkeypatch):
    monkeypatch.setenv("CUDACXX", str(toolkit("12.0").program))
    tree.write(files | {"k.cu": ""})
    found = drafted(tree.root)
    assert (found["toolkits"], found["archs"]) == (["12.0", "latest"], ["sm_75", "sm_90a"])


def test_a_case_is_named_after_the_project_and_never_after_the_user(tree, monkeypatch):
    tree.write({"src/CUDA/k.cu": ""})
    assert list(drafted(tree.root / "src/CUDA")["cases"]) == ["my_project"]
    monkeypatch.setenv("HOME", str(tree.root))
    assert list(drafted(tree.root / "src/CUDA")["cases"]) == ["project"]


def test_the_database_is_kept_out_of_git_once(tree):
    tree.write({"k.cu": "", ".gitignore": "build"})
    git(tree.root, "init")
    for _ in range(2):
        write_project(tree.root)
        (tree.root / "ptxwatch.toml").unlink()
    assert (tree.root / ".gitignore").read_text() == "build\nptxwatch.db*\n"
