"""Measured times on the pages. The static site has the same pages, and needs no browser."""

from made_up import kernel
from ptxwatch.cli.main import app
from ptxwatch.dashboard.plots.times import times_figure
from ptxwatch.dashboard.site.publish import Options, publish_site
from ptxwatch.db.evidence import store_step
from ptxwatch.evidence.rebuild.observation import Observation
from ptxwatch.evidence.rebuild.regression import evidence_key
from ptxwatch.evidence.reduce import Reduction
from ptxwatch.evidence.replay.series import time_series
from typer.testing import CliRunner

SERIES = {"12.6": 32, "12.9": 130, "13.5": 130}


def test_the_plot_has_a_line_for_each_launch_and_card_and_marks_what_has_no_time(history):
    history.add(SERIES).replay({"12.6": 9, "12.9": 9}).replay({"12.6": 1, "12.9": 1.5, "13.5": "faults"})
    found = history.replay({"12.9": 4, "13.5": 4}, card="NVIDIA A100").findings()[0]
    with history.database.read() as connection:
        figure = times_figure(time_series(connection, "c", found.revision_id, found.history))
    assert [(trace["name"], trace["x"], trace["y"]) for trace in figure["data"]] == [
        ("A100: grid 8, block 256", [1, 2], [4, 4]),
        ("H200: grid 8, block 256", [0, 1], [1, 1.5]),
        ("no time", [2], [0]),
    ]


def test_the_site_has_the_plot_and_the_measured_cost_in_every_list(history, tmp_path):
    slow, registers = history.add(SERIES).replay({"12.6": 1, "12.9": 1.46}).findings()
    with history.database.read() as connection:
        publish_site(connection, tmp_path / "site", Options())
    pages = {path.stem: path.read_text() for path in (tmp_path / "site").rglob("*.html")}
    (of_kernel,) = (path.stem for path in (tmp_path / "site/kernels").iterdir())
    assert {name for name, text in pages.items() if "Measured run time" in text} == {slow.id, registers.id, of_kernel}
    told = {name for name, text in pages.items() if "measured: 1.46x slower on H200" in text}
    assert told >= {"index", "findings", registers.id, of_kernel}
    assert slow.id not in told


def test_a_reduction_is_shown_after_a_rebuild_has_removed_its_finding(page, serve, history):
    found = history.add({"12.6": 32, "12.9": 130}).finding()
    sizes = {"lines_before": 90, "lines_after": 1, "code_lines_before": 80, "code_lines_after": 1}
    sides = dict.fromkeys(("good", "bad"), Observation(status="ok"))
    small = Reduction(files={"k.cu": b"// what is left"}, change="registers", out_of_time=False, **sizes, **sides)
    with history.database.write() as connection:
        store_step(connection, evidence_key(found), "reduction", small.model_dump(mode="json"))

    def shown():
        return CliRunner().invoke(app, ["show", "k", "--no-lines", "--db", str(history.database.path)]).stdout

    assert "former finding" not in shown()
    assert history.add({"12.9": kernel()}).findings(everything=True) == []
    assert f"Reduced source of the former finding {found.id}" in shown()
    page.visit(serve(history.database.path), f"/kernel?history={found.history}")
    page.get_by_text("Timings and reductions of findings").click()
    assert page.get_by_text("// what is left").is_visible()
