import pytest
from ptxwatch.collector.readers.diagnostics import read_diagnostic
from ptxwatch.collector.readers.log.reader import LoggedFunction, LoggedKernel, LoggedModule, read_log
from ptxwatch.db.records import Diagnostic, Function

LOG = """\
ptxas info    : 8 bytes gmem, 40 bytes cmem[3]
ptxas info    : Function properties for before
    16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads
ptxas info    : Compiling entry function 'step' for 'sm_80'
ptxas info    : Function properties for step
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 24 registers, used 1 barriers, 16 bytes cumulative stack size, 360 bytes cmem[0]
ptxas info    : Function properties for behind
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'cut_off' for 'sm_90a'
"""


def test_records_carry_their_arch_and_only_what_was_printed():
    assert list(read_log(LOG.splitlines())) == [
        LoggedModule("ptxas", "sm_80", 8, {3: 40}),
        LoggedFunction(Function("before", 16, 4, 8), "sm_80", None),
        LoggedKernel("ptxas", "step", "sm_80", 24, 1, 0, 16, 0, 0, None, {0: 360}),
        LoggedFunction(Function("behind", 0, 0, 0), "sm_80", "step"),
        LoggedModule("ptxas", "sm_90a", 0, {}),
        LoggedKernel("ptxas", "cut_off", "sm_90a"),
    ]


def test_a_kernel_comes_before_the_rest_is_read():
    lines = iter(LOG.splitlines()[:9] * 1000)
    next(record for record in read_log(lines) if isinstance(record, LoggedKernel))
    assert len(list(lines)) > 6000


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("nvcc fatal   : Unknown option '-x'", Diagnostic("error", "Unknown option '-x'")),
        ("nvrtc: error: bad value", Diagnostic("error", "bad value")),
        ("ptxas a b.ptx, line 4; error   : Unknown symbol 'x'", Diagnostic("error", "Unknown symbol 'x'")),
        ("a.cu:1:10: fatal error: b.h: missing", Diagnostic("error", "a.cu:1:10: fatal error: b.h: missing")),
        ("a.cu(3): warning #177-D: unused", Diagnostic("warning", "a.cu(3): warning #177-D: unused", "177")),
        (
            "ptxas warning : Value of threads per SM for entry step is out of range",
            Diagnostic("warning", "Value of threads per SM for entry step is out of range", None, "step"),
        ),
        (
            "ptxas info    : Potential Performance Loss: serialized in the function 'step'",
            Diagnostic("advisory", "Potential Performance Loss: serialized in the function 'step'", None, "step"),
        ),
        ("ptxas info    : Compile time = 1.839 ms", None),
        ('  puts("a.cu: error: quoted source");', None),
    ],
)
def test_diagnostics(line, expected):
    assert read_diagnostic(line) == expected
