from contextlib import closing

import pytest
from clusters import Cluster
from package_server import PackageServer, point_at
from ptxwatch.collector.toolkits.machine import this_machine
from real_toolkits import toolkit


@pytest.fixture
def cluster(tmp_path):
    with closing(Cluster(tmp_path / "cluster")) as started:
        yield started


class _Variables(dict):
    setenv = dict.__setitem__

    def delenv(self, name, raising):
        self[name] = ""


@pytest.fixture(scope="module")
def mirror():
    """The environment of a worker that can download 11.2, and nothing else."""
    real, variables = toolkit("11.2"), _Variables()
    with closing(PackageServer()) as server:
        links = {f"lib/{path.name}": path for path in real.program.parent.iterdir()}
        server.add_conda("cuda-nvrtc", real.version, this_machine().conda_subdir, links=links)
        point_at(server, None, variables)
        del variables["PTXWATCH_CACHE"]
        yield variables
