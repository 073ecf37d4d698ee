import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from command_line import ptxwatch
from made_up import kernel
from playwright.sync_api import expect
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.common.errors import InputError
from ptxwatch.dashboard.site.folder import MANIFEST
from ptxwatch.dashboard.site.publish import Options, publish_site
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.schema import cases


@pytest.fixture(scope="module")
def real_site(_boids_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "project"
    assert ptxwatch("publish", folder, cwd=_boids_run).stdout == f"{folder}/index.html\n"
    return folder


@pytest.fixture
def publish(history, tmp_path):
    def publish(**options):
        with history.database.read() as connection:
            publish_site(connection, tmp_path / "site", Options(**options))
        return tmp_path / "site"

    return publish


def text_of(folder):
    return "".join(path.read_text() for path in folder.rglob("*.html"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_works_from_a_sub_path(real_site, page):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=real_site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/project/")
            page.get_by_role("link", name=re.compile("registers.*in NVRTC 11.3")).first.click()
            expect(page.locator(".annotation-text")).to_have_text("first bad")
        finally:
            server.shutdown()


def test_it_works_from_the_disk(real_site, page):
    page.goto((real_site / "kernels.html").as_uri())
    page.get_by_role("searchbox").fill("unroll flock")
    page.reload()
    page.locator("tbody tr:visible").get_by_role("link").click()
    expect(page.locator(".legendtext").first).to_have_text("sm_70")
    page.faults[:] = [fault for fault in page.faults if not fault.startswith(f"a request to {real_site.as_uri()}/")]


def test_every_link_leads_to_a_file_and_nothing_of_the_machine_is_there(real_site, _boids_run):
    links = [
        (p, link) for p in real_site.rglob("*.html") for link in re.findall(r'(?:href|src)="([^"#]+)', p.read_text())
    ]
    assert len(links) > 100
    assert [link for path, link in links if link.startswith("/") or not (path.parent / link).is_file()] == []
    for private in (str(_boids_run), str(Path.home()), "__global__", "ptxas info", "://"):
        assert private not in text_of(real_site)


def test_notes_authors_and_bugs_come_only_when_asked(history, publish):
    history.add({"12.0": 32, "12.1": 130})
    triage(history.database, history.finding().id, state="reported", bug="7654321", note="costs us", author="ada")
    private = ("7654321", "costs us", ">ada<")
    assert [each for each in private if each in text_of(publish())] == []
    assert [each for each in private if each in text_of(publish(notes=True))] == list(private)
    assert [each for each in private if each in text_of(publish())] == []


def test_names_stay_text_and_reasons_lose_their_folders(history, publish):
    name = "</script><img src=x>" + "k" * 10_000
    reason = "/srv/secret project/with a rather long folder name/include/model.cuh(3): error </script><img src=x>"
    history.add({"12.0": kernel(name), "12.1": kernel(name, 130), "12.2": BuildResult("failed", reason)}, case="../<i>")
    with history.database.write() as connection:
        connection.execute(cases.update().values(location="/srv/secret project/with a rather long folder name"))
    text = text_of(publish(title="<img src=x>"))
    assert "…/include/model.cuh(3)" in text
    assert [each for each in ("<img src=x", "<i>", "secret", "k" * 700) if each in text] == []


def test_a_note_loses_only_folders_that_are_known(history, publish):
    kept = "Thread at https://host/t/98765, 18% slower, do not upgrade the A100/H100 nodes"
    note = kept + r". See /home/ada/k.cu and C:\Users\ada\k.cu"
    triage(history.database, history.add({"12.0": 32, "12.1": 130}).finding().id, note=note)
    text = text_of(publish(notes=True))
    assert kept in text
    assert not re.search(r"\bada\b", text)


def test_a_case_that_is_named_after_the_users_folder_loses_that_name(history, publish, monkeypatch):
    monkeypatch.setenv("USER", "zebedee")
    history.add({"12.0": 32, "12.1": 130}, case="zebedee/scan.cu")
    text = text_of(publish())
    assert "user/scan.cu" in text and "zebedee" not in text


def test_the_site_says_what_the_dashboard_says(history, publish, page, serve):
    history.add({"12.0": 32, "12.1": 130}, case="accepted").add({"12.0": 32, "12.1": 64}, case="fresh")
    triage(history.database, history.findings()[0].id, "accepted")
    history.add({"12.0": BuildResult("failed", "error: no"), "12.1": BuildResult("failed", "error: no")}, case="broken")
    site, server, parts = publish(), serve(history.database.path), ".stats, .columns"
    page.visit(server)
    served = page.locator(parts).all_inner_texts()
    page.goto((site / "index.html").as_uri())
    assert page.locator(parts).all_inner_texts() == served
    expect(page.locator(".stats")).to_contain_text("2 failed")
    expect(page.locator(".items.spread li")).to_have_count(1)

    page.get_by_role("link", name="Findings", exact=True).click()
    for words in (history.findings()[1].id, "fresh / k", "registers k.cu fresh:default"):
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("tbody tr:visible")).to_contain_text(["fresh"])
        expect(page.locator("tbody tr:visible")).to_have_count(1)
    page.faults[:] = [fault for fault in page.faults if not fault.startswith(f"a request to {site.as_uri()}/")]


def test_publishing_again_replaces_only_its_own_files(history, publish, tmp_path):
    history.add({"12.0": 32, "12.1": 130}, case="a").add({"12.0": kernel("private"), "12.1": 130}, case="b")
    (tmp_path / "site/kernels").mkdir(parents=True)
    mine = {tmp_path / "site/CNAME": b"mine", tmp_path / "site/kernels/mine.html": b"mine"}
    for path, content in mine.items():
        path.write_bytes(content)
    assert "private" in text_of(publish())
    site = publish(case_ids=[history.finding().case_id])
    assert "private" not in text_of(site)
    assert mine.items() <= contents(site).items()


def test_the_kernels_with_findings_get_the_pages(history, publish):
    history.add({"12.0": kernel("calm")}, case="a").add({"12.0": 32, "12.1": 130}, case="b")
    site = publish(most_kernels=1)
    assert ["first bad" in path.read_text() for path in site.glob("kernels/*")] == [True]
    assert "1 more were not published" in (site / "kernels.html").read_text()


@pytest.mark.parametrize("name", ["index.html", "assets", MANIFEST])
def test_a_file_in_the_way_stops_it_and_nothing_changes(publish, tmp_path, name):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / name).write_text("mine")
    with pytest.raises(InputError, match="Nothing was changed"):
        publish()
    assert contents(tmp_path / "site") == {tmp_path / "site" / name: b"mine"}


def test_an_edited_page_is_not_overwritten(publish):
    site = publish()
    assert "ptxwatch run" in (site / "index.html").read_text()
    (site / "index.html").write_text("edited")
    with pytest.raises(InputError, match=r"index\.html"):
        publish()
    assert (site / "index.html").read_text() == "edited"


def test_the_list_of_files_reaches_nothing_outside_the_folder(publish, tmp_path):
    site = publish()
    listed, outside = json.loads((site / MANIFEST).read_text())["files"], tmp_path / "outside.html"
    outside.write_bytes((site / "index.html").read_bytes())
    (site / "up").symlink_to(tmp_path)
    listed |= dict.fromkeys(["../outside.html", str(outside), "up/outside.html"], listed["index.html"])
    (site / MANIFEST).write_text(json.dumps({"files": listed}))
    publish()
    assert outside.exists()
