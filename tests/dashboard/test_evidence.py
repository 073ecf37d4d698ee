"""Source lines, investigations and patches say what is so, and a click shows what it changed."""

import subprocess

from command_line import ptxwatch, rows
from made_up import built, kernel
from playwright.sync_api import expect
from ptxwatch.collector.cases import corpus_folders
from ptxwatch.common.errors import WorkError
from ptxwatch.dashboard import links
from ptxwatch.db.database import Database
from ptxwatch.db.schema import evidence

FRAMES = """\
__global__ void pick(const double* in, double* out, int i) {
    double table[8];
    for (int n = 0; n < 8; ++n) table[n] = in[n];
    double chosen = table[i & 7];
    out[0] = sin(chosen);
    out[1] = sinf(in[9]);
}
"""


def test_with_no_disassembler_only_the_variable_index_is_blamed(page, serve, tmp_path, monkeypatch):
    def offline(*_):
        raise WorkError("no network")

    monkeypatch.setattr("ptxwatch.evidence.lines.stored.obtain_disassembler", offline)
    (tmp_path / "k.cu").write_text(FRAMES)
    ptxwatch("run", "k.cu", "--toolkit=12.9", "--arch=sm_80", cwd=tmp_path)
    page.visit(serve(tmp_path / "ptxwatch.db"), "/kernels")
    page.get_by_role("link", name="pick").click()
    page.get_by_role("button", name="Find the lines").click()
    lines = page.locator("table.source tr")
    expect(lines.filter(has_text="variable index")).to_contain_text(["table[i & 7]"])
    expect(lines.filter(has_text="variable index")).to_have_count(1)
    expect(lines.filter(has_text="table[n] = in[n]")).not_to_have_class("marked")


def test_a_patch_applies_to_a_latin_1_source_and_a_cut_investigation_says_so(page, serve, tmp_path):
    source = tmp_path / "boids.cu"
    text = (corpus_folders()["boids"] / "boids.cu").read_text()
    source.write_bytes(text.replace("{\n", "{ // caf\N{LATIN SMALL LETTER E WITH ACUTE}\n").encode("latin-1"))
    ptxwatch("run", source.name, "--toolkit=11.2", "--toolkit=11.3", "--arch=sm_80", "--block-size=256", cwd=tmp_path)
    (finding,) = rows("findings", cwd=tmp_path)
    page.visit(serve(tmp_path / "ptxwatch.db"), links.finding(finding["id"], step="workarounds") + "#investigation")
    expect(page.locator("#investigation")).to_be_in_viewport()
    page.get_by_role("button", name="Investigate").click()
    patch = page.locator("details[open] .listing")
    expect(patch).to_contain_text("patch -p", timeout=240_000)
    with page.expect_download() as download:
        patch.get_by_role("link", name="Download").click()
    subprocess.run(["git", "apply", download.value.path()], cwd=tmp_path, check=True)
    assert b"#pragma unroll 1" in source.read_bytes()

    with Database(tmp_path / "ptxwatch.db") as database, database.write() as connection:
        connection.execute(evidence.delete().where(evidence.c.step == "workarounds"))
    expect(page.get_by_text("This investigation did not finish. Still to do: workarounds.")).to_be_visible()


def test_a_click_brings_what_it_changed_into_view(page, serve, history):
    history.add({"12.0": built(*(kernel(f"k{number}") for number in range(120)))})
    server = serve(history.database.path)
    page.visit(server, "/kernels")
    page.get_by_role("link", name="Next").click()
    page.settled()
    expect(page.locator("tbody tr").first).to_be_in_viewport()
    page.locator("tbody tr").first.click()
    page.locator(".js-plotly-plot .scatterlayer .point").first.click(force=True)
    expect(page.locator("#build")).to_be_in_viewport()


def test_another_variant_keeps_the_metric(page, serve, history):
    history.add({"12.0": 32, "12.1": 128}).add({"12.0": 32, "12.1": kernel(stack=64)}, variant="framed")
    page.visit(serve(history.database.path), links.kernel(history.findings()[0].history, "default"))
    page.locator("#param-variant").select_option("framed")
    page.settled()
    expect(page.get_by_label("Metric")).to_have_value("registers")
