import pytest
from made_up import built, kernel, toolkit_record, with_modules
from ptxwatch.analysis.compare.best_toolkit import best_toolkits
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.db.builds import BuildResult


def rankings(history, **names):
    with history.database.read() as connection:
        return best_toolkits(connection, select(connection, **names))


def best(history, **names):
    return [row.toolkit for ranking in rankings(history, **names) for row in ranking.rows if row.best]


def test_one_major_shortfall_outweighs_many_small_ones(history):
    for case in "abc":
        history.add({"12.0": 48, "12.9": 41}, case=case)
    assert best(history) == ["12.9"]
    history.add({"12.0": 32, "12.9": kernel(spill_stores=8)}, case="d")
    (ranking,) = rankings(history)
    assert ranking.verdict == "Best: 12.0. It builds everything, with 0 major shortfalls against 1 for 12.9."
    assert ranking.rows[1].shortfalls == [
        "major: d / k on sm_80, against 12.0: spill stores 0 -> 8 bytes: first spills"
    ]


def test_equals_share_the_first_place(history):
    assert best(history.add({"12.0": 32, "12.4": 200, "12.9": 32})) == ["12.9", "12.0"]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (None, "not measured under 12.9"),
        (BuildResult("failed", "error"), "fails under 12.9"),
        (BuildResult("unsupported", "no library"), "unsupported under 12.9 (no library)"),
        (built(), "no kernels under 12.9"),
    ],
)
def test_a_gap_never_wins(history, result, reason):
    history.add({"12.0": 200, "12.9": 32}, case="both")
    history.add({"12.0": 200} | ({"12.9": result} if result else {}), case="one")
    assert best(history) == ["12.0"]
    assert rankings(history)[0].rows[1].gaps == [f"{reason}: one (1 build)"]
    assert best(history, cases=["both"]) == ["12.9"]


def test_nobody_wins_where_nobody_builds_all_that_was_asked(history):
    history.add({"12.9": 200, "13.0": 32, "13.1": 40}).add({"12.9": 200}, arch="sm_70")
    assert best(history) == ["12.9"]
    assert best(history, toolkits=["13.0", "13.1"]) == ["13.0"]
    (ranking,) = rankings(history, toolkits=["13.0", "13.1"], archs=["70", "80"])
    assert ranking.verdict.startswith("No winner")
    assert ranking.rows[0].gaps == ["13.0 cannot build sm_70: c (1 build)"]
    assert best(history, toolkits=["13.0"]) == []


def test_a_kernel_that_one_lacks_is_left_out_and_a_renamed_one_is_not(history):
    history.add({"12.0": built(kernel(), kernel("x", 32)), "12.4": built(kernel(), kernel("x", 200)), "12.9": 32})
    (ranking,) = rankings(history)
    assert (ranking.kernels, ranking.kernels_left_out, len(best(history))) == (1, 1, 3)
    families = {"v1": "sort", "v2": "sort"}
    old, new = built(kernel("v1"), families=families), built(kernel("v2", 200), families=families)
    assert best(history.add({"12.0": old, "12.4": new, "12.9": new}, case="library")) == ["12.0"]


def test_each_compiler_has_its_own_ranking_of_the_current_revision(history):
    history.add({"12.0": 32, "12.9": 200}, revision="old")
    history.add({"11.8:nvrtc": 16, "12.0:nvrtc": 40, "12.0": 200, "12.9": 100})
    assert best(history) == ["12.9", "11.8"]
    assert rankings(history)[0].rows[0].major == 0


def test_constants_near_the_limit_are_a_shortfall(history):
    history.add({"12.0": built(kernel(), constant_bytes=8), "12.9": built(kernel(), constant_bytes=9000)})
    assert best(history) == ["12.9", "12.0"]
    assert best(history.add({"12.9": built(kernel(), constant_bytes=65000)})) == ["12.0"]


def test_each_module_has_the_limit_to_itself(history):
    history.add({"12.0": with_modules(a=62_000, b=40_000), "12.9": with_modules(a=62_000, b=61_000)})
    assert best(history) == ["12.0"]
    assert rankings(history)[0].rows[1].shortfalls == [
        "major: c on sm_80, against 12.0: constant memory 40,000 -> 61,000 bytes in b.cu: 4,536 bytes left of 65,536"
    ]


def test_fewer_registers_do_not_win_with_a_new_stack(history):
    history.add({"12.0": kernel(registers=80, stack=288), "12.9": 108})
    assert [(row.toolkit, row.major) for row in rankings(history)[0].rows] == [("12.9", 0), ("12.0", 1)]


@pytest.mark.parametrize(("lean", "heavy"), [("gcc 11", "gcc 13"), ("gcc 13", "gcc 11")])
def test_of_one_version_the_figures_decide_and_not_the_host_compilers_name(history, lean, heavy):
    history.add([(toolkit_record("12.9", host_compiler=lean), 32), (toolkit_record("12.9", host_compiler=heavy), 200)])
    assert best(history) == [f"12.9 ({lean})"]


def test_it_builds_everything_only_if_it_does(history):
    crash = BuildResult("crashed", "died", command="")
    history.add({"12.0": 32, "12.9": 32}).add({"12.0": crash, "12.9": crash}, case="crash")
    with history.database.read() as connection:
        assert best_toolkits(connection)[0].verdict.startswith("Best: 12.9. It lacks 1 build, as all of them do")
    history.add({"12.0": built(), "12.9": crash}, case="no kernels")
    with history.database.read() as connection:
        assert best_toolkits(connection)[0].verdict.startswith("Best: 12.0.")
