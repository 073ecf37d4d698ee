import pytest
from made_up import built
from ptxwatch.analysis.findings.broken_builds import findings_by_cause
from ptxwatch.analysis.findings.overview import findings_overview
from ptxwatch.common.blocks import to_terminal
from ptxwatch.db.builds import BuildResult, load_builds
from ptxwatch.db.records import Figures, ModuleDiagnostic
from ptxwatch.db.toolkits import load_toolkits

OLD_DIALECT = "/cache/13.0/include/cccl/dialect.h:41:6: error: #error libcu++ requires at least C++ 17."
ALL_CLEAR = "No major or critical findings"


def failed(message, module="k.cu"):
    errors = (ModuleDiagnostic("error", message, module=module),)
    return BuildResult("failed", message, Figures(diagnostics=errors), command="")


def told(history):
    with history.database.read() as connection:
        findings, caveats = findings_overview(connection, ())
        return to_terminal([findings_by_cause(connection, findings), *caveats])


@pytest.mark.parametrize(
    ("series", "words"),
    [
        ({"12.9": failed("k.cu(1): error: no"), "13.0": failed("k.cu(2): error: nor")}, "under 13.0, nor"),
        ({"12.9": failed("k.cu(1): error: no"), "13.0": 32}, "under 12.9, no"),
        ({"12.9": 32, "13.0": BuildResult("unsupported", "it lacks cublas")}, "it lacks cublas"),
        ({"12.9": BuildResult("unsupported", "nvToolsExt.h is of NVTX")}, "under 12.9, nvToolsExt.h is of NVTX"),
        ({"12.9": built(), "13.0": built()}, "no build gave a kernel's figures"),
        ({"12.9": 32}, "12.9 is the only toolkit"),
        ({"11.8:nvrtc": 32, "12.9": 32}, "no two toolkits of one compiler"),
    ],
)
def test_where_nothing_was_compared_there_is_no_all_clear(history, series, words):
    text = told(history.add(series))
    assert "Nothing was compared: " in text
    assert words in text
    assert ALL_CLEAR not in text


def test_an_all_clear_names_the_cases_and_archs_that_it_does_not_cover(history):
    history.add({"12.9": 32, "13.0": 32}).add({"12.9": built(), "13.0": built()}, case="no kernels")
    assert told(history).startswith(f"{ALL_CLEAR}. Only device code is judged, and run time only after a replay.")
    assert "compared" not in told(history)
    history.add({"12.9": 32}, arch="sm_70").add({"13.0": failed("k.cu(7): error: no")}, case="broken")
    text = told(history)
    for words in (ALL_CLEAR, "1 case (broken)", "in k.cu:7", "13.0 does not build sm_70"):
        assert words in text


def test_failures_of_one_cause_are_told_once_with_every_id(history):
    for name in "abc":
        history.add({"12.9": 32, "13.0": failed(OLD_DIALECT, f"{name}.cu")}, case=name)
    text = told(history.add({"12.9": 32, "13.0": failed("d.cu(1): error: other", "d.cu")}, case="d"))
    assert text.count("critical") == 2
    assert "13.0's CCCL needs C++17 (3 files), in a.cu, b.cu, c.cu" in text
    assert "-std=c++17" in text
    assert all(finding.id in text and "/cache" not in finding.summary for finding in history.findings())


def test_a_stored_reason_names_every_kernel_that_ptxas_refused(history):
    errors = [ModuleDiagnostic("error", f"Entry function '{name}' is too large", symbol=name) for name in ("a", "b")]
    history.add({"13.0": BuildResult("failed", errors[0].message, Figures(diagnostics=tuple(errors)))})
    with history.database.read() as connection:
        (build,) = load_builds(connection, load_toolkits(connection))
    assert build.reason == "Entry function 'a' is too large; also refused: b"


def test_a_finding_names_the_compiler_of_each_toolkit(history):
    history.add({"11.2:nvrtc": 32, "11.3:nvrtc": 200, "11.8:nvrtc": 32}, case="mended")
    history.add({"11.2:nvrtc": 32, "11.3:nvrtc": 200, "12.0:nvrtc": 200, "12.0": 200, "12.9": 200}, case="lasting")
    text = told(history)
    assert text.count("registers 32 -> 200 in NVRTC 11.3") == 2
    assert "fixed in NVRTC 11.8" in text
    assert "still there in 12.9" in text
    assert {finding.first_bad for finding in history.findings() if finding.is_serious} == {"11.3"}
