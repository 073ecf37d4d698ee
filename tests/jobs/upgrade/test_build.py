import json

import pytest
from command_line import ptxwatch, rows
from ptxwatch.collector.compile_commands.host_files import host_files
from ptxwatch.collector.sources.flags import Flag

FILES = {
    "k.cu": "__global__ void k(float *x) { *x *= 2; }\n"
    "#ifndef __CUDA_ARCH__\nvoid wait() { cudaThreadSynchronize(); }\n#endif\n",
    "inc/gpu.h": "#include <cuda_runtime.h>\n",
    "main.cpp": '#include "gpu.h"\nint rate(cudaDeviceProp p) { int a[] = {PAIR}; return p.clockRate + a[1]; }\n',
    "fine.c": '#include "gpu.h"\nfloat *from(void *p) { return p; }\n',
    "never.cpp": '#include "gpu.h"\n#include "generated.h"\n',
    "no_cuda.cpp": "this is not checked\n",
}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "inc").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    commands = {"k.cu": "nvcc -arch=sm_80 -c k.cu"}
    commands |= {name: f"cc -I inc -DPAIR=1,2 -O2 -Wall -c {name}" for name in FILES if ".c" in name and name != "k.cu"}
    entries = [{"directory": str(tmp_path), "file": name, "command": text} for name, text in commands.items()]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    return tmp_path


def test_a_compile_database_gives_its_host_files_and_its_archs(project):
    sources, archs = host_files(project / "compile_commands.json", project)
    assert [source.path.name for source in sources] == ["main.cpp", "fine.c", "never.cpp", "no_cuda.cpp"]
    assert sources[0].flags == (Flag("-I", str(project / "inc")), Flag("-D", "PAIR=1\\,2"))
    assert archs == ["sm_80"]


def test_host_code_that_breaks_blocks_the_move(project):
    *_, verdict = rows("compare", "12.9", "latest", "--build", "--runner=host", cwd=project)
    assert (verdict["verdict"], verdict["archs"], verdict["host_files"]) == ("blocked", ["sm_80"], 3)
    assert [(cause["places"], bool(cause["remedy"])) for cause in verdict["breaks"]] == [
        (["main.cpp:2"], True),
        (["k.cu:3"], True),
    ]
    (unchecked,) = verdict["host_unchecked"]
    assert unchecked.startswith("of never.cpp: it fails under both")
    stored = ptxwatch("compare", "12.9", "latest", cwd=project).stdout
    assert stored.startswith("clear: ")
    assert "Only device code was built." in stored


def test_where_every_arch_is_dropped_the_code_is_still_compared(project):
    text = ptxwatch("compare", "12.9", "latest", "--build", "k.cu", "--arch=sm_52", "--runner=host", cwd=project).stdout
    for words in ("1 file no longer built; sm_52 dropped", "1 kernel and arch pair, on sm_75", "nvcc's default"):
        assert words in text


def test_a_kernel_template_that_no_longer_links_blocks_the_move(tmp_path):
    (tmp_path / "a.cu").write_text("template <class T> __global__ void t(T *);\nvoid go(int *p) { t<<<1, 1>>>(p); }\n")
    *_, verdict = rows("compare", "12.9", "latest", "--build", "a.cu", "--arch=sm_80", "--runner=host", cwd=tmp_path)
    (cause,) = verdict["breaks"]
    assert (verdict["verdict"], cause["places"]) == ("blocked", ["a.cu:1"])
    assert "-static-global-template-stub=false" in cause["remedy"]


def test_an_error_in_a_shared_header_counts_each_file_of_a_case(tmp_path):
    (tmp_path / "shared.h").write_text("#if __CUDACC_VER_MAJOR__ > 12\n#error too new\n#endif\n")
    for name in "ab":
        (tmp_path / f"{name}.cu").write_text(f'#include "shared.h"\n__global__ void {name}() {{}}\n')
    (tmp_path / "ptxwatch.toml").write_text("[cases.both]\nsources = ['*.cu']\n")
    *_, verdict = rows("compare", "12.9", "latest", "--build", "--arch=sm_80", "--runner=host", cwd=tmp_path)
    assert [(cause["files"], cause["places"]) for cause in verdict["breaks"]] == [(["a.cu", "b.cu"], ["shared.h:2"])]
