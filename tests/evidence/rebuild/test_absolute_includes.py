"""A header that is included by absolute path is read from the machine, where it can change after it was measured."""

import pytest
from command_line import ptxwatch, rows

KERNEL = """#include "{}/size.h"
#include "common.h"
__global__ void k(float* p) {{ __shared__ float s[SIZE]; s[threadIdx.x] = *p; __syncthreads(); *p = s[(int)*p]; }}
"""
COUNT = "#define COUNT 12000\n"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project, library = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("library")
    (library / "size.h").write_text('#include "count.h"\n#define SIZE (__CUDACC_VER_MINOR__ ? COUNT : 64)\n')
    (library / "count.h").write_text(COUNT)
    (library / "common.h").write_text("#error only a namesake of the project's\n")
    (project / "common.h").write_text("\n")
    (project / "k.cu").write_text(KERNEL.format(library))
    matrix = "--toolkit=12.0", "--toolkit=12.9", "--arch=sm_80", "--block-size=128"
    ptxwatch("run", "k.cu", *matrix, "--runner=host", cwd=project)
    return project, library / "count.h", rows("findings", cwd=project)[0]["id"]


def test_an_edit_is_refused_until_it_is_undone(measured):
    project, header, finding = measured
    header.write_text("#define COUNT 11000\n")
    for command in ("investigate", "export"):
        assert f"changed: {header}" in ptxwatch(command, finding, "--runner=host", cwd=project, status=3).stderr
    assert not (project / "bug.zip").exists()
    assert f"changed: {header}" in ptxwatch("show", "k", "--runner=host", cwd=project).stdout
    header.write_text(COUNT)
    assert "No source lines" not in ptxwatch("show", "k", "--runner=host", cwd=project).stdout


def test_a_missing_header_is_named(measured):
    project, header, finding = measured
    header.unlink()
    refusal = ptxwatch("investigate", finding, "--runner=host", cwd=project, status=3).stderr
    header.write_text(COUNT)
    assert f"missing from {header.parent}: count.h" in refusal
