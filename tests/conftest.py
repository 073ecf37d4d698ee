import shutil

import pytest
from command_line import ptxwatch
from hypothesis import HealthCheck, settings
from made_up import History
from ptxwatch.containers.host import HostRunner
from ptxwatch.db.database import Database
from real_toolkits import NEWEST

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def runner():
    host = HostRunner()
    yield host
    host.close()


@pytest.fixture(scope="session", autouse=True)
def _own_surroundings(tmp_path_factory):
    """No test reaches the user's database, webhook or container engine, or NVIDIA's server, or sees a new release."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PTXWATCH_DB", raising=False)
        patch.delenv("PTXWATCH_WEBHOOK", raising=False)
        patch.delenv("PTXWATCH_TOKEN", raising=False)
        patch.setenv("PTXWATCH_NEWEST_TOOLKIT", NEWEST)
        patch.setenv("PTXWATCH_NVIDIA_ARCHIVES", str(tmp_path_factory.mktemp("no-archives")))
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.mktemp('none')}/docker.sock")
        yield


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path / "ptxwatch.db", create=True) as opened:
        yield opened


@pytest.fixture
def history(database):
    return History(database)


@pytest.fixture(scope="session")
def _boids_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boids")
    toolkits = [f"--toolkit={name}" for name in ("11.2", "11.3", "12.0", "latest")]
    archs = [f"--arch={name}" for name in ("sm_70", "sm_80", "sm_90")]
    ptxwatch("run", "--case=boids:default", "--case=boids:unroll-1", *toolkits, *archs, cwd=folder)
    return folder


@pytest.fixture
def boids(_boids_run, tmp_path):
    """A folder of the test's own, whose database holds a real run of boids."""
    shutil.copytree(_boids_run, tmp_path, dirs_exist_ok=True)
    return tmp_path
