import pytest
from ptxwatch.collector.compilers.failures import classify
from ptxwatch.common.errors import WorkError
from ptxwatch.containers.runner import CommandResult


def classified(tmp_path, exit_code, log):
    return classify(CommandResult(exit_code, log, 1, 1, 1), tmp_path, 60)


@pytest.mark.parametrize(
    ("exit_code", "log", "status", "stopped_by"),
    [
        (2, 'k.cu(3): error: identifier "x" is undefined\n', "failed", None),
        (
            2,
            'k.cu(3): error: expected a ";"\n    printf("Segmentation fault: No space left on device")\n',
            "failed",
            None,
        ),
        (11, "nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)\n", "crashed", None),
        (136, "Floating point exception\n", "crashed", None),
        (4, 'k.cu(1): internal error: assertion failed at: "lower_il.c", line 9\n', "crashed", None),
        (137, "Killed\n", "crashed", "memory"),
        (1, "LLVM ERROR: out of memory\n", "crashed", "memory"),
    ],
)
def test_a_failure_is_told_from_a_crash(tmp_path, exit_code, log, status, stopped_by):
    failure = classified(tmp_path, exit_code, log)
    assert (failure.status, failure.stopped_by) == (status, stopped_by)


@pytest.mark.parametrize(
    ("exit_code", "log"),
    [
        (1, "cc1plus: fatal error: when writing output to k.ii: No space left on device\n"),
        (127, "sh: 1: cicc: not found\n"),
        (-15, ""),
        (143, "Terminated\n"),
    ],
)
def test_the_machines_fault_is_no_result(tmp_path, exit_code, log):
    with pytest.raises(WorkError):
        classified(tmp_path, exit_code, log)
