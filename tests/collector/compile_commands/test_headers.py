"""Headers that are not the project's: the system's, and those of CUDA's libraries."""

from dataclasses import replace

import pytest
from command_line import ptxwatch, rows
from package_server import PackageServer, point_at
from ptxwatch.collector.sources import revision, system_headers
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import Source, freeze
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.collector.toolkits.on_demand import header_folders, header_packages
from ptxwatch.common.errors import WorkError
from real_toolkits import toolkit


def test_a_system_library_is_frozen_and_the_c_library_and_cuda_beside_it_are_not(tree, monkeypatch):
    for module in (revision, system_headers):
        monkeypatch.setattr(module, "SYSTEM_FOLDERS", (tree.root / "usr",))
    others = ["stdio.h", "sys/types.h", "cublas_v2.h", "thrust/version.h", "cuda_fp16.h"]
    tree.write({f"usr/{name}": "" for name in [*others, "curl/curl.h", "cudnn.h", "unused.h"]})
    tree.write({"usr/zlib.h": "".join(f'#include "{name}"\n' for name in others)})
    tree.write({"src/k.cu": "#include <zlib.h>\n#include <curl/curl.h>\n#include <cudnn.h>"})
    recipe = freeze([Source(tree.root / "src/k.cu")], tree.root / "src", False, IncludeScanner()).recipe
    assert set(recipe.files) == {"k.cu", "_external/1/zlib.h", "_external/1/curl/curl.h", "_external/1/cudnn.h"}
    assert recipe.units[0].flags == ("-isystem=_external/1",)


@pytest.mark.parametrize("spec", ["12.0", "12.9", "latest"])
def test_no_header_of_a_real_toolkit_is_taken_for_the_users(spec):
    (mark,) = {path.resolve() for path in toolkit(spec).folders[0].glob("**/include/cuda_runtime_api.h")}
    assert [path.name for path in mark.parent.iterdir() if not system_headers.is_toolkits(path, mark.parent)] == []


@pytest.fixture
def offered(tmp_path, monkeypatch):
    """A toolkit in a cache of the test's own, and the server that its libraries come from."""
    real, server = toolkit("12.9"), PackageServer()
    point_at(server, tmp_path / "cache", monkeypatch)
    yield replace(real, folders=(tmp_path / "cache" / "toolkits" / "nvcc",)), server
    server.close()


def test_headers_are_fetched_once_in_the_toolkits_own_version_and_nothing_else_is_kept(offered):
    nvcc, server = offered
    subdir = this_machine().conda_subdir
    for release, version in (("12.9", "11.4"), ("13.0", "12.0")):
        files = {"targets/any/include/cufft.h": version.encode(), "targets/any/lib/libcufft.so": b"large"}
        server.add_conda("cuda-version", release, subdir)
        server.add_conda("libcufft-dev", version, subdir, files=files, depends=[f"cuda-version {release}.*"])
    (folder,) = header_folders(nvcc, ["cufft"])
    assert header_packages(nvcc, ["cufft"]) == {"libcufft-dev": "11.4"}
    assert (folder / "cufft.h").read_text() == "11.4"
    assert sorted(path.name for path in folder.parent.rglob("[!.]*")) == ["cufft.h", "include", "parts.json"]
    assert server.downloads["libcufft-dev-11.4-0.tar.bz2"] == 1


def test_a_wheel_stands_in_and_headers_that_no_source_has_are_no_result(offered):
    nvcc, server = offered
    server.add_wheel("cuda-toolkit", "12.9.1", requires=['nvidia-cufft-cu12==11.4.*; extra == "cufft"'])
    server.add_wheel("nvidia-cufft-cu12", "11.4", files={"nvidia/cufft/include/cufft.h": "wheel"})
    assert (header_folders(nvcc, ["cufft"])[0] / "cufft.h").read_text() == "wheel"
    with pytest.raises(WorkError, match=r"cuSPARSE for 12\.9 could not be had: from conda-forge: .*; from wheels: "):
        header_folders(nvcc, ["cusparse"])


def test_nvrtc_gets_the_runtimes_headers_on_request(tmp_path):
    source = "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\n__global__ void k(__half* x) { *x = hsqrt(*x); }"
    (tmp_path / "k.cu").write_text(source)
    command = ["run", "k.cu", "--toolkit=12.0:nvrtc", "--arch=80", "--runner=host"]
    assert "--needs runtime" in ptxwatch(*command, cwd=tmp_path).stderr
    ptxwatch(*command, "--toolkit=11.3", "--toolkit=12.0", "--needs=runtime", cwd=tmp_path)
    current = [row for row in rows("results", cwd=tmp_path) if row["current"]]
    assert {(row["toolkit"], row["compiler"]): row["status"] for row in current} == {
        ("11.3", "nvrtc"): "unsupported",
        ("12.0", "nvrtc"): "ok",
        ("12.0", "nvcc"): "ok",
    }
