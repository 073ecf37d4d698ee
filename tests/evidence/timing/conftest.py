import shutil
from pathlib import Path

import pytest
from command_line import ptxwatch


@pytest.fixture(scope="session")
def _probe_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timing")
    shutil.copytree(Path(__file__).with_name("probe"), folder / "probe")
    ptxwatch("run", "probe", "--toolkit=12.9", "--arch=sm_90", cwd=folder)
    ptxwatch("time", "probe", "--pack=probe.zip", cwd=folder)
    return folder


@pytest.fixture
def probe(_probe_run, tmp_path, monkeypatch):
    """The working folder: the probe case, a database with its run, and its pack for sm_90."""
    shutil.copytree(_probe_run, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
