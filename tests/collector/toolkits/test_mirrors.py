"""Private mirrors, and pip as people have set it up."""

import base64

import pytest
from package_server import PackageServer, point_at
from ptxwatch.collector.toolkits import conda, wheels
from ptxwatch.collector.toolkits.contents import PackageSet
from ptxwatch.common.errors import WorkError


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    server = PackageServer()
    server.add_conda("part", "1.0", "noarch", files={"file": b"content"})
    point_at(server, tmp_path / "cache", monkeypatch)
    yield server
    server.close()


def fetched(packages, folder):
    PackageSet(packages, {"file": "file"}).fetch(folder, "part")
    return (folder / "file").read_bytes()


@pytest.mark.parametrize("place", ["address", "netrc"])
def test_a_password_serves_for_the_index_and_the_download(mirror, tmp_path, monkeypatch, place):
    mirror.authorization = "Basic " + base64.b64encode(b"me:s@cret").decode()
    if place == "address":
        monkeypatch.setenv("PTXWATCH_CONDA_CHANNEL", mirror.url.replace("://", "://me:s%40cret@") + "/conda")
    else:
        (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s@cret\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert fetched(conda.solve("part"), tmp_path) == b"content"


@pytest.mark.parametrize("file", ["noarch/repodata.json", ".tar.bz2"])
def test_a_mirror_that_is_busy_once_is_asked_again(mirror, tmp_path, file):
    mirror.faults[file] = "busy"
    assert fetched(conda.solve("part"), tmp_path) == b"content"
    assert not mirror.faults


def test_a_token_in_the_address_is_in_no_message(mirror, tmp_path, monkeypatch):
    mirror.files = {f"/t/secret{path}": content for path, content in mirror.files.items() if "repodata" in path}
    monkeypatch.setenv("PTXWATCH_CONDA_CHANNEL", f"{mirror.url}/t/secret/conda")
    with pytest.raises(WorkError, match="404") as raised:
        fetched(conda.solve("part"), tmp_path)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["PIP_USER", "PIP_VERBOSE", "PIP_CONSTRAINT"])
def test_the_users_rules_for_installs_do_not_apply(mirror, tmp_path, monkeypatch, name):
    mirror.add_wheel("cuda-toolkit", "13.2.0", requires=["part==1.0.*; extra == 'nvcc'"])
    mirror.add_wheel("part", "1.0", files={"file": "content"})
    (tmp_path / "constraints.txt").write_text("cuda-toolkit==12.0\npart==2.0\n")
    monkeypatch.setenv(name, str(tmp_path / "constraints.txt") if name == "PIP_CONSTRAINT" else "1")
    assert fetched(wheels.packages(wheels.pins("13.2", ["nvcc"])), tmp_path) == b"content"
