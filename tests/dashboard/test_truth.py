"""What the pages say about archs, searches and empty states, and what they do with what was typed."""

import pytest
from made_up import History, built, kernel
from playwright.sync_api import expect
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.database import Database

FAILED = BuildResult("failed", "error: no")


@pytest.fixture
def staggered(history):
    """One finding, which began in 12.1 on sm_80 and in 12.2 on sm_90."""
    history.add({"12.0": kernel("flock"), "12.1": kernel("flock", 130), "12.2": kernel("flock", 130)}, case="birds")
    later = {"12.0": kernel("flock"), "12.1": kernel("flock"), "12.2": kernel("flock", 200)}
    return history.add(later, case="birds", arch="sm_90")


def test_a_chosen_arch_has_its_own_toolkit_figures_and_links(page, serve, staggered):
    server, rows = serve(staggered.database.path, public=True), page.locator("#table-findings tbody tr")
    page.visit(server, "/findings?toolkit=12.1&arch=sm_90")
    expect(rows).to_have_count(0)
    page.visit(server, "/findings?toolkit=12.2&arch=sm_90")
    expect(rows).to_contain_text(["registers 32 → 200 in 12.2"])
    rows.get_by_role("link").click()
    expect(page.locator(".verdict")).to_contain_text("registers 32 → 200 in 12.2")
    expect(page.locator(".facts")).to_contain_text("First bad12.2")
    expect(page.get_by_text("These figures were imported")).to_be_visible()


def test_one_search_finds_what_the_pages_show(page, serve, staggered):
    triage(staggered.database, staggered.finding().id, bug="5123456")
    server = serve(staggered.database.path)
    for words in ("birds / flock", "birds:default", "k.cu", "_Z5flockPf"):
        for path, rows in (
            ("/findings", "#table-findings tbody tr"),
            ("/kernels", "tbody tr"),
            ("/", ".heat tbody tr"),
        ):
            page.visit(server, f"{path}?q={words}")
            expect(page.locator(rows)).to_have_count(1)
    for words, count in (("bug 5123456", 1), ("bug 999", 0)):
        page.visit(server, f"/findings?q={words}")
        expect(page.locator("#table-findings tbody tr")).to_have_count(count)


def test_a_run_s_tiles_tabs_and_signs_agree(page, serve, history):
    history.add({"12.0": FAILED})
    page.visit(serve(history.database.path), "/runs?q=other")
    expect(page.locator("#builds")).to_contain_text("No failures among the cases that match the search.")
    page.locator(".stat", has_text="Failures").click()
    expect(page.locator("#builds .tabs")).to_contain_text("Failures 1")
    expect(page.locator(".status-grid td.failing a")).to_have_attribute("title", "sm_80 failed")


def test_a_long_log_shows_its_error(page, serve, history):
    warnings = "k.cu(1): warning: unused\n" * 700
    history.add(
        {"12.0": BuildResult("failed", "no", log=f"{warnings}k.cu(9): error: the cause\n{warnings}", command="")}
    )
    page.visit(serve(history.database.path), "/build?id=1")
    expect(page.locator(".listing pre")).to_contain_text("k.cu(9): error: the cause")


def test_a_deleted_kernel_is_marked(page, serve, history):
    history.add({"12.0": built(kernel("stays"), kernel("goes"))}).add({"12.0": kernel("stays")}, revision="r2")
    page.visit(serve(history.database.path), "/kernels")
    expect(page.locator("tbody tr", has=page.locator(".badge-gone"))).to_contain_text(["goes"])
    expect(page.locator(".badge-gone")).to_have_count(1)


def test_an_empty_database_is_named_and_a_missing_one_is_not_made_public(page, serve, database, tmp_path):
    page.visit(serve(database.path))
    expect(page.locator(".empty pre")).to_contain_text("ptxwatch run --db ")
    with pytest.raises(InputError, match="no database"):
        serve(tmp_path / "typo.db", public=True)


def test_a_bug_number_leaves_the_state_and_can_be_removed(page, serve, staggered):
    triage(staggered.database, staggered.finding().id, "accepted")
    page.visit(serve(staggered.database.path), f"/finding?id={staggered.finding().id}")
    for typed, shown, stored in (("5123456", "bug 5123456", "5123456"), ("none", "bug number removed", None)):
        page.get_by_label("NVIDIA bug").fill(typed)
        page.get_by_role("button", name="Save").dblclick(delay=150)
        expect(page.locator(".entries li").first).to_contain_text(shown)
        expect(page.locator("output.fault")).to_have_count(0)
        assert (staggered.finding().state, staggered.finding().bug) == ("accepted", stored)


def test_a_slow_server_loses_no_input(page, serve, staggered):
    server, held = serve(staggered.database.path), []
    page.visit(server, f"/finding?id={staggered.finding().id}")
    page.route("**/-/triage", lambda route: held.append(route))
    page.get_by_label("Note").fill("first")
    with page.expect_request("**/-/triage"):
        page.get_by_role("button", name="Save").click()
    page.get_by_label("Note").fill("second")
    held.pop().continue_()
    expect(page.locator(".entries li").first).to_contain_text("first")
    expect(page.get_by_label("Note")).to_have_value("second")

    page.visit(server, "/findings")
    page.route("**/_dash-update-component", lambda route: held.append(route))
    page.get_by_role("searchbox").fill("flock")
    page.locator("#param-arch").select_option("sm_90")
    page.get_by_role("link", name="Kind").click()
    assert sorted(page.url.partition("?")[2].split("&")) == ["arch=sm_90", "findings-sort=kind", "q=flock"]
    page.unroute_all(behavior="ignoreErrors")


def test_a_database_that_is_made_again_is_the_one_that_is_shown(page, serve, tmp_path):
    path = tmp_path / "again.db"
    with Database(path, create=True) as first:
        History(first).add({"12.0": kernel("old")})
    server = serve(path)
    page.visit(server, "/kernels")
    for file in tmp_path.glob("again.db*"):
        file.unlink()
    with Database(path, create=True) as second:
        History(second).add({"12.0": kernel("fresh")})
        page.visit(server, "/kernels")
        expect(page.locator("tbody tr")).to_contain_text(["fresh"])
