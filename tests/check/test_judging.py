"""What a check makes of made-up figures."""

import json
from xml.etree import ElementTree

import pytest
from ptxwatch.common.errors import InputError
from ptxwatch.config.budgets import Budgets, limits_of
from ptxwatch.config.settings import CaseSettings
from ptxwatch.jobs.check.baseline import Baseline, baseline_text, baseline_to_replace, read_baseline, write_baseline
from ptxwatch.jobs.check.formats import FORMATS
from ptxwatch.jobs.check.report import Location, make_report
from ptxwatch.jobs.check.state import FIGURES, Built, Kernel, Place, without_parameters
from ptxwatch.jobs.check.verdicts import Judge, Policy

HERE = Place("app", "12.9.86:nvcc", "sm_80")
ELSEWHERE = HERE._replace(arch="sm_90")
NOTHING = dict.fromkeys(FIGURES, 0) | {"max_threads": None, "required_threads": None, "advisory_codes": ""}


def kernel(name="k(int)", module="k.cu", spills=0, **figures):
    local = dict.fromkeys(("stack", "cumulative_stack", "spill_stores", "spill_loads"), spills)
    return Kernel(
        module, name, NOTHING | {"registers": 32, "block_size": 256} | local | figures, without_parameters(name)
    )


def state(*kernels, **more):
    return {HERE: Built(kernels=list(kernels), **more)}


def judged(before, after, against="file", block_size=256, budgets=None, **how):
    policy = Policy(CaseSettings(block_size=block_size), (Budgets(**budgets or {}),))
    judgement = Judge({"app": policy, "new": policy}, against, **how).judge(before, after)
    return make_report("the baseline", judgement, lambda item: Location(item.module, 3), True)


def failures(*arguments, **more):
    return [entry.item.text for entry in judged(*arguments, **more).of("regression")]


def test_consequence_decides_and_strict_takes_every_step():
    before = state(kernel(registers=41))
    assert judged(before, state(kernel(registers=48))).status == 0
    assert judged(before, state(kernel(registers=48)), strict=True).status == 1
    assert failures(before, state(kernel(registers=65))) == ["registers 41 -> 65: occupancy 62.5% -> 37.5%, "
        "cannot launch 1024 threads (largest block 896)"]  # fmt: skip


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


def test_a_launch_lost_to_bounds_or_to_a_larger_block_is_new_once():
    assert judged(state(kernel()), state(kernel(max_threads=128))).status == 1
    larger = state(kernel(registers=72, block_size=1024))
    assert judged(state(kernel(registers=72)), larger, block_size=1024).status == 1
    assert judged(larger, larger, block_size=1024).status == 0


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
        (GOOD, {HERE: Built("failed", "error")}, 1),
        (GOOD, GOOD | {ELSEWHERE: Built("crashed", "signal 11")}, 1),
        (GOOD, GOOD | {ELSEWHERE: Built("timeout", "600 s", provisional=True)}, 3),
        (GOOD, GOOD | {ELSEWHERE: GOOD[HERE]}, 3),
        (GOOD, GOOD | {ELSEWHERE: Built("unsupported", "no such arch")}, 0),
        (GOOD | {ELSEWHERE: GOOD[HERE]}, GOOD | {ELSEWHERE: Built("unsupported", "no headers")}, 3),
        ({}, {HERE: Built("unsupported", "no such arch")}, 3),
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
    | {ELSEWHERE: Built()},
    {"latest": ["12.9.86:nvcc"]},
)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_file_gives_back_every_figure_and_unknown_stays_unknown(tmp_path, saved):
    (tmp_path / "b.toml").write_bytes(saved(baseline_text(ODD)).encode())
    read = read_baseline(tmp_path / "b.toml")
    assert sorted(k[:3] for k in read.state[HERE].kernels) == sorted(k[:3] for k in ODD.state[HERE].kernels)
    assert (read.pins, list(read.state)) == (ODD.pins, [HERE, ELSEWHERE])
    assert not write_baseline(tmp_path / "b.toml", read)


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
