"""The search for the first bad version, and the comparison of code, with no compiler."""

from hypothesis import given
from hypothesis import strategies as st
from ptxwatch.collector.readers.sass import read_instructions
from ptxwatch.evidence.diff.code import (
    MOST_DIFF_LINES,
    MOST_LINES_ALIGNED,
    compare_code,
    ptx_code,
    sass_code,
    unified_diff,
)
from ptxwatch.evidence.investigate.bisection import Bisection, bisection_blocks, narrow
from ptxwatch.evidence.rebuild.observation import Observation
from ptxwatch.evidence.rebuild.samples import Sample, Untried

SIDES = ("good", "bad")


def outcome(place, verdict):
    named = {"version": f"12.{place + 1}.1", "compiler": "nvcc"}
    if verdict == "untried":
        return Untried(**named, why="no network")
    return Sample(**named, observation=Observation(status="ok"), figure="", verdict=verdict)


def search(history, at_hand=()):
    tried = {-1: outcome(-1, "good"), len(history): outcome(len(history), "bad")}
    low, high = narrow(tried, at_hand, lambda place: outcome(place, history[place]))
    return low, high, sorted(tried)[1:-1]


@given(st.integers(0, 40), st.integers(0, 40))
def test_a_monotonic_history_takes_a_logarithmic_number_of_installs(good, bad):
    low, high, tried = search(["good"] * good + ["bad"] * bad)
    assert (low, high) == (good - 1, good)
    assert len(tried) <= (good + bad).bit_length()


@given(st.lists(st.sampled_from(["good", "bad", "unknown", "untried"]), max_size=20))
def test_any_history_ends_at_a_real_step_with_only_silent_versions_inside(history):
    low, high, tried = search(history)
    whole = dict(enumerate(["good", *history, "bad"], -1))
    assert (whole[low], whole[high]) == SIDES
    assert all(place in tried and whole[place] not in SIDES for place in range(low + 1, high))


def test_installed_versions_are_asked_before_any_is_downloaded():
    assert search(["good", "bad", *["bad"] * 10], at_hand=[0, 1]) == (0, 1, [0, 1])


def test_a_history_that_recovers_in_between_says_so():
    samples = [outcome(place, verdict) for place, verdict in enumerate(["good", "bad", "good", "bad"])]
    result = Bisection(
        last_good=samples[0], first_bad=samples[1], samples=samples, untried=(), not_needed=(), candidates=()
    )
    assert "not monotonic: it is good again in 12.3.1" in bisection_blocks(result)[-1].text


def ptx(register, label, hashed, operation="add.s32"):
    symbol = f"_ZN37_GLOBAL__N__{hashed}_4_k_cu_9f8e7d6c1a1b24leafEv"
    body = f"""
    .reg .b32 %r<{register}>;  // {label}
    .loc 1 {register} 0
    ld.param.u64 %rd{register}, [{symbol}_param_0];
{label}:
    {operation} %r{register}, %r1, 7;
    @%p{register} bra {label};
    call.uni (retval0),
    {symbol},
    (param0);
"""
    return ptx_code([("kernel", body)])


def test_numbering_and_hashes_in_ptx_are_no_change():
    assert compare_code(ptx(3, "BB0_1", "a1b2c3d4"), ptx(41, "$L__BB2_7", "0f0e0d0c"), SIDES).diff == ""


def test_another_ptx_operation_is_a_change():
    change = compare_code(ptx(3, "BB0_1", "a1b2c3d4"), ptx(3, "BB0_1", "a1b2c3d4", "mul.lo.s32"), SIDES)
    assert [(row.name, row.rise) for row in change.mix] == [("add", -1), ("mul", 1)]
    assert change.instructions.bad == 4
    assert "\n-  add.s32 %r, %r, 7;\n+  mul.lo.s32 %r, %r, 7;\n" in change.diff


def test_sass_keeps_guards_and_literals_and_drops_numbering_and_padding():
    listing = [
        "        .type k,@function",
        '        /*0010*/  @!P3 STL.64 [R1+0x98], R28.reuse (*"SpillRefill"*);',
        "        /*0020*/       IADD3 R4, UR5, 0x10, RZ ;",
        "        /*0030*/   @P0 BRA `(.L_x_12) ;",
        "        /*0040*/       NOP;",
    ]
    lines = sass_code(read_instructions(listing), "k").lines
    assert lines == ["kernel:", "  @!P STL.64 [stack], R", "  IADD3 R, UR, 0x10, RZ", "  @P BRA LABEL"]


@given(*[st.lists(st.sampled_from("abc"), max_size=30)] * 2)
def test_a_diff_turns_the_good_side_into_the_bad(good, bad):
    patched, place = [], 0
    for line in unified_diff(good, bad, SIDES)[0].splitlines()[2:]:
        if line.startswith("@@"):
            start = int(line[4:].partition(",")[0]) - 1
            patched, place = patched + good[place:start], start
            continue
        if line[0] != "+":
            assert good[place] == line[1:]
            place += 1
        if line[0] != "-":
            patched.append(line[1:])
    assert patched + good[place:] == bad


def test_the_diff_of_a_huge_kernel_is_bounded_and_says_so():
    good, bad = ([f"op {index % period}" for index in range(5 * MOST_LINES_ALIGNED)] for period in (7, 5))
    diff, cut = unified_diff(good, bad, SIDES)
    assert diff.count("\n") == MOST_DIFF_LINES + 2
    assert cut == "only lines 4 to 20,003 were compared; its first 2,000 lines"
