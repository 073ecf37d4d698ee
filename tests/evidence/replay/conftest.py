import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from command_line import ptxwatch
from ptxwatch.evidence.replay.library import build_shared_library
from ptxwatch.evidence.replay.pack import ReplayManifest
from ptxwatch.evidence.replay.results import read_replay

HERE = Path(__file__).parent


class StandIn:
    """A project whose program runs on the stand-in driver. It was built by 12.9, and 12.0 misbehaves."""

    BUILD = ("--source=scripted.cu", "--toolkit=12.0", "--toolkit=12.9", "--runner=host")

    def __init__(self, folder):
        self.folder = folder
        self.environment = {"LD_LIBRARY_PATH": str(folder / "driver")}
        self.program = [sys.executable, "-S", str(HERE / "scripted_program.py"), str(folder / "program.cubin")]

    def run_pack(self, steps, *options, **environment):
        command = [sys.executable, "-S", "app.zip", *options, "--", *self.program, *steps.split()]
        environment |= os.environ | self.environment
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def replay(self, steps, *options, **environment):
        """What the program printed, and the replay."""
        done = self.run_pack(steps, *options, **environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), read_replay(self.folder / "app.result.json")[1]


@pytest.fixture(scope="session")
def _stand_in_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    (folder / "driver").mkdir()
    build_shared_library(HERE / "stand_in_driver.cpp", folder / "driver/libcuda.so.1")
    (folder / "driver/libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    shutil.copy(HERE / "scripted.cu", folder)
    ptxwatch("replay", *StandIn.BUILD, "--arch=sm_90", "--pack=app.zip", cwd=folder)
    with zipfile.ZipFile(folder / "app.zip") as pack:
        newer = ReplayManifest.model_validate_json(pack.read("manifest.json")).kernels[0].rows[1]
        (folder / "program.cubin").write_bytes(pack.read(f"cubins/{newer.cubin}.cubin"))
    return folder


@pytest.fixture
def stand_in(_stand_in_project, tmp_path):
    shutil.copytree(_stand_in_project, tmp_path, dirs_exist_ok=True, symlinks=True)
    return StandIn(tmp_path)
