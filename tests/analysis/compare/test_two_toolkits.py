from dataclasses import replace

import pytest
from command_line import ptxwatch, rows
from made_up import built, kernel, toolkit_record, with_modules
from ptxwatch.analysis.compare import comparison as api
from ptxwatch.analysis.compare import rows as compare_rows
from ptxwatch.analysis.compare.search import search_kernels
from ptxwatch.analysis.compare.text import report
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.common.blocks import to_markdown
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult

FAILED = BuildResult("failed", "error: no", command="")


def ask(history, before="12.0", after="12.9", **names):
    with history.database.read() as connection:
        return compare_rows.records(connection, api.compare(connection, before, after, select(connection, **names)))


def of(records, kind):
    return [record for record in records if record["record"] == kind]


def metric(records, name):
    (row,) = [row for row in of(records, "metric") if row["metric"] == name]
    return row["helped"], row["hurt"], row["same"], row["unknown"]


@pytest.mark.parametrize(
    ("before", "after", "outcome", "severity"),
    [
        (41, 48, "hurt", "minor"),
        (64, 65, "hurt", "critical"),
        (65, 64, "helped", "critical"),
        (kernel(registers=168), kernel(registers=64, stack=4096), "hurt", "major"),
        (kernel(registers=41, smem=64), kernel(registers=42, smem=32), "mixed", "minor"),
        (kernel(code_size=100), kernel(code_size=900), "size only", None),
        (kernel(code_size=100, max_threads=1024), kernel(code_size=900), "size only", None),
        (kernel(), kernel(max_threads=256), "hurt", "critical"),
    ],
)
def test_a_kernel_is_judged_by_consequence(history, before, after, outcome, severity):
    records = ask(history.add({"12.0": before, "12.9": after}, block_size=1024))
    assert [(row["outcome"], row["severity"]) for row in of(records, "kernel")] == [(outcome, severity)]
    (summary,) = of(records, "summary")
    assert (summary["compared"], summary[outcome.replace(" ", "_")], summary["same"]) == (1, 1, 0)


def test_unknown_is_not_zero(history):
    history.add({"12.0": kernel(spill_stores=None), "12.9": kernel(spill_stores=8)}, case="unknown")
    history.add({"12.0": kernel(spill_stores=0), "12.9": kernel(spill_stores=8)}, case="real")
    records = ask(history)
    assert metric(records, "spill_stores") == (0, 1, 0, 1)
    assert [row["case"] for row in of(records, "kernel")] == ["real"]


def test_what_is_unlike_is_counted_and_explained(history):
    history.add({"12.0": 32}, case="edited").add({"12.9": 200}, case="edited", revision="r2")
    history.add({"12.0": 32, "12.9": replace(kernel(registers=200), producer="nvlink")}, case="producer")
    history.add({"12.0": 32}, case="half").add({"12.0": FAILED, "12.9": FAILED}, case="broken")
    history.add({"12.0": 32, "12.9": BuildResult("unsupported", "no library")}, case="lacking")
    history.add({"12.0": 32, "12.9": BuildResult("timeout", "slow", provisional=True)}, case="loaded")
    records = ask(history)
    assert of(records, "kernel") == of(records, "build") == []
    assert metric(records, "registers") == (0, 0, 0, 0)
    assert of(records, "summary")[0]["other_producer"] == 1
    assert {row["case"]: row["reason"] for row in of(records, "skipped")} == {
        "edited": "built from different revisions of the source",
        "half": "not measured under 12.9",
        "broken": "builds under neither",
        "lacking": "unsupported under 12.9 (no library)",
        "loaded": "stopped by a limit under 12.9, and not yet repeated",
    }


def test_a_dropped_arch_is_not_a_failure_and_a_failure_is(history):
    history.add({"12.0": 32}, arch="sm_70").add({"12.0": 32, "13.0": FAILED})
    records = ask(history, after="13.0")
    assert [row["reason"] for row in of(records, "skipped")] == ["13.0 cannot build sm_70"]
    assert [(row["arch"], row["outcome"]) for row in of(records, "build")] == [("sm_80", "newly failing")]
    assert [row["outcome"] for row in of(ask(history, "13.0", "12.0"), "build")] == ["newly building"]


def test_constants_count_only_near_the_limit(history):
    for case, size in (("roomy", 9000), ("tight", 65000)):
        history.add(
            {"12.0": built(kernel(), constant_bytes=8), "12.9": built(kernel(), constant_bytes=size)}, case=case
        )
    assert [(row["case"], row["outcome"]) for row in of(ask(history), "build")] == [("tight", "constants hurt")]


def test_each_module_has_the_limit_to_itself(history):
    history.add({"12.0": with_modules(a=62_000, b=40_000), "12.9": with_modules(a=62_000, b=61_000)})
    assert [(row["outcome"], row["change"]) for row in of(ask(history), "build")] == [
        ("constants hurt", "constant memory 40,000 -> 61,000 bytes in b.cu: 4,536 bytes left of 65,536")
    ]
    assert [row["outcome"] for row in of(ask(history, "12.9", "12.0"), "build")] == ["constants helped"]


def test_a_step_is_judged_whole(history):
    history.add({"12.0": kernel(registers=80, stack=288), "12.9": 108})
    (trade,) = of(ask(history), "kernel")
    assert (trade["outcome"], trade["severity"]) == ("mixed", "minor")
    assert trade["change"].startswith("registers 80 -> 108, in trade for stack 288 -> 0 bytes")
    (back,) = of(ask(history, "12.9", "12.0"), "kernel")
    assert (back["outcome"], back["change"]) == ("hurt", "stack 0 -> 288 bytes: first stack frame")


@pytest.mark.parametrize(("first", "second"), [("gcc 11", "gcc 13"), ("gcc 13", "gcc 11")])
def test_a_host_compilers_name_does_not_choose_between_toolkits_of_one_version(history, first, second):
    def under(version, host_compiler):
        return toolkit_record(version, host_compiler=host_compiler)

    history.add([(under("12.0", "gcc 9"), 64), (under("12.9", first), 32), (under("12.9", second), 200)])
    (summary,) = of(ask(history), "summary")
    assert (summary["after"], summary["hurt"]) == (f"12.9 ({second})", 1)
    assert f"Not compared: 12.9 ({first})" in summary["notes"][-1]
    assert of(ask(history, after=f"12.9 ({first})"), "summary")[0]["helped"] == 1

    history.add([(under("12.4", first), 64)])
    (summary,) = of(ask(history, before="12.4"), "summary")
    assert (summary["after"], summary["helped"]) == (f"12.9 ({first})", 1)


def test_a_renamed_library_kernel_is_paired_and_another_is_lost_and_added(history):
    families = {"sort_v1": "sort", "sort_v2": "sort"}
    old = built(kernel("sort_v1"), kernel("gone"), families=families)
    new = built(kernel("sort_v2", 128), kernel("fresh"), families=families)
    records = ask(history.add({"12.0": old, "12.9": new}))
    assert [(row["outcome"], row["paired"], row["registers_after"]) for row in of(records, "kernel")] == [
        ("hurt", True, 128),
        ("added", False, 32),
        ("lost", False, None),
    ]
    assert metric(records, "registers") == (0, 1, 0, 0)


def test_compilers_are_never_compared_with_each_other(history):
    history.add({"11.8:nvrtc": 40, "12.9": 41})
    assert [record["record"] for record in ask(history, "11.8", "12.9")] == ["notice"]
    history.add({"12.0:nvrtc": 40, "12.0": 200})
    bridge = ask(history, "11.8", "12.0")
    assert [(row["after"], row["same"]) for row in of(bridge, "summary")] == [("12.0:nvrtc", 1)]
    assert of(bridge, "notice") == []
    steps = ask(history, "11.8", "12.9")
    assert "share no compiler" in steps[0]["text"]
    assert [(row["before"], row["after"], row["hurt"], row["helped"]) for row in of(steps, "summary")] == [
        ("11.8", "12.0:nvrtc", 0, 0),
        ("12.0", "12.9", 0, 1),
    ]
    with pytest.raises(InputError, match="same toolkit"):
        ask(history, "12.9", "latest")


def test_other_differences_are_noted(history):
    old, new = toolkit_record("12.0", host_compiler="gcc 11"), toolkit_record("12.9", host_compiler="gcc 13")
    history.add([(old, 32), (new, 32)]).add([(new, 99)], revision="r2")
    host, revision = of(ask(history), "summary")[0]["notes"]
    assert "gcc 11 -> gcc 13" in host
    assert "earlier revision" in revision


def test_a_kept_answer_follows_the_database(history):
    history.add({"12.0": 64, "12.9": 65}, block_size=1024)
    assert of(ask(history), "kernel")[0]["severity"] == "critical"
    history.add({}, block_size=32)
    assert of(ask(history), "kernel")[0]["severity"] == "minor"
    history.add({"12.9": 64}, block_size=32)
    assert of(ask(history), "kernel") == []


def test_pages_are_in_order_and_can_be_searched(history):
    def side(step):
        hurt = (kernel(f"r{n}", 32 + step * 32 * n) for n in (1, 2, 4))
        return built(*hurt, *(kernel(f"s|{n}", code_size=100 + step * n) for n in (1, 2, 4)))

    for arch in ("sm_80", "sm_90"):
        history.add({"12.0": side(0), "12.9": side(1)}, arch=arch)
    with history.database.read() as connection:
        answer = api.compare(connection, "12.0", "12.9", select(connection, archs=["80"]))

        def page(*arguments, search=""):
            wanted = search_kernels(connection, answer.direct, search)
            total, found = compare_rows.kernel_page(connection, answer.direct, *arguments, wanted=wanted)
            return total, [row.kernel for row in found]

        assert page("hurt", 0, 2) == (3, ["r4", "r2"])
        assert page("size only", 1, 5) == (3, ["s|2", "s|1"])
        assert page("hurt", search="R1") == (1, ["r1"])
        assert page("size only", search="|4") == (1, ["s|4"])
        assert page("size only", search="%'") == (0, [])
        text = to_markdown(report(connection, api.compare(connection, "12.0", "12.9"), top=1))
    assert "Hurt (1 of 3)" in text
    assert "c / r4, on sm_80 (also sm_90)" in text


def test_the_command_on_a_real_run(boids):
    records = rows("compare", "11.2", "11.3", "--case=boids:default", "--arch=sm_70", cwd=boids)
    worst = of(records, "kernel")[0]
    assert worst["outcome"] == "hurt"
    assert worst["registers_before"] <= 64 < 128 < worst["registers_after"]
    ranking = ptxwatch("compare", "--best", "11.2", "11.3", "--case=boids:default", "--arch=80", cwd=boids)
    assert "Best: NVRTC 11.2." in ranking.stdout
    assert "name two toolkits" in ptxwatch("compare", "11.2", cwd=boids, status=2).stderr


@pytest.mark.parametrize(("name", "severity"), [("cub::DeviceScanKernel<int>", "minor"), ("scan", "major")])
def test_a_retuned_library_kernel_weighs_the_same_as_in_findings(history, name, severity):
    families = {name: name} if name.startswith("cub::") else None
    old, new = (built(kernel(name, 32, smem=smem), families=families) for smem in (1024, 40_000))
    history.add({"12.0": old, "12.9": new}, block_size=256)
    assert [finding.severity for finding in history.findings(everything=True)] == [severity]
    assert [row["severity"] for row in of(ask(history), "kernel")] == [severity]
