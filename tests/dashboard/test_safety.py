"""The guards, tried on servers that these tests start on loopback."""

import csv
import io
import os
import signal
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest
import requests
from command_line import PROGRAM, ptxwatch
from made_up import kernel
from playwright.sync_api import expect
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.dashboard import links
from ptxwatch.dashboard import server as serving

TOKEN = "a secret of the test"
MARKUP = '=<img src="x" onerror="document.title=1"><b>%{x}</b>|[a](//x) '


def ask(server, path="", method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, server.url + path.removeprefix("/"), allow_redirects=False, **options)


def page_text(server, link, **options):
    call = {
        "output": "..page.children...shown.data..",
        "outputs": [{"id": "page", "property": "children"}, {"id": "shown", "property": "data"}],
        "inputs": [{"id": "address", "property": "data", "value": {"url": link}}],
    }
    return ask(server, "_dash-update-component", "POST", json=call, **options)


@pytest.fixture
def finding(history):
    return history.add({"12.0": 32, "12.1": 128}).with_sources().finding().id


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example:1@localhost"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_only_its_own_name_and_pages_are_answered(site, headers, status):
    assert page_text(site, "/findings", headers=headers).status_code == status
    assert ask(site, "findings?download=findings.csv", headers=headers).status_code == status


def test_other_sites_may_link_to_it_and_nothing_more(serve, database, history, finding):
    server = serve(database.path)
    answer = ask(server, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert answer.status_code == 200
    policy = dict(part.split(" ", 1) for part in answer.headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert "unsafe" not in policy["script-src"]
    assert all(
        word.startswith("'") or word in ("data:", "blob:") for words in policy.values() for word in words.split()
    )
    entry = {"finding": finding, "state": "accepted"}
    assert ask(server, "-/triage", "POST", json=entry, headers={"Origin": "http://other.example"}).status_code == 403
    assert ask(server, "-/triage", "POST", data=entry).status_code == 415
    assert history.finding().state == "new"


def test_a_token_is_exchanged_for_a_cookie(page, serve, database, finding, monkeypatch):
    monkeypatch.setenv("PTXWATCH_TOKEN", TOKEN)
    server = serve(database.path)
    for refused in ("", "?token=wrong", "?token=é", "findings?download=findings.csv", "-/stamp", "_dash-layout"):
        assert ask(server, refused).status_code == 401
    assert page_text(server, "/").status_code == 401
    assert ask(server, "-/triage", "POST", json={"finding": finding, "note": "x"}).status_code == 401
    assert ask(server, "%2Fother.example", params={"token": TOKEN}).headers["Location"] == "/other.example"
    answer = ask(server, "findings", params={"q": "k", "token": TOKEN}, headers={"Host": "build-box:8050"})
    assert answer.headers["Location"] == "/findings?q=k"
    cookie = answer.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert "secret" not in cookie

    shared = server.url + links.finding(finding)[1:]
    page.goto(shared)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_be_visible()
    assert page.url == shared
    assert "401" in page.faults.pop(0)


def test_beyond_loopback_a_token_is_made(database, monkeypatch):
    # The test itself listens on loopback alone.
    monkeypatch.setattr(serving, "is_loopback", lambda _: False)
    server = serving.Server(database.path, port=0)
    try:
        query = urlsplit(server.start()).query
        assert len(query) > len("token=") + 30
        assert (ask(server).status_code, ask(server, f"?{query}").status_code) == (401, 303)
    finally:
        server.close()


def test_a_public_dashboard_is_read_only(serve, database, history, finding):
    server = serve(database.path, public=True)
    text = page_text(server, links.finding(finding), headers={"Host": "build-box"}).text
    assert "This dashboard is read-only" in text
    assert '"Form"' not in text
    assert ask(server, "-/triage", "POST", json={"finding": finding, "state": "accepted"}).status_code == 403
    assert ask(server, "-/job", "POST", json={"finding": finding, "task": "export"}).status_code == 403
    assert history.finding().state == "new"


def test_no_request_names_a_file_or_a_command(serve, database, finding):
    server = serve(database.path)
    job = {"finding": finding, "task": "export"}
    for body in (job | {"path": "mine.zip"}, job | {"task": "true"}, job | {"arch": 80}, [job]):
        assert ask(server, "-/job", "POST", json=body).status_code == 400
    for body in (job | {"arch": "sm_80 --keep"}, job | {"finding": "../ptxwatch.db"}):
        assert list(ask(server, "-/job", "POST", json=body).json()) == ["fault"]
    assert ask(server, params={"download": str(database.path)}).status_code == 400
    assert ask(server, "-/bundle/ptxwatch.db").status_code == 404
    assert ask(server, "assets/..%2Fguard.py").status_code == 404


def test_bad_links_get_a_calm_message(serve, database, finding, caplog):
    server = serve(database.path)
    for link, message in {
        "/nowhere": "There is no page at",
        "/finding": "The link has no `id`",
        "/finding?id=zzzz": "Unknown finding 'zzzz'",
        "/finding?id=%00%ff": "Unknown finding",
        links.finding(finding, arch="sm_90"): "Valid: sm_80",
        links.finding(finding, metric="x"): "Unknown metric",
        links.finding(finding, step="x"): "Unknown step",
        "/?arch=volta": "volta",
        "/?metric=id": "Unknown metric",
        "/?heat-page=-1": "is not a page number",
        "/findings?severity=mayor": "Nearest: major",
        "/findings?run=x": "`run` cannot be 'x'",
        "/findings?run=" + "9" * 30: "too large",
        "/findings?findings-sort=detail": "Unknown column",
        "/findings?q=" + "x" * 40_000: "the limit is 32,000",
    }.items():
        text = page_text(server, link).text
        assert "This link leads nowhere" in text, link
        assert message in text, link
    for link in ("/?heat-page=999", "/findings?findings-page=999&unknown=1"):
        assert "128" in page_text(server, link).text
    assert not caplog.records


def test_names_and_notes_stay_text_and_long_ones_fit_a_phone(page, serve, database, history):
    name, case = MARKUP + "k" * 10_000, MARKUP + "c" * 200
    finding = history.add({"12.0": kernel(name), "12.1": kernel(name, 128)}, case=case).finding().id
    triage(database, finding, "confirmed", note=MARKUP + "n" * 9000, author=MARKUP)
    server = serve(database.path)
    for link in (links.overview(), links.findings(), links.finding(finding)):
        page.visit(server, link)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, b)")).to_have_count(0)
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    expect(page.locator(".written").first).to_contain_text(MARKUP)
    assert page.locator("[data-copy]").get_attribute("data-copy").startswith(r"=\<img")
    for link, column in (("?download=heat.csv", "kernel"), (f"finding?id={finding}&download=triage.csv", "note")):
        assert list(csv.DictReader(io.StringIO(ask(server, link).text)))[-1][column].startswith("'" + MARKUP)


def test_the_command_keeps_a_given_token_out_of_its_output(tmp_path, monkeypatch):
    monkeypatch.setenv("PTXWATCH_TOKEN", TOKEN)
    with subprocess.Popen([PROGRAM, "serve", "--port=0"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.url = server.stderr.readline().split()[-1]
            assert server.url.startswith("http://127.0.0.1:")
            assert ask(server, params={"token": TOKEN}).status_code == 303
        finally:
            server.send_signal(signal.SIGINT)
        assert "secret" not in server.url + server.stderr.read()
    assert server.returncode == 0


def test_being_terminated_leaves_no_bundle_folder(tmp_path, database, finding):
    own = {"PTXWATCH_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    command = [PROGRAM, "serve", "--port=0", f"--db={database.path}"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | own, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.url = server.stderr.readline().split()[-1]
            assert "job" in ask(server, "/-/job", "POST", json={"task": "export", "finding": finding}).json()
            for _ in range(200):
                if "badge-failed" in page_text(server, links.finding(finding)):
                    break
                time.sleep(0.1)
            (folder,) = tmp_path.glob("cache/scratch/*/")
        finally:
            server.terminate()
    assert (server.returncode, folder.exists()) == (128 + signal.SIGTERM, False)


def test_a_taken_port_and_a_short_token_are_refused(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = ptxwatch("serve", "--port", taken.getsockname()[1], cwd=tmp_path, status=2).stderr
    assert "Address already in use" in refusal
    monkeypatch.setenv("PTXWATCH_TOKEN", "abc")
    with pytest.raises(serving.InputError, match="at least 8"):
        serving.Server(tmp_path / "ptxwatch.db", port=0)
