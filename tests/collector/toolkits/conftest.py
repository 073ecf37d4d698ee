import shutil
import tempfile
from pathlib import Path

import pytest
from package_server import PackageServer, point_at
from ptxwatch.collector.compilers import compile_command
from ptxwatch.collector.toolkits import resolve
from ptxwatch.collector.toolkits.machine import this_machine
from real_toolkits import toolkit

WHEEL_TOOLKITS = {"13.2.0": "13.2.51", "13.2.1": "13.2.78"}


def stock_real_nvrtc(server):
    """11.2 from both sources. The conda package only links to the real library, which keeps it small."""
    libraries = list(toolkit("11.2").program.parent.iterdir())
    links = {f"lib/{path.name}": path for path in libraries}
    server.add_conda(
        "cuda-nvrtc", "11.2.152", this_machine().conda_subdir, links=links, files={"lib/libcufft.so": b"x"}
    )
    needed = [path for path in libraries if path.name.endswith(".11.2")]
    files = {f"nvidia/cuda_nvrtc/lib/{path.name}": path.read_bytes() for path in needed}
    server.add_wheel("nvidia-cuda-nvrtc-cu11", "11.2.152", files=files)


def stock_empty_packages(server):
    subdir = this_machine().conda_subdir
    for version in ("11.0.3", "11.3.1"):
        server.add_conda("cudatoolkit", version, subdir)
    for version in ("12.0.76", "12.4.131", "12.9.41", "12.9.86", "12.10.9"):
        server.add_conda("cuda-nvcc-impl", version, subdir)
        server.add_conda("cuda-version", version.rpartition(".")[0], "noarch")
    for version in ("12.0.76", "12.0.140", "12.3.107", "12.4.127", "12.9.86"):
        server.add_wheel("nvidia-cuda-nvrtc-cu12", version)
    server.add_conda("libcurand-dev", "10.3.10", subdir)
    server.add_conda(f"sysroot_{subdir}", "2.28", "noarch")
    for version in ("10.4.0", "11.4.0", "15.1.0"):
        server.add_conda(f"gxx_impl_{subdir}", version, subdir)
    for version, nvcc in WHEEL_TOOLKITS.items():
        # As the real 13.2.0 does, these leave the front end unpinned.
        server.add_wheel("cuda-toolkit", version, requires=[f"nvidia-cuda-nvcc=={nvcc}.*; extra == 'nvcc'"])
        server.add_wheel("nvidia-cuda-nvcc", nvcc, requires=["nvidia-nvvm", "nvidia-cuda-crt"])
    for version in (*WHEEL_TOOLKITS.values(), "13.5.79"):
        server.add_wheel("nvidia-nvvm", version, files={"nvidia/cu13/nvvm/bin/cicc": version})
        server.add_wheel("nvidia-cuda-crt", version)


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    """The server, and a cache that holds its catalogue, as reading one starts pip four times."""
    server, cache = PackageServer(), tmp_path_factory.mktemp("catalogue")
    stock_real_nvrtc(server)
    stock_empty_packages(server)
    with pytest.MonkeyPatch.context() as patch:
        point_at(server, cache, patch)
        resolve(["all"])
    yield server, cache
    server.close()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "mon cache à moi"


@pytest.fixture
def server(stocked, cache, monkeypatch):
    """Makes the loopback server the only package source, for a cache with nothing installed."""
    server, template = stocked
    shutil.copytree(template, cache)
    point_at(server, cache, monkeypatch)
    server.faults.clear()
    server.downloads.clear()
    return server


@pytest.fixture
def build(runner, tmp_path):
    def build(toolkit, text, *flags, name="kernel.cu", arch="sm_80", relocatable=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        out = Path(tempfile.mkdtemp(dir=runner.scratch))
        command = compile_command(
            toolkit, source=name, arch=arch, flags=flags, cwd=tmp_path, out=out, relocatable=relocatable, timeout=300
        )
        return runner.run(command), out

    return build
