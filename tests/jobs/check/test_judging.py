"""What a check makes of made-up figures."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from ptxwatch.analysis.rules.pairing import without_parameters
from ptxwatch.common.errors import InputError
from ptxwatch.config.budgets import Budgets, limits_of
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.metrics import METRICS, KernelFigures
from ptxwatch.jobs.check.baseline import Baseline, baseline_text, baseline_to_replace, read_baseline, write_baseline
from ptxwatch.jobs.check.formats import FORMATS
from ptxwatch.jobs.check.report import Location, make_report
from ptxwatch.jobs.check.state import BuildKey, CheckedBuild, CheckedKernel, Launch
from ptxwatch.jobs.check.verdicts import Gate, Policy

HERE = BuildKey("app", "12.9.86:nvcc", "sm_80")
ELSEWHERE = HERE._replace(arch="sm_90")
NOTHING = {name: metric.absent for name, metric in METRICS.items()} | {"advisory_codes": ""}


def kernel(name="k(int)", module="k.cu", spills=0, block_size=256, **figures):
    local = dict.fromkeys(("stack", "cumulative_stack", "spill_stores", "spill_loads"), spills)
    whole = KernelFigures(**NOTHING | {"registers": 32} | local | figures)
    return CheckedKernel(module, name, whole, Launch(block_size), without_parameters(name))


def state(*kernels, **more):
    return {HERE: CheckedBuild(kernels=list(kernels), **more)}


def judged(before, after, against="file", block_size=256, budgets=None, **how):
    policy = Policy(CaseSettings(block_size=block_size), (Budgets(**budgets or {}),))
    judgement = Gate({"app": policy, "new": policy}, against, **how).judge(before, after)
    return make_report("the baseline", judgement, lambda item: Location(item.module, 3), True)


def failures(*arguments, **more):
    return [entry.item.text for entry in judged(*arguments, **more).of("regression")]


def test_consequence_decides_and_strict_takes_every_step():
    before = state(kernel(registers=41))
    assert judged(before, state(kernel(registers=48))).status == 0
    assert judged(before, state(kernel(registers=48)), strict=True).status == 1
    assert failures(before, state(kernel(registers=65))) == ["registers 41 -> 65: occupancy 62.5% -> 37.5%"]


def test_removing_launch_bounds_is_no_excuse():
    before, after = state(kernel(max_threads=256, block_size=None)), state(kernel(registers=200, block_size=None))
    assert failures(before, after, block_size=None) == ["registers 32 -> 200: occupancy 100% -> 12.5%"]


@pytest.mark.parametrize(("against", "status"), [("file", 1), ("commit", 1), ("toolkit", 0)])
def test_only_a_new_toolkit_retunes_a_librarys_kernel(against, status):
    before, after = (state(kernel("cub::Scan(int)", smem=smem)) for smem in (1024, 40_000))
    assert judged(before, after, against).status == status


def test_the_file_keeps_each_builds_host_compiler_and_a_change_is_noted(tmp_path):
    hosts = {"sm_75": "gcc 11.4.0", "sm_80": "gcc 11.4.0", "sm_86": "gcc 14.3.0", "sm_90": None}

    def built_with(hosts):
        return {HERE._replace(arch=a): CheckedBuild(kernels=[kernel()], host_compiler=h) for a, h in hosts.items()}

    write_baseline(tmp_path / "b.toml", Baseline(built_with(hosts)))
    before = read_baseline(tmp_path / "b.toml").state
    assert {key.arch: built.host_compiler for key, built in before.items()} == hosts
    assert not judged(before, built_with(hosts)).judgement.notes
    (note,) = judged(before, built_with(dict.fromkeys(hosts, "gcc 11.4.0"))).judgement.notes
    assert "12.9.86 sm_86: the host compiler is not the baseline's (gcc 14.3.0 -> gcc 11.4.0)" in note


def test_a_barrier_is_not_blamed_for_what_registers_cost():
    report = judged(state(kernel(registers=16)), state(kernel(registers=128, barriers=1)))
    assert [(entry.item.outcome, entry.item.text) for entry in report.entries] == [
        ("regression", "registers 16 -> 128: occupancy 100% -> 25%"),
        ("minor", "barriers 0 -> 1"),
    ]


def test_a_step_is_judged_whole():
    framed = state(kernel(registers=80, stack=288, cumulative_stack=288))
    (trade,) = judged(framed, state(kernel(registers=108))).entries
    assert trade.item.outcome == "minor"
    assert trade.item.text.startswith("registers 80 -> 108, in trade for stack 288 -> 0 bytes")
    report = judged(state(kernel(registers=168)), framed)
    assert [(entry.item.outcome, entry.item.kind) for entry in report.entries] == [("regression", "local memory")]


def test_a_recursive_kernels_own_frame_counts_and_so_does_its_growth():
    before, after = (kernel(stack=own, callee_stack=96, cumulative_stack=None) for own in (64, 512))
    assert before.figures.total_stack == 160
    assert failures(state(before), state(after), budgets={"max_stack": 160}) == [
        "stack 160 -> 608 bytes with callees (its own: 64 -> 512)",
        "stack 608 bytes (was 160 bytes), over the budget of 160 bytes",
    ]


def test_sizes_are_not_checked():
    assert not judged(state(kernel(code_size=100)), state(kernel(code_size=900)), "commit", strict=True).entries


def test_old_spills_pass_even_over_budget_and_any_more_do_not():
    old, budgets = state(kernel(spills=400)), {"max_spills": 0}
    report = judged(old, old, budgets=budgets)
    assert (report.status, len(report.of("known"))) == (0, 1)
    assert judged(old, state(kernel(spills=396)), budgets=budgets).status == 0
    assert judged(old, state(kernel(spills=404))).status == 0
    assert failures(old, state(kernel(spills=404)), budgets=budgets) == [
        "spill stores 404 bytes (was 400 bytes), over the budget of 0 bytes"
    ]


@pytest.mark.parametrize(
    ("budget", "within", "beyond"),
    [
        ({"max_registers": 33}, {"registers": 33}, {"registers": 34}),
        ({"min_occupancy": "75%"}, {"registers": 40}, {"registers": 41}),
        ({"max_stack": 104}, {"cumulative_stack": 104}, {"cumulative_stack": 108}),
        ({"max_stack": 104}, {"cumulative_stack": None}, {"cumulative_stack": None, "callee_stack": 8}),
        ({"max_spills": 104}, {"callee_spill_stores": 4}, {"callee_spill_stores": 8}),
    ],
)
def test_each_budget_at_its_edge(budget, within, beyond):
    def over(figures):
        report = judged(state(kernel(spills=100)), state(kernel(spills=100, **figures)), budgets=budget)
        return any(entry.item.kind == "budget" for entry in report.of("regression"))

    assert (over(within), over(beyond)) == (False, True)


def test_constant_memory_by_budget_and_by_the_limit():
    def sized(size, module="k.cu"):
        return state(kernel(module=module), constants={module: size})

    assert judged(sized(100), sized(2000)).status == 0
    assert judged(sized(100), sized(2000), budgets={"max_constant_memory": 1024}).status == 1
    assert judged(sized(100), sized(60_000)).status == 1
    assert judged(sized(60_000), sized(60_000, "moved.cu"), budgets={"max_constant_memory": 1024}).status == 0


def test_the_narrowest_budget_wins():
    case = Budgets(max_stack=8, kernels={"gemm": {"max_registers": 128}})
    project = Budgets(max_registers=64, max_stack=0, max_spills=0)
    assert limits_of("la::gemm<float>", case, project) == {"max_registers": 128, "max_stack": 8, "max_spills": 0}
    assert limits_of("copy", case, project)["max_registers"] == 64


def test_a_new_kernel_or_case_that_spills_is_new_also_beside_its_twin():
    old = state(kernel(spills=40))
    assert judged(old, state(kernel(spills=40), kernel("clean()"))).status == 0
    assert "new kernel" in failures(old, state(kernel(spills=40), kernel("twin(int)", spills=40)))[0]
    assert judged(old, old | {HERE._replace(case="new"): old[HERE]}).status == 1


@pytest.mark.parametrize(
    "now", [kernel("k(int, float)", spills=44), kernel(module="moved.cu", spills=44), kernel("other()", spills=40)]
)
def test_a_new_parameter_a_move_or_a_new_name_does_not_make_old_spills_new(now):
    report = judged(state(kernel(spills=40)), state(now))
    assert (report.status, len(report.of("renamed"))) == (0, 1)


def test_a_kernel_that_moves_to_another_case_is_not_new():
    old, there = state(kernel(spills=40), constants={"k.cu": 60_000}), HERE._replace(case="new")
    assert judged(old, {there: old[HERE]}).status == 0
    assert judged(old, state() | {there: old[HERE]}).status == 0
    assert judged(old, {there: old[HERE]}, whole=False).status == 1


def test_no_baseline_excuses_a_kernel_that_cannot_launch():
    assert judged(state(kernel()), state(kernel(max_threads=128))).status == 1
    larger = state(kernel(registers=72, block_size=1024))
    assert judged(state(kernel(registers=72)), larger, block_size=1024).status == 1
    assert failures(larger, larger, block_size=1024) == [
        "cannot launch 1024 threads with 72 registers: largest block 896"
    ]
    own_launch = state(kernel("cub::Scan(int)", max_threads=128))
    assert judged(own_launch, own_launch).status == 0


@pytest.mark.parametrize(
    "now", [{"name": "advance(float*)"}, {"name": "advance(float*)", "module": "new.cu"}, {"name": "advance(int)"}]
)
def test_a_new_name_hides_no_regression(now):
    before = state(kernel(), kernel("step(float*)", registers=14))
    assert failures(before, state(kernel(), kernel(**now, registers=128))) == [
        "registers 14 -> 128: occupancy 100% -> 25%"
    ]
    assert judged(before, state(kernel(), kernel(**now, registers=16))).status == 0


def test_kernels_that_were_renamed_together_each_keep_their_past():
    before = state(kernel("a<1>(int)", registers=128), kernel("a<2>(int)", registers=16), kernel("b(int)"))
    swapped = state(kernel("c<1>(int)", registers=17), kernel("c<2>(int)", registers=127), kernel("b(int)"))
    assert failures(before, swapped) == ["registers 16 -> 127: occupancy 100% -> 25%"]


def test_fewer_registers_are_better_only_with_more_occupancy():
    outcomes = [
        [entry.item.outcome for entry in judged(state(kernel(registers=old)), state(kernel(registers=14))).entries]
        for old in (24, 64)
    ]
    assert outcomes == [["leaner"], ["better"]]


def test_compiler_made_constants_by_budget_and_by_the_limit():
    few, many, full = (state(kernel(compiler_constants=size)) for size in (7680, 40_000, 65_280))
    budgets = {"max_constant_memory": 32_768}
    assert [judged(few, after).status for after in (many, full)] == [0, 1]
    assert judged(few, many, budgets=budgets).status == 1
    assert judged(state(kernel(compiler_constants=None)), full, budgets=budgets).status == 0


def test_small_steps_between_commits_add_up_against_the_file():
    first, second, third = (state(kernel(spills=size)) for size in (100, 120, 140))
    assert judged(first, second, "commit", anchor=first).status == 0
    assert "in steps" in failures(second, third, "commit", anchor=first)[0]
    assert judged(third, third, "commit", anchor=first).status == 0


GOOD = state(kernel())


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (GOOD, {}, 3),
        ({}, GOOD, 3),
        (state(), state(), 3),
        (GOOD, state(), 1),
        (GOOD, state(kernel("unrelated()", registers=8)), 3),
        (GOOD, {HERE: CheckedBuild("failed", "error")}, 1),
        (GOOD, GOOD | {ELSEWHERE: CheckedBuild("crashed", "signal 11")}, 1),
        (GOOD, GOOD | {ELSEWHERE: CheckedBuild("timeout", "600 s", provisional=True)}, 3),
        (GOOD, GOOD | {ELSEWHERE: GOOD[HERE]}, 3),
        (GOOD, GOOD | {ELSEWHERE: CheckedBuild("unsupported", "no such arch")}, 0),
        (GOOD | {ELSEWHERE: GOOD[HERE]}, GOOD | {ELSEWHERE: CheckedBuild("unsupported", "no headers")}, 3),
        ({}, {HERE: CheckedBuild("unsupported", "no such arch")}, 3),
    ],
)
def test_it_never_passes_for_want_of_figures(before, after, status):
    report = judged(before, after)
    assert report.status == status
    suites = ElementTree.fromstring(FORMATS["junit"](report))
    assert (suites.get("failures") != "0", suites.get("errors") != "0") == (status == 1, status == 3)
    assert ("::error" in FORMATS["github"](report)) == bool(status)


def test_users_text_stays_text_in_every_format():
    name, module = "k<a|b, 'x' & \"y\">(int*)", "a,b:100%\n::warning::\x1b##[x].cu"
    report = judged(state(kernel(name, module)), state(kernel(name, module, spills=8)))
    test = ElementTree.fromstring(FORMATS["junit"](report)).find(".//testcase")
    assert test.get("name").startswith(without_parameters(name))
    annotation, *rest = FORMATS["github"](report).splitlines()
    assert annotation.startswith("::error file=a%2Cb%3A100%25%0A%3A%3Awarning%3A%3A")
    assert not [line for line in rest if line.lstrip().startswith("::") or "##[" in line or "\x1b" in line]
    assert r"k\<a\|b, 'x' \& " in FORMATS["markdown"](report)
    assert json.loads(FORMATS["json"](report))[1]["module"] == module


ODD = Baseline(
    state(
        kernel('k<"\\\x7f\N{SNOWMAN}>()', "ü/a.b.cu", barriers=None, advisory_codes="C1\nC2", max_threads=128),
        kernel(spills=8, cumulative_stack=None),
        constants={"k.cu": 4},
    )
    | {ELSEWHERE: CheckedBuild()},
    {"latest": ["12.9.86:nvcc"]},
)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_file_gives_back_every_figure_and_unknown_stays_unknown(tmp_path, saved):
    (tmp_path / "b.toml").write_bytes(saved(baseline_text(ODD)).encode())
    read = read_baseline(tmp_path / "b.toml")
    assert sorted(k._replace(brief=None) for k in read.state[HERE].kernels) == sorted(
        k._replace(brief=None) for k in ODD.state[HERE].kernels
    )
    assert (read.pins, list(read.state)) == (ODD.pins, [HERE, ELSEWHERE])
    assert not write_baseline(tmp_path / "b.toml", read)


FORMAT_1 = """\
# Written by `ptxwatch check --accept`. A figure that is left out is 0; cumulative_stack, the same as stack.
format = 1

[toolkits]

[builds."app"."12.9.86:nvcc".sm_80."k.cu"]
kernels."k(int)" = { registers = 32, stack = 40, spill_stores = 40, spill_loads = 40, block_size = 256 }
"""


def test_a_metric_that_an_old_file_does_not_know_is_unknown_there(tmp_path, monkeypatch):
    path = tmp_path / "b.toml"
    path.write_text(FORMAT_1)
    assert read_baseline(path).state[HERE].kernels == [kernel(spills=40)._replace(brief=None)]
    assert baseline_text(read_baseline(path)) == FORMAT_1

    # Barriers stand in for a metric that was added after the file was written.
    monkeypatch.setitem(METRICS, "barriers", replace(METRICS["barriers"], absent=None))
    old = read_baseline(path).state
    assert old[HERE].kernels[0].figures.barriers is None
    assert not judged(old, state(kernel(spills=40, barriers=4)), strict=True).entries
    assert judged(old, state(kernel("renamed()", spills=40, barriers=4))).status == 0
    write_baseline(path, Baseline(state(kernel(spills=40))))
    assert "barriers = 0" in path.read_text()
    assert judged(read_baseline(path).state, state(kernel(spills=40, barriers=4)), strict=True).status == 1

    monkeypatch.setitem(METRICS, "barriers", replace(METRICS["barriers"], in_baseline=False))
    assert baseline_text(Baseline(state(kernel(spills=40, barriers=4)))) == FORMAT_1


def test_a_conflict_is_refused_and_accepting_keeps_its_pins(tmp_path):
    path = tmp_path / "b.toml"
    path.write_text(baseline_text(ODD).replace("constant_bytes = 4", "<<<<<<< HEAD\na = 1\n=======\n>>>>>>> topic"))
    with pytest.raises(InputError, match=r"line 8 is the marker of a merge conflict.*--accept"):
        read_baseline(path)
    assert baseline_to_replace(path) == Baseline(pins=ODD.pins)


@pytest.mark.parametrize(
    ("old", "new"),
    [("registers = 32", "registers = 'many'"), ("registers", "regs"), ("format = 1", ""), ("12.9.86:nvcc", "../x")],
)
def test_a_damaged_file_is_refused(tmp_path, old, new):
    (tmp_path / "b.toml").write_text(baseline_text(ODD).replace(old, new))
    with pytest.raises(InputError, match="not a baseline that can be read"):
        read_baseline(tmp_path / "b.toml")


def test_another_file_is_not_written_over(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    with pytest.raises(InputError, match="was not changed"):
        baseline_to_replace(tmp_path / "k.cu")
