"""The answers that pages open with: a move's verdict, why builds failed, and what changed in a kernel."""

from dataclasses import replace

from made_up import built, kernel, with_modules
from playwright.sync_api import expect
from ptxwatch.dashboard import links
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.records import LINKED, Module

TYPO = BuildResult("failed", 'k.cu(3): error: identifier "x" is undefined')


def test_compare_opens_with_the_verdict_and_names_the_compiler_that_it_used(page, serve, history):
    both = built(kernel("flock"), kernel("rest"))
    worse = built(kernel("flock", 130), kernel("rest", 140))
    history.add({"11.8:nvrtc": both, "12.0:nvrtc": worse, "12.0": both})
    history.add({"11.8:nvrtc": both, "12.0:nvrtc": worse}, variant="wide")
    page.visit(serve(history.database.path), links.compare("11.8", "12.0"))
    expect(page.get_by_role("heading", level=1)).to_have_text("NVRTC 11.8 → NVRTC 12.0")
    expect(page.locator(".verdict .line")).to_have_text("worse4 major losses.")
    expect(page.locator(".verdict")).to_contain_text("Only device code was built.")

    page.get_by_role("searchbox").fill("c:wide / flock")
    expect(page.get_by_role("link", name="Hurt 1", exact=True)).to_be_visible()
    expect(page.locator("#table-kernels tbody tr")).to_contain_text(["c:wide / flock"])
    page.locator(".verdict a").first.click()
    expect(page.locator(".subtitle")).to_contain_text("Registers finding")


def test_archs_and_revisions_are_compared_and_a_row_opens_its_own_revision(page, serve, history):
    history.add({"12.0": 32, "12.1": 130}, revision="old").add({"12.1": kernel(stack=4000)}, "sm_90", revision="old")
    history.add({"12.1": 24}, revision="new")
    server = serve(history.database.path)
    page.visit(server, links.compare("12.0", "12.1", arch="sm_80"))
    page.locator("#table-kernels").get_by_role("link", name="c / k").click()
    expect(page.get_by_text("This is revision old, not the present source.")).to_be_visible()

    page.visit(server, links.compare())
    page.get_by_role("link", name="Archs", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sm_80 → sm_90 under 12.1")
    page.get_by_role("link", name="Revisions", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("old → new under 12.1")
    page.get_by_role("link", name="Swap").click()
    expect(page.locator(".verdict .badge")).to_have_text("worse")


def test_when_every_build_failed_no_page_says_that_all_is_well(page, serve, history):
    server = serve(history.add({"12.0": TYPO, "12.1": TYPO}).database.path)
    page.visit(server, links.constants())
    expect(page.get_by_role("heading", name="No constant memory was measured")).to_be_visible()
    page.get_by_role("link", name="Overview", exact=True).click()
    expect(page.locator(".empty")).to_contain_text(
        "Nothing was compared: no build gave a kernel's figures. 2 builds failed"
    )
    page.get_by_role("link", name="See the failures.").click()
    causes = page.locator(".card", has_text="Failures by cause").get_by_role("listitem")
    expect(causes).to_contain_text(['under 12.0, 12.1, identifier "x" is undefined (1 file)in k.cu:3, on sm_80'])
    expect(causes).to_have_count(1)


def test_constants_lead_with_a_crashed_link_and_speak_of_the_chosen_arch(page, serve, history):
    def linked(status, total, size):
        result = with_modules(a=size, b=size)
        modules = (*result.figures.modules, Module(LINKED, constant_bytes=total))
        return replace(result, status=status, figures=replace(result.figures, modules=modules))

    crashed = linked("crashed", None, 40_000)
    history.add({"12.0": built(kernel(), constant_bytes=100)}, case="roomy").add({"12.9": crashed}, "sm_70", "over")
    history.add({"12.9": crashed, "13.0": linked("ok", 200, 100)}, "sm_80", "over")
    page.visit(serve(history.database.path), links.constants(arch="sm_80"))
    expect(page.locator("#table-cases tbody tr")).to_contain_text(["over", "roomy"])
    expect(page.get_by_text("It links under 13.0.")).to_be_visible()


def test_any_two_builds_of_a_kernel_are_compared(page, serve, boids):
    page.visit(serve(boids / "ptxwatch.db"), "/kernels?q=flock")
    page.get_by_role("link", name="flock").first.click()
    card = page.locator("#diff")
    card.get_by_label("From").select_option(label="nvcc 12.0 on sm_90")
    expect(card).to_contain_text("From nvcc 12.0 on sm_90 to ")
    card.get_by_role("button", name="Compare the instructions").click()
    expect(card).to_contain_text("Instructions by class", timeout=120_000)
    expect(card.locator(".listing .added").first).to_be_attached()
