"""A check of what was built elsewhere."""

import pytest
from made_up_logs import record
from ptxwatch.common.errors import WorkError
from ptxwatch.jobs.check.imported import ImportedCheck, accept_imported, check_imported, names_an_import
from ptxwatch.jobs.check.run import CheckRequest
from ptxwatch.jobs.imports import ImportRequest, import_files
from ptxwatch.jobs.run import RunRequest

ERROR = "nvlink error   : Undefined reference to 'f' in 'a.o'\n"
BOTH = record(registers=72) + record(registers=72, arch="sm_90")


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def asking(text, toolkit="12.9"):
        (tmp_path / "build.log").write_text(text)
        return ImportedCheck(CheckRequest(RunRequest(toolkits=[toolkit])), [tmp_path / "build.log"])

    return asking


@pytest.mark.parametrize(
    ("text", "toolkit", "status"),
    [
        (BOTH, "12.9", 0),
        (BOTH, "13.0:clang", 0),
        (BOTH.replace("72", "255", 1), "12.9", 1),
        (BOTH.replace("72", "255", 1), "13.0", 1),
        (BOTH + ERROR, "12.9", 1),
        (record(registers=72), "12.9", 3),
        (BOTH + record("cut").partition("ptxas info    : Used")[0], "12.9", 3),
    ],
)
def test_a_log_is_held_to_its_baseline(log, tmp_path, text, toolkit, status):
    assert accept_imported(log(BOTH)).builds == 2
    assert check_imported(log(text, toolkit)).status == status
    assert not (tmp_path / "ptxwatch.db").exists()


def test_a_failed_build_is_not_accepted(log):
    with pytest.raises(WorkError, match="Undefined reference"):
        accept_imported(log(BOTH + ERROR))


def test_an_imported_case_is_checked_at_its_last_revision(log):
    request = CheckRequest(RunRequest(cases=["engine"]))
    assert not names_an_import(request)
    import_files(ImportRequest(log(record(registers=72)).files, "12.9", case="engine", revision="r1"))
    assert names_an_import(request)
    accept_imported(ImportedCheck(request))
    import_files(ImportRequest(log(record(registers=255)).files, "12.9", case="engine", revision="r2"))
    assert check_imported(ImportedCheck(request)).status == 1
