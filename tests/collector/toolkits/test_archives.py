"""NVIDIA's archives, as a folder and a server of the test's own stand in for them."""

import hashlib
import json
import tarfile
from contextlib import closing

import pytest
from package_server import PackageServer, point_at
from ptxwatch.collector.toolkits import Wanted, obtain, resolve, store
from ptxwatch.collector.toolkits.catalogue import archived
from ptxwatch.collector.toolkits.exact import published
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.collector.toolkits.proof import unproved
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.db.toolkits import toolkit_key
from real_toolkits import toolkit


def component(version, path="absent.tar.xz", content=b""):
    archive = {"relative_path": path, "sha256": hashlib.sha256(content).hexdigest(), "size": str(len(content))}
    return {"version": version, this_machine().archive_platform: archive}


@pytest.fixture
def archives(server, monkeypatch):
    for update, nvcc in {"11.8.0": "11.8.89", "12.3.0": "12.3.52", "12.3.2": "12.3.107"}.items():
        manifest = {"release_date": "2023", "cuda_nvcc": component(nvcc)}
        server.files[f"/redist/redistrib_{update}.json"] = json.dumps(manifest).encode()
    monkeypatch.setenv("PTXWATCH_NVIDIA_ARCHIVES", f"{server.url}/redist/")
    return server


def test_they_are_asked_only_for_an_nvcc_that_the_others_lack(archives):
    resolve(["all", "all:nvcc", "12.3", "12.9:nvcc", "12.9.41:nvcc"])
    assert not archives.downloads
    found = resolve(["11.8:nvcc", "12.3:nvcc", "12.3.52:nvcc", "12.3"])
    assert [(one.label, one.title) for one in found] == [
        ("11.8", "nvcc 11.8.89"),
        ("12.3", "NVRTC 12.3.107"),
        ("12.3.52:nvcc", "nvcc 12.3.52"),
        ("12.3:nvcc", "nvcc 12.3.107"),
    ]
    with pytest.raises(InputError, match="unknown toolkit"):
        resolve(["11.5:nvcc"])


def test_an_install_from_them_does_not_change_what_a_release_means(archives):
    folder = store.toolkit_folder("nvcc", "12.3.107")
    store.save(unproved("12.3.107", "nvcc", folder, (folder,), {}, "archives"), folder)
    assert [resolve([spec])[0].compiler for spec in ("12.3", "12.3.107", "12.3:nvcc")] == ["nvrtc", "nvrtc", "nvcc"]
    assert not archives.downloads


def test_an_address_that_does_not_serve_is_a_problem_and_no_unknown_toolkit(archives, tmp_path, monkeypatch):
    archives.files["/redist/redistrib_11.6.0.json"] = b"<html>Sign in</html>"
    with pytest.raises(WorkError, match="not one of NVIDIA's manifests"):
        obtain(resolve(["11.6:nvcc"])[0])
    monkeypatch.setenv("PTXWATCH_NVIDIA_ARCHIVES", str(tmp_path / "mistyped"))
    with pytest.raises(WorkError, match=r"there is no folder .*mistyped"):
        obtain(resolve(["11.8:nvcc"])[0])


def test_a_real_nvcc_in_their_layout_is_the_same_toolkit(tmp_path, monkeypatch):
    real = toolkit("12.0")
    root, gcc = real.folders
    (target,) = root.glob("targets/*")
    layout = {
        "cuda_nvcc": [(root / name, name) for name in ("bin", "nvvm/bin", "nvvm/libdevice")],
        "cuda_cudart": [(target / name, name) for name in ("include", "lib/libcudadevrt.a")],
    }
    manifest = {}
    for name, members in layout.items():
        with tarfile.open(tmp_path / f"{name}.tar", "w") as tar:
            for path, place in members:
                tar.add(path, f"{name}-{real.version}-archive/{place}")
        manifest[name] = component(real.version, f"{name}.tar", (tmp_path / f"{name}.tar").read_bytes())
    (tmp_path / "redistrib_12.0.0.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("PTXWATCH_NVIDIA_ARCHIVES", str(tmp_path))
    monkeypatch.setenv("PTXWATCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache/shared").mkdir(parents=True)
    (tmp_path / "cache/shared/gcc").symlink_to(gcc)

    found = obtain(Wanted(real.version, "nvcc", "12.0:nvcc", archived("12.0").offers))
    assert (found.source, found.archs, toolkit_key(found.record)) == ("archives", real.archs, toolkit_key(real.record))


def test_a_cudatoolkit_that_only_tells_its_update_is_found_by_its_compilers_version(tmp_path, monkeypatch):
    """Investigations, exports and baselines name it so."""
    links = {f"lib/{path.name}": path for path in toolkit("11.2").program.parent.iterdir()}
    monkeypatch.setattr("ptxwatch.collector.toolkits.catalogue._CARRIERS", [("nvrtc", "conda-forge", "cudatoolkit")])
    with closing(PackageServer()) as server:
        server.add_conda("cudatoolkit", "11.2.1", this_machine().conda_subdir, links=links)
        point_at(server, tmp_path, monkeypatch)
        (wanted,) = resolve(["11.2"])
        found = obtain(wanted)
        assert (wanted.version, published(found.record)) == ("11.2.1", found)
        assert [one.version for one in resolve(["11.2", "11.2.1", "11.2.152"])] == ["11.2.152"]
        store.remove(wanted.folder)
        assert resolve(["11.2"])[0].compared_with(found.version, found.parts) == 0
        assert resolve(["11.2"])[0].compared_with("11.2.67", {"cudatoolkit": "11.2.0"}) == 1
        assert published(found.record).record == found.record
