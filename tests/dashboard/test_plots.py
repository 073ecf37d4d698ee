import json
import random
from dataclasses import replace

import plotly.graph_objects as go
import pytest
from made_up import built, kernel, toolkit_record
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.spread import MOST_POINTS, spread
from ptxwatch.analysis.kernels.constants.budget import Budget, Share, Symbol
from ptxwatch.analysis.kernels.history import kernel_history, revision_history
from ptxwatch.analysis.kernels.history_queries import kernel_index
from ptxwatch.analysis.rules.occupancy import Demand
from ptxwatch.dashboard.plots.constants import constants_figure
from ptxwatch.dashboard.plots.history import history_figure, revisions_figure
from ptxwatch.dashboard.plots.occupancy import occupancy_figure
from ptxwatch.dashboard.plots.scatter import scatter_figure
from ptxwatch.db.builds import BuildResult

MARKUP = "<a href='x'>%{y}</a>&amp;" + "x" * 10_000


def stored(history, **options):
    with history.database.read() as connection:
        return kernel_history(connection, kernel_index(connection)[0]["history"], **options)


def lines(figure):
    """Each line's name, and its values by tick."""
    ticks = figure["layout"]["xaxis"]["ticktext"]
    drawn = [trace for trace in figure["data"] if trace.get("mode") == "lines+markers"]
    return [(t["name"], [(ticks[round(x)], y) for x, y in zip(t["x"], t["y"], strict=True)]) for t in drawn]


def trace(figure, name):
    return next(each for each in figure["data"] if each.get("name") == name)


def test_toolkits_stand_in_version_order_with_a_line_for_each_arch(history):
    history.add({"12.10": 42, "12.1": 40, "12.9": 41}).add({"12.1": 30, "12.9": 31, "12.10": 32}, arch="sm_90")
    figure = history_figure(stored(history))
    assert lines(figure) == [
        ("sm_80", [("12.1", 40), ("12.9", 41), ("12.10", 42)]),
        ("sm_90", [("12.1", 30), ("12.9", 31), ("12.10", 32)]),
    ]


def test_nvrtc_and_imported_points_are_marked_and_joined_only_to_their_like(history):
    history.add({"11.8:nvrtc": 30, "12.0:nvrtc": 31, "12.0": 40, "12.4": 50, "12.9:nvrtc": 32, "12.9": 41})
    with history.database.write() as connection:
        connection.exec_driver_sql(
            "UPDATE builds SET origin = 'imported' WHERE toolkit_id IN (SELECT id FROM toolkits WHERE release = '12.4')"
        )
    figure = history_figure(stored(history))
    assert [[y for _, y in points] for _, points in lines(figure)] == [[40, 41], [50], [30, 31, 32]]
    assert [each["marker"]["symbol"] for each in figure["data"][:3]] == ["circle", "circle-open-dot", "circle-open"]
    assert trace(figure, "NVRTC")["marker"]["symbol"] == "circle-open"
    assert trace(figure, "imported")["marker"]["symbol"] == "circle-open-dot"


def test_no_line_joins_two_toolkits_of_one_version(history):
    one, other = (toolkit_record("12.4", host_compiler=host) for host in ("gcc 11", "gcc 13"))
    history.add([(toolkit_record("12.0"), 32), (one, 32), (other, 128)])
    ((_, points),) = lines(history_figure(stored(history)))
    assert [y is None for _, y in points] == [False, False, True, False]


def test_a_gap_breaks_the_line_and_gives_its_reason(history):
    failed, lacking = BuildResult("failed", "ptxas fatal"), BuildResult("unsupported", "needs cccl")
    history.add({"12.0": 40, "12.1": failed, "12.2": lacking, "12.3": built(kernel("other")), "12.4": 41})
    figure = history_figure(stored(history))
    assert [y for _, y in lines(figure)[0][1]] == [40, None, None, None, 41]
    assert "failed: ptxas fatal" in trace(figure, "failed")["hovertext"][0]
    unsupported, absent = trace(figure, "no figure")["hovertext"]
    assert "unsupported: needs cccl" in unsupported
    assert "absent" in absent


def test_an_unknown_figure_is_a_gap_and_never_zero(history):
    history.add({"12.0": kernel(code_size=128), "12.1": kernel()})
    figure = history_figure(stored(history), "code_size")
    assert lines(figure) == [("sm_80", [("12.0", 128), ("12.1", None)])]
    assert "unknown" in trace(figure, "no figure")["hovertext"][0]


def test_findings_are_marked_on_their_own_metric_between_bands_of_occupancy(history):
    history.add({"12.0": 32, "12.1": 130, "12.2": 32}, block_size=256)
    figure = history_figure(stored(history))
    assert [(note["text"], note["x"], note["y"]) for note in figure["layout"]["annotations"]] == [
        ("first bad", 1, 130),
        ("fixed", 2, 32),
    ]
    # On sm_80, two blocks of 256 threads fit with 81 to 128 registers.
    steps = figure["layout"]["yaxis3"]
    assert dict(zip(steps["tickvals"], steps["ticktext"], strict=True))[104.5] == "25%"
    assert history_figure(stored(history), "stack")["layout"]["annotations"] == []
    go.Figure(figure)


def test_variants_are_overlaid_on_one_arch(history):
    history.add({"12.0": 40}).add({"12.0": 50}, arch="sm_90").add({"12.0": 20, "12.1": 21}, variant="lean")
    figure = history_figure(stored(history, overlay=True), arch="sm_80")
    assert lines(figure) == [("default", [("12.0", 40)]), ("lean", [("12.0", 20), ("12.1", 21)])]


def test_revisions_are_a_plot_of_their_own_under_one_toolkit(history):
    history.add({"12.0": 40, "12.1": 41}, revision="aaa").add({"12.0": 50}, revision="bbb")
    history.add({"12.0": 60, "12.1": 61}, revision="ccc")
    found = stored(history)
    assert lines(history_figure(found)) == [("sm_80", [("12.0", 60), ("12.1", 61)])]
    with history.database.read() as connection:
        ((_, points),) = lines(revisions_figure(revision_history(connection, found, found.toolkits[1])))
    assert [y for _, y in points] == [41, None, 61]
    assert "aaa" in points[0][0]


def test_users_text_stays_short_text(history):
    own = toolkit_record("12.0", host_compiler=MARKUP)
    history.add([(own, 40), (replace(own, host_compiler="gcc"), BuildResult("failed", MARKUP))])
    history.add([(own, kernel(registers=20))], variant=MARKUP)
    share = Share(MARKUP, 64, 0, (Symbol(MARKUP, 64, False),))
    budget = Budget(MARKUP, "12.0.1", "nvcc", ("sm_80",), "failed", MARKUP, False, (share,), 0, 64, None, 1)
    figures = [history_figure(stored(history, overlay=True)), occupancy_figure("sm_80", {MARKUP: Demand(32)}, 256)]
    for figure in [*figures, constants_figure([budget], "module"), constants_figure([budget], "symbol")]:
        text = json.dumps(figure)
        assert "&lt;a href" in text
        assert "<a" not in text
        assert "%{" not in text
        assert len(text) < 20_000


def test_the_occupancy_curve_ends_where_the_kernel_cannot_launch():
    (curve,) = occupancy_figure("sm_80", {"12.0": Demand(156)}, 100)["data"]
    by_size = dict(zip(curve["x"], curve["y"], strict=True))
    assert (by_size[100], by_size[256], by_size[384], by_size[416]) == (0.1875, 0.125, 0.1875, 0)


@pytest.mark.parametrize(("separate", "heights"), [(True, [40_000, 30_000]), (False, [40_000])])
def test_only_modules_that_share_the_limit_are_stacked(separate, heights):
    shares = Share("a.cu", 30_000, 30_000, ()), Share("b.cu", 40_000, 40_000, ())
    budget = Budget("12.0", "12.0.1", "nvcc", ("sm_80",), "ok", None, separate, shares, 0, 70_000, None, None)
    assert [bar["y"][0] for bar in constants_figure([budget], "module")["data"]] == heights


def test_a_large_scatter_is_merged_and_keeps_every_kernel_on_its_side(history):
    rng = random.Random(0)
    sizes = [
        (size := rng.randrange(200, 90_000), size + rng.choice([-1, 0, 1]) * rng.randrange(99)) for _ in range(1500)
    ]
    old, new = (built(*(kernel(f"k{n}", code_size=pair[side]) for n, pair in enumerate(sizes))) for side in (0, 1))
    history.add({"12.0": old, "12.1": new})
    with history.database.read() as connection:
        points = spread(connection, compare(connection, "12.0", "12.1").comparisons[0], "code_size")
    assert 100 < len(points) <= MOST_POINTS
    assert all(sizes[int(point.example["kernel"][1:])] == point[:2] for point in points)
    rose, fell = sum(b > a for a, b in sizes), sum(b < a for a, b in sizes)
    names = [each["name"] for each in scatter_figure(points, "code_size", "12.0", "12.1", str)["data"]]
    assert names == [f"same: {1500 - rose - fell} kernels", f"fell: {fell} kernels", f"rose: {rose} kernels"]
