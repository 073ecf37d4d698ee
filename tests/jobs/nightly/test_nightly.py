import json
import shutil
import socket
from contextlib import closing

import pytest
from command_line import ptxwatch
from nights import SOURCE, make_project, request, run
from package_server import PackageServer, point_at
from ptxwatch.collector.build.progress import Progress
from ptxwatch.collector.toolkits import installed
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.common.blocks import to_markdown
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.db.changes import News
from ptxwatch.db.database import Database
from ptxwatch.jobs.nightly.night import build_night, report_news
from ptxwatch.jobs.nightly.payloads import PAYLOADS
from ptxwatch.jobs.nightly.text import SECTIONS, report_blocks
from ptxwatch.jobs.nightly.webhook import Webhook
from real_toolkits import toolkit


def tell(folder, hook=None):
    with Database(folder / "ptxwatch.db") as database:
        return [change.change for change in report_news(database, lambda _: None, hook and Webhook(hook.url))]


def test_a_failed_delivery_is_sent_the_next_night_and_a_quiet_night_is_silent(built, hook):
    env = {"PTXWATCH_WEBHOOK": hook.url}
    hook.status = 302
    night = ptxwatch("nightly", "--json=news.json", cwd=built, env=env, status=3)
    assert "### Builds that began to fail" in night.stdout
    assert "status 302" in night.stderr
    assert [row["first_bad"] for row in json.loads((built / "news.json").read_text())] == ["11.3"]
    assert not any(b"s3cret" in path.read_bytes() for path in built.iterdir())
    assert "s3cret" not in night.stderr + night.stdout

    hook.status = 200
    assert tell(built) == tell(built, hook) == []
    (message,) = hook.received
    assert "no longer builds in NVRTC 11.3" in message["text"]

    size = (built / "ptxwatch.db").stat().st_size
    night = ptxwatch("nightly", cwd=built, env=env)
    assert (night.stdout, len(hook.received)) == ("", 1)
    assert night.stderr == "4 builds: 4 unchanged.\nNothing new.\n"
    assert (built / "ptxwatch.db").stat().st_size - size < 10_000


def test_an_interrupted_night_and_a_report_that_could_not_be_written_lose_no_news(project):
    class Interrupter(Progress):
        def found(self, finding):
            raise KeyboardInterrupt

    def closed_pipe(_):
        raise BrokenPipeError

    with pytest.raises(KeyboardInterrupt):
        build_night(request(project), progress=Interrupter())
    assert build_night(request(project)).compiled == 0
    with Database(project / "ptxwatch.db") as database, pytest.raises(BrokenPipeError):
        report_news(database, closed_pipe)
    assert (tell(project), tell(project)) == (["new"], [])


def test_a_published_toolkit_is_noticed_and_a_night_without_network_says_so(tmp_path, monkeypatch):
    real = [toolkit("11.2"), toolkit("11.3")]
    project = make_project(tmp_path / "project", toolkits=["latest"], archs=["sm_80"])

    def publish(each):
        links = {f"lib/{path.name}": path for path in each.program.parent.iterdir()}
        server.add_conda("cuda-nvrtc", each.version, this_machine().conda_subdir, links=links)

    def night(status=0):
        return json.loads(ptxwatch("nightly", "--format=json", cwd=project, status=status).stdout)

    with closing(PackageServer()) as server:
        point_at(server, tmp_path / "cache", monkeypatch)
        publish(real[0])
        assert night() == []
        publish(real[1])
        # The edit leaves the database with nothing to compare the new toolkit with.
        (project / "k.cu").write_text((project / "k.cu").read_text() + "// edited\n")
        assert [(row["change"], row["last_good"], row["first_bad"]) for row in night()] == [("new", "11.2", "11.3")]

        # A fresh machine, as in CI, fetches a toolkit only when there is something to build with it.
        shutil.rmtree(tmp_path / "cache" / "toolkits")
        assert (build_night(request(project)).unchanged, installed()) == (2, [])
        assert build_night(request(project, rebuild=True)).compiled == len(installed()) == 2

    (project / "k.cu").write_text("__global__ void mended() {}")
    news = night(status=3)
    assert news[0]["change"] == "gone"
    assert "could not look for new toolkits" in news[1]["summary"]


def test_a_night_that_cannot_run_at_all_tells_the_webhook(project, hook):
    with pytest.raises(WorkError, match="engine"):
        build_night(request(project, runner="docker"), Webhook(hook.url))
    assert "the night's run stopped" in hook.received[0]["text"]


def test_no_error_shows_the_webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        webhook = Webhook(f"http://127.0.0.1:{unanswered.getsockname()[1]}/s3cret")
        with pytest.raises(WorkError, match="refused") as failure:
            webhook.post([])
    assert "s3cret" not in f"{failure.value} {failure.value.__context__} {webhook}"
    for url in ("s3cret", "ftp://127.0.0.1/s3cret", "http://[s3cret"):
        with pytest.raises(InputError, match=r"^the webhook is not an http:// or https:// URL\.$"):
            Webhook(url)


def test_a_huge_report_fits_its_limits_and_names_stay_text():
    name = "<!channel>|[x](y)" + "界" * 600
    row = {"case": "c", "variant": "default", "kernel": name, "summary": name, "archs": []}
    changes = [News(change=kind, **row) for kind in SECTIONS for _ in range(80)]
    markdown, chat = to_markdown(report_blocks(changes)), PAYLOADS["json"](changes)["text"]
    assert len(markdown.encode()) < 2**20
    assert markdown.count("more are left out") == markdown.count("### ") == len(SECTIONS)
    assert r"\<\!channel\>\|\[x\]" in markdown
    assert (len(chat) < 4000, "<" in chat, "ptxwatch nightly" in chat) == (True, False, True)


def test_a_night_run_by_hand_leaves_the_webhook_its_news(built, hook):
    assert (tell(built), tell(built, hook), tell(built, hook)) == (["new"], [], [])
    assert [[row["change"] for row in message["changes"]] for message in hook.received] == [["new"]]


def test_each_night_that_compares_nothing_says_so_with_the_case_and_the_error(project, hook):
    (project / "k.cu").write_text("#error half an edit\n")
    for expected in (["failing", "uncompared"], ["uncompared"]):
        build_night(request(project, archs=["sm_80"]))
        assert tell(project, hook) == expected
    headline, *lines = hook.received[0]["text"].splitlines()
    assert "Nothing was compared" in headline
    assert "The first is k under NVRTC 11.2 for sm_80" in lines[0]
    assert lines[1].startswith("• failing: k: does not build under NVRTC 11.2, NVRTC 11.3")
    assert all("half an edit" in line for line in lines)


def test_a_dropped_arch_is_news_once(tmp_path, hook):
    project = make_project(tmp_path, toolkits=["11.2", "11.3", "12.0:nvrtc"], archs=["sm_35"])
    for edit in ("one", "two"):
        (project / "k.cu").write_text(f"__global__ void {edit}() {{}}")
        build_night(request(project))
        tell(project, hook)
    (message,) = hook.received
    assert [row["summary"] for row in message["changes"]] == [
        "NVRTC 12.0 does not build sm_35, so it is watched only up to NVRTC 11.3"
    ]


@pytest.mark.parametrize("was_told", [False, True])
def test_a_finding_that_went_and_came_back_between_two_reports_is_not_called_gone(built, was_told):
    if was_told:
        tell(built)
    for source in (SOURCE.replace("#error", "//"), SOURCE):
        (built / "k.cu").write_text(source)
        run(built)
    assert tell(built) == ["reopened" if was_told else "new"]
