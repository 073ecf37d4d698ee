import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest


def ptxwatch(arguments):
    command = [Path(sys.executable).with_name("ptxwatch"), *shlex.split(arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_json_is_one_object():
    data = json.loads(ptxwatch("occupancy --arch 8.0 --registers 44 --format json").stdout)
    expected = {"blocks_per_sm": 2, "occupancy": 0.625, "limiter": "registers", "max_block_size": 1024}
    assert data.items() >= (expected | {"best_block_size": 640, "shed_registers": 4, "next_occupancy": 0.75}).items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("--arch sm_81 --registers 32", "sm_80"), ("--arch sm_80 --registers 256", "255")],
)
def test_bad_input_names_the_valid_choices(arguments, message):
    result = ptxwatch(f"occupancy {arguments}")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_manual_shows_real_output():
    manual = (Path(__file__).parents[3] / "docs" / "kernels.md").read_text()
    examples = re.findall(r"^\$ ptxwatch (occupancy [^\n]*)\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert examples
    for arguments, shown in examples:
        assert ptxwatch(arguments).stdout.split() == shown.split()
