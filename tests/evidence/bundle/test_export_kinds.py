"""Each kind of finding under nvcc. Making a bundle runs its repro.sh, and notes any figure that it reads otherwise."""

import json
import re

import pytest
from bundles import NEW, pasted, repro, root, texts, unpacked, write
from command_line import ptxwatch
from ptxwatch.common.errors import InputError
from ptxwatch.common.locations import cache_folder
from real_toolkits import toolkit

CONFIGURATION = """
[cases.linked]
sources = ["linked/*.cu"]
separate = true
[cases.tables]
sources = ["tables/*.cu"]
[cases.broken]
sources = ["broken.cu"]
"""
LATER = NEW.format(1209)
FILES = {
    "ptxwatch.toml": CONFIGURATION,
    "linked/kernel.cu": """
        __device__ float pick(const float* in, int at);
        static __global__ void gather(float* out, int at) { out[0] = pick(out, at); }
        void launch() { gather<<<1, 1>>>(nullptr, 0); }
    """,
    "linked/pick.cu": LATER
    + """
        __device__ float pick(const float* in, int at) {
            if (!NEW) return in[at];
            float copy[16];
            for (int k = 0; k < 16; ++k) copy[k] = in[k] * k;
            return copy[at];
        }
    """,
    "tables/big.cu": '#include "size.h"\n#ifdef NEVER\n#include "closed.h"\n#endif\n'
    "__constant__ char table[SIZE];\n__global__ void look(char* out) { *out = table[*out]; }\n",
    "tables/size.h": LATER + "#define SIZE (NEW ? 70000 : 1000)\n",
    "tables/closed.h": "// not for NVIDIA\n",
    "tables/other.cu": "__global__ void other() {}\n",
    "broken.cu": LATER + 'static_assert(!NEW, "no longer");\n__global__ void fine() {}\n',
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    write(folder, FILES)
    cases = [f"--case={name}" for name in ("linked", "tables", "broken")]
    ptxwatch("run", *cases, "--toolkit=12.0", "--toolkit=12.9", "--arch=sm_90", "--runner=host", cwd=folder)
    return folder


def test_a_callees_stack_in_another_module_of_a_link(project):
    place, bundle = unpacked(project, "local memory", "linked")
    assert bundle.sources == ("linked/kernel.cu", "linked/pick.cu") and not bundle.notes
    assert "REPRODUCED: stack 0 -> " in texts(place)["REPORT.txt"]
    bad = toolkit("12.9")
    assert "nvlink info" in pasted(
        place, PATH=bad.program.parent, NVCC_PREPEND_FLAGS=f"-ccbin {bad.host_compiler_path}"
    )
    assert not [name for name, text in texts(place).items() if str(cache_folder()) in text or str(project) in text]


def test_the_commands_for_ptx_run_as_pasted(project):
    place, _ = unpacked(project, "local memory", "linked", no_source=True)
    said = pasted(place, GOOD=root("12.0"), BAD=root("12.9"))
    measured = json.loads(texts(place)["repro/expected.json"])["ptx"]["figures"]["stack"]
    assert [int(size) for size in re.findall(r"nvlink info.* (\d+) stack", said)] == measured


def test_constant_memory_takes_one_module_and_the_headers_that_it_reads(project):
    place, bundle = unpacked(project, "constant memory", "tables")
    assert bundle.sources == ("tables/big.cu", "tables/size.h") and not bundle.notes
    planted = {"NVCC_APPEND_FLAGS": "-DNEVER", "NVCC_PREPEND_FLAGS": "--no-such-flag"}
    said = repro(place, root("12.0"), root("12.9"), env=planted, status=0)
    assert "constant memory 1000 -> 70000" in said and "nvcc 12.9.86 with g++ 11" in said


def test_a_build_that_ptxas_refuses_needs_no_source(project):
    place, _ = unpacked(project, "build", "tables", no_source=True)
    assert "too much global constant data" in repro(place, root("12.0"), root("12.9"), status=0)


def test_a_build_that_fails_counts_only_if_it_fails_as_reported(project):
    place, _ = unpacked(project, "build", "broken")
    assert "under neither toolkit" in repro(place, root("12.0"), root("12.0"), status=1)
    write(place, {"source/broken.cu": LATER + "#if NEW\n#error something else\n#endif\n__global__ void fine() {}"})
    assert "not as reported" in repro(place, root("12.0"), root("12.9"), status=2)


def test_a_failure_in_the_front_end_has_no_ptx_to_show(project):
    with pytest.raises(InputError, match="before there is PTX"):
        unpacked(project, "build", "broken", no_source=True)
