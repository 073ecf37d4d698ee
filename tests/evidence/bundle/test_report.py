"""What a reader of the report is told, on a kernel that gets worse twice on one arch and a little on another."""

import json
import shutil

import pytest
from bundles import pasted, repro, root, texts, unpacked, write
from command_line import ptxwatch
from ptxwatch.collector.toolkits import Wanted, resolve
from ptxwatch.common.errors import WorkError
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.evidence.investigate.confirm import confirm
from ptxwatch.evidence.rebuild.session import open_session
from real_toolkits import toolkit

SOURCE = """
#define VERSION (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
constexpr int N = VERSION < 1103 ? 40 : __CUDA_ARCH__ == 860 ? 48 : VERSION < 1200 ? 110 : 170;
__global__ void hold(volatile float* x) {
    float v[N];
    _Pragma("unroll") for (int k = 0; k < N; k++) v[k] = x[k];
    _Pragma("unroll") for (int k = 0; k < N; k++) x[k] = v[N - 1 - k];
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write(folder, {"my k.cu": SOURCE})
    toolkits = [f"--toolkit={name}" for name in ("11.2", "11.3", "12.0:nvrtc")]
    ptxwatch("run", "my k.cu", *toolkits, "--arch=80,86", "--block-size=128", "--runner=host", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def bundle(project):
    with Database(project / "ptxwatch.db") as database, database.read() as connection:
        (finding,) = load_findings(connection)
        with open_session(database, finding.id, runner="host") as session:
            broken = Wanted("99.0.1", "nvrtc", "99.0", problem=".draft/bin/cicc: not found")
            confirmation = confirm(session, [*resolve(["12.0:nvrtc"]), broken])
    return unpacked(project, "registers", confirmation=confirmation, problems={"blame": "our .draft is gone"})[0]


def top_of(bundle):
    return " ".join(texts(bundle)["REPORT.txt"].partition("Reproduce")[0].split())


def test_an_arch_that_got_slightly_worse_is_not_called_unaffected(bundle):
    assert "sm_86 (registers " in top_of(bundle).partition("Slightly worse archs")[2]
    assert "sm_86" not in top_of(bundle).partition("Unaffected archs")[2]
    assert "| sm_86 | slightly worse |" in " ".join(texts(bundle)["REPORT.md"].split())


def test_a_second_step_is_in_the_title_and_the_summary(bundle):
    title, _, summary = top_of(bundle).partition("Expected")
    assert title.strip().endswith("by 12.0.76")
    assert "In 2 steps" in summary


def test_our_own_errors_are_left_out(bundle):
    assert "99.0.1 was not tried" in texts(bundle)["REPORT.txt"]
    assert not [name for name, text in texts(bundle).items() if ".draft" in text]


def test_the_exact_commands_run_as_pasted(bundle):
    figures = json.loads(texts(bundle)["repro/expected.json"])["source"]["figures"]
    for release, registers in zip(("11.2", "11.3"), figures["registers"], strict=True):
        assert f"Used {registers} registers" in pasted(bundle, LIBNVRTC=toolkit(release).program)


def test_the_script_says_when_a_smaller_rise_is_still_there(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "bundle")
    (copy / "source/my k.cu").write_text(SOURCE.replace("? 110", "? 50"))
    assert "A smaller rise is still there" in repro(copy, root("11.2"), root("11.3"), status=1)
    assert "smaller" not in repro(copy, root("11.3"), root("11.2"), status=1)


def test_without_source_a_stand_in_for_nvrtcs_ptxas_is_named_if_it_has_the_regression(tmp_path):
    toolkits = ["--toolkit=11.8", "--toolkit=12.0:nvrtc"]
    ptxwatch("run", "--case=particle_boundary:default", *toolkits, "--arch=80", "--runner=host", cwd=tmp_path)
    toolkit("12.0")
    with pytest.raises(WorkError, match=r"ptxas of NVRTC 11\.8.*nvcc 12\.0.* gives stack 64, not 0.*11\.8:nvcc"):
        unpacked(tmp_path, "local memory", no_source=True)
