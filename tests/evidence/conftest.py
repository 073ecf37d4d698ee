from contextlib import contextmanager

import pytest
from command_line import ptxwatch
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.evidence.rebuild.session import open_session

# Each source asks for the version of one part of the toolkit, so the part to blame is known beforehand.
_STAGED = (
    "__global__ void k(float* p) {{ __shared__ float s[{}]; s[threadIdx.x] = *p; __syncthreads(); *p = s[(int)*p]; }}\n"
)
_SOURCES = {
    "headers.cu": _STAGED.format("CUDART_VERSION > 12000 ? 12000 : 64"),
    "too_big.cu": _STAGED.format("__CUDACC_VER_MINOR__ ? 20000 : 64"),
    "refused.cu": "#if __CUDACC_VER_MINOR__\n#error too new\n#endif\n__global__ void k() {}\n",
}
_LINKED = """__constant__ float table[__CUDACC_VER_MINOR__ ? 16000 : 100];
__global__ void k(float* p) { *p = table[threadIdx.x]; }
"""
_FRAME = """__device__ __noinline__ float pick(const float* p, int i) {
    float v[16];
    for (int j = 0; j < 16; ++j) v[j] = p[j] * p[j];
    return v[__CUDACC_VER_MAJOR__ >= 12 ? i : 3];
}
__global__ void k(float* p, int i) { *p = pick(p, i); }
__global__ void other(float* p) { *p = __sinf(*p); }
"""


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder whose database has one real finding for each case."""
    folder = tmp_path_factory.mktemp("planted")
    for name, text in (_SOURCES | {"linked.cu": _LINKED, "frame.cu": _FRAME}).items():
        (folder / name).write_text(text)
    common = ["--arch=sm_80", "--runner=host"]
    nvcc = ["--toolkit=12.0", "--toolkit=12.9", "--block-size=128", *common]
    ptxwatch("run", *_SOURCES, *nvcc, cwd=folder)
    ptxwatch("run", "linked.cu", "--flags=-rdc=true", *nvcc, cwd=folder)
    ptxwatch("run", "frame.cu", "--toolkit=11.2", "--toolkit=12.0:nvrtc", *common, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def planted_session(planted):
    @contextmanager
    def opened(case):
        with Database(planted / "ptxwatch.db") as database:
            with database.read() as connection:
                (finding,) = [row for row in load_findings(connection) if row.case == case]
            with open_session(database, finding.id, runner="host") as session:
                yield session

    return opened
