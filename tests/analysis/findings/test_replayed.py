"""Findings about run time and output, and measured times beside the others. The times are made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import History, built, kernel
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.upgrade import upgrade_verdict
from ptxwatch.analysis.compare.upgrade_text import coverage_sentence, headline
from ptxwatch.analysis.findings.replayed import replayed_points
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.analysis.findings.wording import remarks
from ptxwatch.db.builds import StoredBuild
from ptxwatch.db.changes import load_changes
from ptxwatch.db.database import Database
from ptxwatch.db.kernel_times import KernelTimes
from ptxwatch.db.timings import TimeStep
from ptxwatch.db.toolkits import StoredToolkit
from ptxwatch.jobs.merge import merge
from sqlalchemy import true

SAME = {"12.6": 32, "12.9": 32, "13.5": 32}


def news(history):
    with history.database.read() as connection:
        return [(each.kind, each.change) for each in load_changes(connection, true())]


def verdict(history, before, after):
    with history.database.read() as connection:
        return upgrade_verdict(connection, compare(connection, before, after))


def test_a_confirmed_slowdown_is_a_finding_with_news_and_triage(history):
    found = history.add(SAME).replay({"12.6": 0.5, "12.9": 0.73, "13.5": 0.73}).finding()
    assert (found.kind, found.severity, found.last_good, found.first_bad) == ("run time", "major", "12.6", "12.9")
    assert (found.summary, found.newest) == ("1.46x slower on H200 in 12.9: 0.5000 -> 0.7300 ms a launch", "13.5")
    triage(history.database, found.id, "accepted")
    history.replay({"12.6": 0.7, "12.9": 1.1, "13.5": 1.1})
    history.replay({"12.6": 1, "12.9": 1.5, "13.5": 1.52})
    assert history.finding().summary == "1.52x slower on H200 since 12.9: 1.000 -> 1.520 ms a launch"
    assert (history.finding().state, news(history)) == ("accepted", [("run time", "new")])


@pytest.mark.parametrize(
    ("after", "launch"), [(1.04, {}), ((1.5, 1.0), {}), (1.5, {"shared": True})], ids=["small", "once", "busy card"]
)
def test_less_is_no_finding(history, after, launch):
    assert history.add(SAME).replay({"12.6": 1, "12.9": after}, **launch).findings(everything=True) == []


@pytest.mark.parametrize(
    ("newest", "standing"),
    [(1.0, ("fixed", "13.5")), ((1.06, 1.0), ("open", None)), (1.049, ("open", None)), ("faults", ("open", None))],
)
def test_only_a_confirmed_gain_ends_it(history, newest, standing):
    found = history.add(SAME).replay({"12.6": 1, "12.9": 1.055, "13.5": newest}).finding()
    assert (found.status, found.fixed_in) == standing


def test_replays_add_up_and_only_the_same_launch_on_the_same_card_answers_one(history):
    history.add(SAME).replay({"12.6": 1, "12.9": 1.5})
    assert history.replay({"12.9": 3, "13.5": 3}).finding().newest == "13.5"
    assert verdict(history, "12.6", "13.5").outcome == "worse"
    alike = {"12.6": 1, "12.9": 1}
    history.replay(alike, grid=(1, 1, 1)).replay(alike, card="NVIDIA A100").replay({"12.6": 1, "12.9": (1.5, 1)})
    assert history.finding().status == "open"
    assert history.replay(alike).findings() == []
    assert news(history) == [("run time", "new"), ("run time", "gone")]


def test_an_edit_ends_it_only_once_that_was_replayed_too(history):
    history.add(SAME).replay({"12.6": 1, "12.9": 1.5}).add(SAME, revision="r2")
    assert (history.finding().status, history.finding().current) == ("open", False)
    assert history.replay({"12.6": 1, "12.9": 1}, revision="r2").findings() == []


def test_a_result_that_comes_back_after_an_edit_is_a_finding(history):
    history.add(SAME).add(SAME, revision="r2").add(SAME, revision="r3")
    assert history.replay({"12.6": 1, "12.9": 1.5}).finding().kind == "run time"


def test_times_of_a_build_that_has_other_figures_now_do_not_count(history):
    history.add(SAME).replay({"12.6": 1, "12.9": 1.5})
    assert history.add({"12.9": 31}).findings() == []


@pytest.mark.parametrize("times", [{"12.6": 1, "12.9": "other outputs"}, {"12.6": "other outputs", "12.9": 1}])
def test_other_outputs_are_a_finding_whichever_toolkit_built_the_program(history, times):
    found = history.add(SAME).replay(times).finding()
    assert (found.kind, found.summary) == ("output", "other outputs on H200 in 12.9: they differ by more than rounding")
    assert headline(verdict(history, "12.6", "12.9")) == "worse: 12.6 -> 12.9: 1 kernel with other outputs."


def test_a_measured_cost_stands_beside_other_findings_and_orders_them(history):
    def build(registers):
        return built(*(kernel(name, registers + 60 * (name == "free" and registers > 32)) for name in names))

    names = ("free", "unknown", "costly")
    history.add({"12.4": build(32), "12.6": build(32), "12.9": build(100)}, block_size=256)
    assert history.findings()[0].kernel == "free"
    history.replay({"12.4": 1, "12.9": 1}, "free").replay({"12.4": 1, "12.9": 1.46}, "costly")
    assert [(each.kernel, remarks(each)) for each in history.findings() if each.kind == "registers"] == [
        ("costly", ["measured: 1.46x slower on H200"]),
        ("unknown", []),
        ("free", ["no cost measured on H200"]),
    ]
    changes = {loss.subject: loss.change for loss in verdict(history, "12.4", "12.9").losses.worst}
    assert changes["c / free"].endswith("; no cost measured on H200")


def test_toolkits_that_do_not_span_a_finding_say_nothing_of_its_cost(history):
    history.add({"12.6": 32, "12.9": 100, "13.5": 100}, block_size=256)
    assert history.replay({"12.9": 1, "13.5": 1}).finding().measured is None


def test_the_launch_that_was_seen_is_used_where_none_is_declared(history):
    series = {"12.6": 40, "12.9": 42}
    assert history.add(series).findings() == []
    found = history.replay({"12.6": 1, "12.9": 1}, block=512).finding()
    assert (found.block_size, found.severity) == (512, "major")
    assert history.replay({"12.6": 1, "12.9": 1}, block=512, dynamic_smem=100_000).findings() == []
    assert history.add(series, block_size=512, dynamic_smem=0).finding().notes == []


def test_new_launch_bounds_below_a_size_that_was_only_seen_are_no_alarm(history):
    history.add(SAME).replay({"12.6": 1, "12.9": 1}, block=256)
    assert history.add(dict.fromkeys(SAME, kernel(max_threads=128)), revision="r2").findings() == []


def test_a_seen_block_size_does_not_hide_declared_shared_memory_that_cannot_fit(history):
    history.add(SAME, dynamic_smem=200_000).add(SAME, arch="sm_90", dynamic_smem=200_000)
    found = history.replay({"12.6": 1, "12.9": 1}, arch="sm_90").finding()
    assert (found.kind, found.archs) == ("launch", ["sm_80"])


def test_a_replay_that_is_merged_in_makes_its_finding(history):
    history.add(SAME)
    with Database(history.database.path.with_name("node.db"), create=True) as node:
        History(node).add(SAME).replay({"12.6": 1, "12.9": 1.5})
    merge(history.database.path, [node.path])
    assert (history.finding().kind, news(history)) == ("run time", [("run time", "new")])


def test_the_verdict_on_a_move_goes_by_time_in_either_direction(history):
    found = history.add(SAME).replay({"12.6": 1, "12.9": 1.46, "13.5": "faults"}).finding()
    forward, back, broken = (verdict(history, *move) for move in (("12.6", "12.9"), ("12.9", "12.6"), ("12.6", "13.5")))
    assert (headline(forward), forward.timed.slowdowns[0].finding) == (
        "worse: 12.6 -> 12.9: 1 kernel slower.",
        found.id,
    )
    assert (back.outcome, coverage_sentence(back).endswith("Timed: 1 kernel, on H200.")) == ("clear", True)
    assert (broken.outcome, broken.gaps) == (
        "incomplete",
        ["c / k did not run under 13.5 in a replay: an illegal address"],
    )


@given(st.lists(st.sampled_from([0.7, 0.97, 1, 1.03, 1.06, 1.5, None]), min_size=10, max_size=10))
def test_every_slowdown_in_a_lane_rests_on_a_confirmed_one(ratios):
    """Whatever one replay finds between five cubins, and however those steps contradict each other."""
    builds = {str(n): StoredBuild(n, StoredToolkit(n, "", "", "nvcc", order=n), "sm_90") for n in range(5)}
    pairs = [(a, b) for a in builds for b in builds if a < b]
    steps = {}
    for pair, ratio in zip(pairs, ratios, strict=True):
        found = (
            "unconfirmed" if ratio is None else "no difference" if ratio == 1 else "slower" if ratio > 1 else "faster"
        )
        steps[pair] = TimeStep(*pair, *pair, found, 1, ratio or 1)
    points = [p for p in replayed_points([KernelTimes("k", "card", None, steps)], builds) if p.figures.milliseconds]
    for after in points:
        earlier = [p for p in points if p.producer == after.producer and p.build.id < after.build.id]
        if any(after.figures.milliseconds >= 1.05 * before.figures.milliseconds for before in earlier):
            assert any(steps[str(before.build.id), str(after.build.id)].ratio >= 1.05 for before in earlier)
