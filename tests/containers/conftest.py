import os
from contextlib import closing

import pytest
from ptxwatch.collector.toolkits.interpreter import container_python
from ptxwatch.common.locations import cache_folder
from ptxwatch.containers.engine import Engine
from real_toolkits import toolkit


@pytest.fixture(scope="module")
def engine():
    address = os.environ.get("PTXWATCH_TEST_ENGINE")
    if not address:
        pytest.skip("no container engine: as root, export PTXWATCH_TEST_ENGINE=$(.ci/engine start /tmp/engine)")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", address)
        with closing(Engine()) as opened:
            yield opened


@pytest.fixture(scope="session")
def _filled_cache():
    for name in ("11.3", "12.0", "12.0:nvrtc"):
        toolkit(name)
    container_python(print)
    return cache_folder()


@pytest.fixture
def cache(engine, _filled_cache, tmp_path, monkeypatch):
    """The usual toolkits in a cache of the test's own, by which its containers are told from other tests'."""
    folder = tmp_path / "my cache"
    folder.mkdir()
    for part in ("toolkits", "shared", "catalogue"):
        (folder / part).symlink_to(_filled_cache / part)
    monkeypatch.setenv("PTXWATCH_CACHE", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder
