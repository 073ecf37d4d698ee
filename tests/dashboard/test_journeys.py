"""What people do with the dashboard, in Chromium, on real results unless a test needs particular ones."""

import csv
import threading
import zipfile
from contextlib import closing

import pytest
from command_line import rows
from engines import wait_until
from made_up import built, kernel
from playwright.sync_api import expect
from ptxwatch.analysis.findings.search import Filter, count_findings, search_findings
from ptxwatch.analysis.kernels.heat import heat_map
from ptxwatch.common.errors import WorkError
from ptxwatch.dashboard import links
from ptxwatch.dashboard.jobs import FindingTask, Jobs
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings


def worst_finding(db):
    with Database(db) as database, database.read() as connection:
        return load_findings(connection)[0]


def downloaded(page, control):
    with page.expect_download(timeout=240_000) as download:
        control.click()
    return download.value.path()


def test_from_the_overview_to_a_triaged_finding_and_its_bundle(page, serve, boids):
    finding = worst_finding(boids / "ptxwatch.db")
    sides = finding.on("sm_80")
    good, bad = sides.before.figures["registers"], sides.after.figures["registers"]
    page.visit(serve(boids / "ptxwatch.db"))
    expect(page.locator(".heat .worse.serious").first).to_have_text(str(bad))
    page.locator(".items.spread a", has_text=f"registers {good} → {bad} in NVRTC 11.3").click()

    expect(page).to_have_title("flock · ptxwatch")
    expect(page.locator(".sides tbody tr").first.locator("td")).to_contain_text(["registers", str(good), str(bad)])
    expect(page.locator(".js-plotly-plot .annotation")).to_have_text("first bad")

    page.get_by_label("NVIDIA bug").fill("soon")
    page.get_by_label("Note").fill("Hurts the hot loop.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("output.fault")).to_contain_text("'soon' is not a bug number")
    page.get_by_label("State").select_option("reported")
    page.get_by_label("NVIDIA bug").fill("5123456")
    page.keyboard.press("Enter")
    expect(page.locator(".entries li").first).to_contain_text("Hurts the hot loop.")
    expect(page.get_by_label("Note")).to_have_value("")
    triaged = worst_finding(boids / "ptxwatch.db")
    assert (triaged.state, triaged.bug) == ("reported", "5123456")

    page.get_by_role("button", name="Export evidence").click()
    expect(page.locator(".job progress")).to_be_visible()
    with page.expect_download(timeout=240_000) as download:
        page.reload()
    assert download.value.suggested_filename == f"ptxwatch-{finding.id}-sm_80.zip"
    with zipfile.ZipFile(download.value.path()) as bundle:
        assert {"repro.sh", "boids.cu"} <= {name.rpartition("/")[2] for name in bundle.namelist()}
    with zipfile.ZipFile(downloaded(page, page.get_by_role("button", name="PTX only"))) as bundle:
        assert any(name.endswith(".ptx") for name in bundle.namelist())
        assert not any(name.endswith("boids.cu") for name in bundle.namelist())

    expect(page.locator(".answer")).to_contain_text("Cause: the front end")
    page.get_by_role("link", name="Workarounds").click()
    expect(page.locator("details[open] .added")).to_contain_text("#pragma unroll")
    patch = downloaded(page, page.locator("details[open]").get_by_role("link", name="Download"))
    assert patch.read_text().startswith(("--- ", "diff "))

    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy as Markdown").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert f"| registers | {good} | {bad} |" in copied
    assert "NVIDIA bug 5123456" in copied


def test_a_view_is_its_link_and_the_back_button_undoes_each_step(page, site):
    rows = page.locator("#table-findings tbody tr")
    page.visit(site, links.findings())
    serious = rows.count()
    page.get_by_label("Severity").select_option("all")
    page.settled()
    everything = rows.count()
    page.keyboard.press("/")
    page.keyboard.type("unroll-1 code")
    page.wait_for_url("**q=unroll-1+code")
    page.get_by_role("link", name="Toolkit", exact=True).click()
    page.settled()
    shown = rows.all_inner_texts()
    assert 0 < len(shown) < everything > serious
    assert all("unroll-1" in text and "code size" in text for text in shown)

    page.reload()
    page.settled()
    assert rows.all_inner_texts() == shown
    expect(page.get_by_label("Search")).to_have_value("unroll-1 code")
    with downloaded(page, page.get_by_role("link", name="Download CSV")).open() as file:
        assert [row["variant"] for row in csv.DictReader(file)] == ["unroll-1"] * len(shown)

    page.go_back()
    page.go_back()
    expect(rows).to_have_count(everything)
    expect(page.get_by_label("Search")).to_have_value("")
    page.go_back()
    expect(rows).to_have_count(serious)
    expect(page.get_by_label("Severity")).to_have_value("")


def test_a_row_and_a_point_lead_to_the_detail_and_the_theme_is_remembered(page, site):
    page.visit(site, links.findings())
    page.locator("td.story").first.click()
    box = page.locator(".js-plotly-plot .scatterlayer .point").first.bounding_box()
    assert "cloud" not in page.locator(".modebar").inner_html().lower()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".hovertext")).to_contain_text("registers")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_url("**/kernel?history=*")
    page.settled()
    page.go_back()
    expect(page.locator(".verdict")).to_be_visible()

    light = page.evaluate("getComputedStyle(document.body).color")
    page.locator("#theme").press("Enter")
    page.reload()
    assert page.evaluate("getComputedStyle(document.body).color") != light
    assert "/finding?id=" in page.url


def test_new_results_appear_and_leave_a_half_typed_note(page, serve, database, history):
    server = serve(database.path)
    page.visit(server)
    expect(page.locator(".empty pre")).to_contain_text("ptxwatch run")
    history.add({"12.0": 32, "12.1": 128})
    page.locator(".items.spread a").click()
    note = page.get_by_label("Note")
    note.press_sequentially("half a")
    history.add({"12.2": 32})
    expect(page.locator(".verdict")).to_contain_text("fixed in 12.2")
    page.keyboard.type(" thought")
    expect(note).to_have_value("half a thought")
    page.reload()
    expect(note).to_have_value("half a thought")


def test_jobs_wait_their_turn_and_a_failure_says_why(page, serve, database, history, monkeypatch):
    go_on = threading.Event()

    def stuck(*_, progress, **__):
        progress.downloading("nvcc 12.1", 5_000_000, 20_000_000)
        go_on.wait(60)
        raise WorkError("the network is down")

    monkeypatch.setattr("ptxwatch.dashboard.jobs.investigate", stuck)
    monkeypatch.setattr("ptxwatch.evidence.bundle.export.investigate", stuck)
    history.add({"12.0": 32, "12.1": 128}).with_sources()
    page.visit(serve(database.path), links.finding(history.finding().id))
    page.get_by_role("button", name="Investigate").click()
    expect(page.get_by_text("Downloading nvcc 12.1: 5 of 20 MB")).to_be_visible()
    page.get_by_role("button", name="Export evidence").click()
    expect(page.locator(".job .badge")).to_have_text(["waiting", "running"])
    go_on.set()
    expect(page.locator(".job .warning")).to_have_text(["the network is down"] * 2)
    expect(page.get_by_role("button", name="Investigate")).to_be_enabled()


def test_findings_about_a_whole_case_and_improvements_have_pages(page, serve, database, history):
    sizes = {"12.0": built(kernel(), constant_bytes=100), "12.1": built(kernel(registers=24), constant_bytes=65_000)}
    history.add(sizes | {"12.2": BuildResult("failed", "too much constant data")})
    server = serve(database.path)
    ids = {finding.kind: finding.id for finding in history.findings(everything=True)}
    for kind, text in {"build": "too much constant data", "constant memory": "65,000", "registers": "24"}.items():
        page.visit(server, links.finding(ids[kind]))
        expect(page.locator(".sides")).to_contain_text(text)
    expect(page.get_by_role("button", name="Save")).to_have_count(0)


def test_the_heat_map_compares_only_like_with_like(database, history):
    failed = BuildResult("failed", "no")
    history.add({"11.8:nvrtc": 24, "12.0": 40, "12.1": failed, "12.2": 128, "12.3": 127, "12.4": 40}, block_size=256)
    history.add({"12.0": 32, "12.1": 32}, case="a")
    with database.read() as connection:
        total, (row, steady) = heat_map(connection, "sm_80", "registers")
        occupancies = next(heat_map(connection, "sm_80", "occupancy")[1]).cells.values()
        assert heat_map(connection, "sm_80", "registers", "a:")[0] == 1
    assert (total, row.case, steady.case) == (2, "c", "a")
    assert [(cell.value, cell.step and cell.step[1:], cell.regressed) for cell in row.cells.values()] == [
        (24, None, False),
        (40, None, False),
        (None, None, False),
        (128, (40, "worse", True), True),
        (127, (128, "better", False), True),
        (40, (127, "better", True), False),
    ]
    assert [cell.value for cell in occupancies] == [1, 0.75, None, 0.25, 0.25, 0.75]


@pytest.mark.parametrize(
    ("wanted", "sort", "cases"),
    [
        (Filter(), "toolkit", "bca"),
        (Filter(release="12.1"), None, "b"),
        (Filter(arch="sm_90"), None, "c"),
        (Filter(states=["fixed"]), None, "b"),
        (Filter(kind="local memory"), None, "c"),
        (Filter(text="A:default 32 → 128"), None, "a"),
        (Filter(text="_"), None, ""),
        (Filter(severities=["minor"], case="d:default"), None, "d"),
    ],
)
def test_filters_and_sorting(database, history, wanted, sort, cases):
    history.add({"12.9": 32, "12.10": 128}, case="a").add({"12.0": 32, "12.1": 128, "12.2": 32}, case="b")
    history.add({"12.0": 32, "12.9": kernel(stack=64)}, case="c", arch="sm_90").add({"12.0": 30, "12.1": 31}, case="d")
    with database.read() as connection:
        assert "".join(found.case for found in search_findings(connection, wanted, sort)) == cases
        assert sum(count_findings(connection, wanted).values()) == len(cases)


def test_jobs_use_the_runner_that_the_server_was_given(boids):
    (finding,) = rows("findings", "--case=boids:default", cwd=boids)
    with Database(boids / "ptxwatch.db") as database, closing(Jobs(database, runner="docker")) as jobs:
        job = jobs.submit(FindingTask(task="investigate", finding=finding["id"], arch="sm_80"))
        wait_until(lambda: not job.active)
    assert (job.state, "cannot compile in containers" in job.messages[0]) == ("failed", True)
