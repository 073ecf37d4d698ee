import os
from unittest.mock import mock_open, patch

from ptxwatch.common.machine import usable_cores

QUOTA_FILE = "/sys/fs/cgroup/cpu.max"


def cores_of_128(quota):
    with (
        patch("os.cpu_count", return_value=128),
        patch("os.sched_getaffinity", return_value=set(range(128))),
        patch("os.path.exists", QUOTA_FILE.__eq__),
        patch("builtins.open", mock_open(read_data=quota)),
    ):
        return usable_cores()


def test_a_cpu_quota_limits_the_cores():
    assert 1 <= usable_cores() <= len(os.sched_getaffinity(0))
    assert (cores_of_128("200000 100000\n"), cores_of_128("max 100000\n")) == (2, 128)
