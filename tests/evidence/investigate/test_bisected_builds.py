"""A bisection's builds are stored, so the finding and the nightly name the true first bad version."""

import time

import pytest
from nights import make_project, request, run
from ptxwatch.collector.toolkits import resolve
from ptxwatch.common.blocks import to_markdown
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.evidence.investigate import steps
from ptxwatch.evidence.rebuild.session import open_session
from ptxwatch.jobs.nightly.investigating import investigate_new
from ptxwatch.jobs.nightly.night import build_night, report_news
from ptxwatch.jobs.nightly.text import report_blocks

SOURCE = """
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1103
#error too new
#endif
__global__ void scale(float* x) { x[threadIdx.x] *= 2; }
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """It breaks in 11.3, which its toolkits skip."""
    offered = resolve(["11.2", "11.3", "12.0:nvrtc"])
    monkeypatch.setattr(steps, "on_offer", lambda: (offered, True))
    make_project(tmp_path, toolkits=["11.2", "12.0:nvrtc"], archs=["sm_80"])
    (tmp_path / "k.cu").write_text(SOURCE)
    return tmp_path


def finding_in(database):
    with database.read() as connection:
        (finding,) = load_findings(connection)
        return finding, steps.stored_investigation(connection, finding)


def news_in(database):
    return report_news(database, lambda _: None)


def test_the_finding_moves_to_the_first_bad_version_and_keeps_its_investigation(project, monkeypatch):
    run(project, timeout=77)
    with Database(project / "ptxwatch.db") as database:
        before, _ = finding_in(database)
        assert [(news.change, news.first_bad) for news in news_in(database)] == [("new", "12.0")]
        result = steps.investigate(database, before.id, runner="host")
        after, stored = finding_in(database)
        assert (after.id, after.last_good, after.first_bad) == (before.id, "11.2", "11.3")
        assert (stored, result.problems) == (result, {})
        assert [sample.verdict for sample in stored.bisection.samples] == ["good", "bad", "bad"]
        with open_session(database, after.id, runner="host") as session:
            assert (session.timeout, session.regression.bad.time_limit) == (77, 77)

        monkeypatch.setattr(steps, "open_session", lambda *_, **__: pytest.fail("it compiled again"))
        assert steps.investigate(database, before.id) == result
        build_night(request(project))
        assert [(news.change, news.first_bad) for news in news_in(database)] == [("earlier", "11.3")]

        (project / "k.cu").write_text(SOURCE.replace("#error", "//"))
        build_night(request(project))
        assert [news.change for news in news_in(database)] in (["gone"], ["fixed"])


def test_the_mornings_report_has_the_investigation(project):
    build_night(request(project))
    with Database(project / "ptxwatch.db") as database:
        investigate_new(database, 600, runner="host")
        (news,) = news_in(database)
        assert (news.change, news.first_bad) == ("new", "11.3")
        report = to_markdown(report_blocks([news]))
        assert "First bad: NVRTC 11.3.109" in report
        assert "Cause: the front end" in report
        assert "workaround" in report
        investigate_new(database, 600, runner="host")
        assert news_in(database) == []


def test_the_next_night_goes_on_where_the_budget_ended(project, monkeypatch):
    build_night(request(project))
    with Database(project / "ptxwatch.db") as database:
        with monkeypatch.context() as slow:
            slow.setattr(steps, "on_offer", lambda: time.sleep(600))
            investigate_new(database, 0.1, runner="host")
        assert [(news.change, news.investigation) for news in news_in(database)] == [("new", None)]
        investigate_new(database, 600, runner="host")
        (news,) = news_in(database)
        assert (news.change, news.first_bad, bool(news.investigation)) == ("earlier", "11.3", True)
