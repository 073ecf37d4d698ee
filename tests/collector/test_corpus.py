from pathlib import Path

from command_line import ptxwatch, rows
from ptxwatch.collector.cases import corpus_folders, gather_cases
from ptxwatch.config.project import Project


def test_every_case_and_variant_says_why_it_is_there_and_is_documented():
    cases = gather_cases(Project(), Path.cwd())
    page = (Path(__file__).parents[2] / "docs" / "results.md").read_text()
    assert len(corpus_folders()) >= 25
    assert len({case.why for case in cases} - {""}) == len(cases)
    assert [name for name in corpus_folders() if f"`{name}`" not in page] == []


def test_every_case_that_needs_no_headers_builds_under_old_nvrtc_and_the_rest_under_nvcc(tmp_path):
    cases = gather_cases(Project(), Path.cwd())
    plain = [f"--case={case.name}:{case.variant}" for case in cases if not case.needs]
    others = [f"--case={case.name}:default" for case in cases if case.needs]
    ptxwatch("run", *plain, "--toolkit=11.2", "--arch=sm_80", cwd=tmp_path)
    ptxwatch("run", *others, "--toolkit=latest", "--arch=sm_80", cwd=tmp_path)
    results = rows("results", cwd=tmp_path)
    assert [(row["case"], row["reason"]) for row in results if not row["registers"]] == []
    assert {row["case"] for row in results} == set(corpus_folders())
    assert len(plain) > len(cases) / 2
