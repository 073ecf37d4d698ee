"""The probe case on a real GPU."""

import pytest
from command_line import rows
from ptxwatch.common.errors import WorkError
from ptxwatch.evidence.timing.here import local_device


def test_a_real_gpu_runs_the_probe(request):
    try:
        local_device()
    except WorkError as error:
        pytest.skip(str(error).partition(". ")[0])
    (run,) = rows("time", "probe", cwd=request.getfixturevalue("probe"))
    comparison = run["comparisons"][-1]
    found = {row["label"]: row for row in comparison["rows"]}
    assert [label for label, row in found.items() if row["error"]] == ["narrow", "trap"]
    assert all(row["driver_registers"] == row["registers"] for row in found.values())
    assert comparison["unsteady"] == found["linked"]["differences"] == found["slow"]["differences"] == []
    assert found["slow"]["verdict"] == "slower"
    # 10 + 63 * 2 + 100 + 1 + 1000: every argument and every step of the set-up is in it.
    assert found["off"]["differences"] == [
        {"buffer": "output", "differing": 1, "count": 64, "largest": 0.5, "scale": 1237}
    ]
