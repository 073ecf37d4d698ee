"""The real library and the real pack, on a stand-in driver. They show the logic, and nothing about a real card."""

import pytest
from ptxwatch.common.blocks.markdown import to_markdown
from ptxwatch.evidence.replay.report import replay_blocks
from ptxwatch.evidence.replay.results import read_replay


def by_name(replay):
    return {kernel.name: kernel for kernel in replay.kernels}


def verdicts(replay):
    return {kernel.name: [step.verdict for step in kernel.steps] for kernel in replay.kernels}


def test_a_difference_is_confirmed_and_the_program_is_left_alone(stand_in):
    printed, replay = stand_in.replay("steady:30 slow:10")
    assert printed == "40"
    assert verdicts(replay) == {"steady": ["no difference"], "slow": ["faster"]}
    steady, slow = replay.kernels
    assert (steady.share, slow.share, steady.launches) == (0.75, 0.25, 30)
    assert [(each.ordinal, each.stands_for) for each in steady.replayed][:2] == [(1, 1), (2, 6)]
    assert slow.steps[0].ratio == pytest.approx(1 / 1.5, rel=0.01)
    assert [len(kernel.heaviest.control.batches) for kernel in (steady, slow)] == [1, 2]
    assert {row.outputs for kernel in replay.kernels for each in kernel.replayed for row in each.rows} == {"identical"}


def test_each_size_of_launch_is_replayed_and_weighed(stand_in):
    (kernel,) = stand_in.replay("steady:3 blocks:500 steady")[1].kernels
    launches = [(each.ordinal, each.grid[0], each.stands_for) for each in kernel.replayed]
    assert launches == [(1, 1, 1), (2, 1, 2), (4, 500, 1)]
    assert kernel.steps[0].ratio == pytest.approx(4 / 4.5, rel=0.01)


def test_sizes_that_were_not_replayed_are_left_out_of_the_estimate(stand_in):
    _, replay = stand_in.replay("slow cuMemAlloc_v2:3145728 blocks:500 slow:3", "--memory=0.002")
    text = to_markdown(replay_blocks(replay))
    assert "Launches of other sizes take 75% of its time" in text
    assert "an estimated -8.3% of the program's GPU time. The launches compared stand for 25% of it" in text


def test_a_cubin_that_did_less_gets_no_time_from_a_launch_that_changes_nothing(stand_in):
    (kernel,) = stand_in.replay("lazy:2")[1].kernels
    assert [[row.outputs for row in each.rows] for each in kernel.replayed] == [
        ["different", "identical"],
        ["identical", "identical"],
    ]
    assert [[bool(row.batches) for row in each.rows] for each in kernel.replayed] == [[False, True]] * 2


def test_nothing_is_confirmed_while_another_process_uses_the_card(stand_in):
    assert verdicts(stand_in.replay("slow", STAND_IN_SHARED="1")[1]) == {"slow": ["unconfirmed"]}


def test_outputs_are_told_from_rounding_and_from_races(stand_in):
    _, replay = stand_in.replay("wrong rounds races reads_process")
    kernels = by_name(replay)
    outputs = {name: [row.outputs for row in k.heaviest.rows] for name, k in kernels.items() if k.replayed}
    assert outputs == {
        "wrong": ["different", "identical"],
        "rounds": ["rounding", "identical"],
        "races": ["unsteady", "unsteady"],
    }
    assert verdicts(replay)["wrong"] == ["other outputs"]
    assert kernels["wrong"].heaviest.rows[0].batches == ()
    assert kernels["reads_process"].skipped[0].startswith("no cubin gave the program's own outputs")


@pytest.mark.parametrize(
    "steps",
    [
        "cuLaunchKernelEx cuMemAllocManaged steady",
        "cuLaunchCooperativeKernel cuMemHostAlloc steady",
        "cuLaunchKernel_ptsz cuMemAllocAsync through_pointer",
        "with_variable",
    ],
)
def test_every_kind_of_launch_and_memory_is_replayed(stand_in, steps):
    (kernel,) = stand_in.replay(steps)[1].kernels
    assert [row.outputs for row in kernel.heaviest.rows] == ["identical", "identical"]


def test_a_cubin_that_faults_hangs_or_does_not_fit_is_a_result(stand_in):
    printed, replay = stand_in.replay("steady faults hangs resized slow", "--timeout=2")
    assert printed == "5"
    errors = {kernel.name: [row.error for row in kernel.heaviest.rows] for kernel in replay.kernels}
    assert errors == {
        "steady": [None, None],
        "faults": ["unknown error (error 700 from cuCtxSynchronize)", None],
        "hangs": ["it did not end within 2 s", None],
        "resized": ["its parameters have other sizes than the program's", None],
        "slow": [None, None],
    }


def test_what_cannot_be_replayed_faithfully_is_named_with_its_reason(stand_in):
    steps = "textured allocates cuStreamBeginCapture_v2 slow cuStreamEndCapture"
    printed, replay = stand_in.replay(f"{steps} cuMemAlloc_v2:3145728 wrong untracked steady", "--memory=0.002")
    assert printed == "1"
    assert not any(kernel.replayed for kernel in replay.kernels)
    assert {kernel.name: kernel.skipped[0].partition(",")[0].partition(":")[0] for kernel in replay.kernels} == {
        "textured": "it uses a texture or a surface",
        "allocates": "it uses the device's heap",
        "slow": "it is launched in a graph",
        "wrong": "it is given 3 MiB",
        "steady": "no cubin could run it",
    }


def test_the_budget_bounds_the_time_that_is_added(stand_in):
    kernels = by_name(stand_in.replay("steady slow", "--budget=1e-9")[1])
    assert kernels["slow"].skipped == ("the time of --budget was used up",)


def test_the_replaying_process_leaves_the_card_when_the_program_needs_the_room(stand_in):
    printed, _ = stand_in.replay(f"steady cuMemAlloc_v2 siblings cuMemAlloc_v2:{7 * 2**30} siblings")
    assert printed.split() == ["1", "0", "0"]


@pytest.mark.parametrize(("ending", "status", "share"), [("status:7", 7, 1), ("abort", 134, None)])
def test_the_status_is_the_programs_and_what_was_measured_is_kept(stand_in, ending, status, share):
    assert stand_in.run_pack(f"slow {ending}").returncode == status
    replay = read_replay(stand_in.folder / "app.result.json")[1]
    assert (replay.status, replay.kernels[0].share, verdicts(replay)) == (status, share, {"slow": ["faster"]})


def test_a_card_for_one_process_is_refused_before_the_program_starts(stand_in):
    done = stand_in.run_pack("steady", STAND_IN_EXCLUSIVE="1")
    assert (done.returncode, done.stdout) == (3, "")
    assert "one process at a time" in done.stderr
