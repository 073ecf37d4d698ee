import csv
import io
import json
import re
import threading

import pytest
import requests
from made_up import built, kernel
from playwright.sync_api import expect
from plotly.io.json import to_json_plotly
from ptxwatch.analysis.compare import question
from ptxwatch.analysis.kernels.history_queries import kernel_index
from ptxwatch.dashboard import links, pending, routes
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.database import Database


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(pending, "PATIENCE_SECONDS", 60)


def words(database, link):
    def texts(node):
        if isinstance(node, dict):
            yield from texts(node["props"].get("children"))
        elif isinstance(node, list):
            for child in node:
                yield from texts(child)
        elif node is not None:
            yield str(node).replace("\N{NO-BREAK SPACE}", " ")

    return " ".join(texts(json.loads(to_json_plotly(routes.render(database, link)))))


def records(database, link, name):
    return list(csv.DictReader(io.StringIO(routes.download(database, f"{link}&download={name}", name))))


def first_kernel(database, search=""):
    with database.read() as connection:
        return kernel_index(connection, search)[0]["history"]


def test_from_a_comparison_to_a_kernel_to_its_build(site, page):
    page.visit(site, links.compare("11.2", "11.3", arch="sm_80"))
    page.get_by_role("row", name=re.compile("major boids . flock.*registers")).get_by_role("link").click()
    expect(page.get_by_role("heading", name="Under NVRTC 11.3 on sm_80")).to_be_visible()
    expect(page.locator(".annotation-text").first).to_have_text("first bad")
    page.get_by_label("A line for each").select_option("variant")
    expect(page.locator(".legendtext").nth(1)).to_have_text("unroll-1")
    page.locator(".scatterlayer .trace").first.locator(".point").first.click(force=True)
    expect(page.get_by_role("heading", name="Under 12.0 on sm_80")).to_be_visible()
    page.get_by_role("link", name="Whole build").click()
    expect(page.get_by_text(re.compile(r"Used \d+ registers"))).to_be_visible()
    expect(page.get_by_role("heading", name="Kernels")).to_be_visible()


def test_source_lines_are_found_on_request_and_never_when_read_only(boids, serve, page):
    with Database(boids / "ptxwatch.db") as database:
        history = first_kernel(database, "flock")
        link = links.kernel(history, "unroll-1", arch="sm_80")
        assert "Find the lines" not in words(database, link)
    public = serve(boids / "ptxwatch.db", public=True)
    task = {"task": "lines", "build": 1, "history": history}
    assert requests.post(f"{public.url}-/kernel-job", json=task).status_code == 403
    page.visit(serve(boids / "ptxwatch.db"), link)
    page.get_by_role("button", name="Find the lines").click()
    expect(page.get_by_text("Highest register pressure")).to_be_visible(timeout=120_000)
    expect(page.get_by_text("No line touches local memory.")).to_be_visible()


def test_long_names_and_markup_break_no_page_on_a_phone(history, serve, page):
    name = "<img src=x>" + "k" * 10_000
    good, bad = (built(kernel(name, registers), constant_bytes=64) for registers in (32, 130))
    history.add({"12.0": good, "12.1": bad, "12.2": BuildResult("failed", name, log=name)}, case=name[:300])
    server, long = serve(history.database.path), links.kernel(first_kernel(history.database))
    page.set_viewport_size({"width": 390, "height": 800})
    page.visit(server, "/kernels")
    for link in (long, links.compare("12.0", "12.1"), links.constants(), links.runs(), links.build(3), "/kernels"):
        page.evaluate(
            "link => { history.pushState(null, '', link); dispatchEvent(new PopStateEvent('popstate')) }", link
        )
        expect(page.locator("body")).to_have_attribute("data-shown", link)
        expect(page.locator("main")).to_contain_text("<img src=x>")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, link
        assert page.locator("main img").count() == 0


def test_a_slow_comparison_shows_when_it_is_ready(history, serve, page, monkeypatch):
    history.add({"12.0": 32, "12.1": 130})
    release, compare = threading.Event(), question.compare
    monkeypatch.setattr(question, "compare", lambda *arguments: release.wait(60) and compare(*arguments))
    page.visit(serve(history.database.path), links.compare())
    expect(page.get_by_text("Comparing…")).to_be_visible()
    release.set()
    expect(page.get_by_text("Best: 12.0.")).to_be_visible()

    release.clear()
    history.add({"12.0": 32, "12.1": 130}, case="second")
    expect(page.get_by_text("New results have come in")).to_be_visible()
    expect(page.get_by_role("link", name="Hurt 1", exact=True)).to_be_visible()
    release.set()
    expect(page.get_by_role("link", name="Hurt 2", exact=True)).to_be_visible()


def test_a_comparison_pages_searches_and_downloads_whole(history, patient):
    history.add({v: built(*(kernel(f"k{n:02}", r) for n in range(20))) for v, r in (("12.0", 32), ("12.1", 130))})
    link = links.compare("12.0", "12.1")
    assert "16 to 20 of 20" in words(history.database, f"{link}&kernels-page=9")
    assert re.findall(r"c / (k\d+) sm_80", words(history.database, f"{link}&q=k07&kernels-page=2")) == ["k07"]
    rows = records(history.database, link, "kernels.csv")
    assert [(row["registers_before"], row["registers_after"]) for row in rows] == [("32", "130")] * 20


def test_unlike_compilers_are_not_compared(history, patient):
    history.add({"11.8:nvrtc": 32, "12.0:nvrtc": 32, "12.0": 130, "12.1": 130})
    text = words(history.database, links.compare("11.8", "12.1"))
    assert "share no compiler" in text
    assert "12.0 → 12.1" in text
    assert "Hurt" not in text


def test_a_kernels_gap_shows_its_reason_and_log_and_downloads_as_empty(history):
    history.add({"12.0": 40, "12.1": BuildResult("failed", "ptxas fatal", command="nvcc k.cu", log="the whole log")})
    link = links.kernel(first_kernel(history.database), toolkit="12.1")
    text = words(history.database, link)
    assert "Under 12.1 on sm_80" in text
    assert "failed: ptxas fatal Command Download nvcc k.cu Raw log Download the whole log" in text
    assert [(r["registers"], r["gap"]) for r in records(history.database, link, "figures.csv")] == [
        ("40", ""),
        ("", "failed"),
    ]


def test_a_runs_grid_shows_each_status_and_leads_to_the_log(history):
    history.add(
        {"12.0": 40, "12.1": BuildResult("crashed", "signal 11", log="core"), "12.2": BuildResult("unsupported")}
    )
    text = words(history.database, links.runs())
    assert "c ● ✖ ○" in text
    assert "crashed c 12.1 sm_80 signal 11" in text
    assert routes.download(history.database, links.build(2), "log.txt") == "core"


def test_constant_memory_opens_on_the_case_with_least_room(history, patient):
    history.add({"12.0": built(kernel(), constant_bytes=100)}, case="a")
    history.add({"12.0": built(kernel(), constant_bytes=65_000)}, case="b")
    assert "b: constant memory" in words(history.database, links.constants())
    assert [r["headroom"] for r in records(history.database, links.constants("a"), "cases.csv")] == ["536", "65436"]


@pytest.mark.parametrize(
    "link",
    [
        "/kernel?history=gone",
        "/kernel?history={}&variant=gone",
        "/kernel?history={}&revision=gone",
        "/kernel?history={}&metric=gone",
        "/compare?before=9.9",
        "/compare?arch=sm_35",
        "/constants?case=gone",
        "/runs?run=99",
        "/build?id=99",
        "/build?id=99999999999999999999999",
    ],
)
def test_a_stale_link_says_so(history, link):
    history.add({"12.0": 32, "12.1": 33})
    assert "This link leads nowhere" in words(history.database, link.format(first_kernel(history.database)))
