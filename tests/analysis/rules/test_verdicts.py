"""One step between two toolkits: noise beside real change."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import built, kernel
from ptxwatch.analysis.rules import MINOR, Context, judge_step
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.measurements import kernel_figures
from ptxwatch.db.metrics import KernelFigures
from ptxwatch.db.records import Diagnostic

SERIALISED = (Diagnostic("advisory", "wgmma is serialized", "C7510"),)


@pytest.mark.parametrize(
    ("before", "after", "settings", "kind", "severity"),
    [
        (41, 48, {}, "registers", "minor"),
        (41, 48, {"block_size": 256}, "registers", "minor"),
        (32, 33, {"block_size": 256}, "registers", "major"),
        (32, 33, {"block_size": 256, "thresholds": {"warps_lost": 0.5}}, "registers", "minor"),
        (63, 64, {"block_size": 1024}, "registers", "minor"),
        (64, 65, {"block_size": 1024}, "registers", "critical"),
        (64, 65, {"block_size": 128}, "registers", "minor"),
        (64, 65, {"block_size": 128, "kernels": {"k*": {"block_size": 1024}}}, "registers", "critical"),
        (64, 65, {}, "registers", "major"),
        (kernel(registers=64, max_threads=128), kernel(registers=65, max_threads=128), {}, "registers", "minor"),
        (kernel(registers=64, max_threads=256), kernel(registers=65, max_threads=256), {}, "registers", "major"),
        (kernel(registers=32, max_threads=128), kernel(registers=96, max_threads=256), {}, "registers", "major"),
        (kernel(max_threads=256), kernel(max_threads=128), {"block_size": 256}, "launch bounds", "critical"),
        (kernel(registers=80, stack=288), kernel(registers=108), {}, "registers", "minor"),
        (kernel(registers=64, stack=288), kernel(registers=108), {"block_size": 1024}, "registers", "critical"),
        (kernel(registers=80, stack=288), kernel(registers=108, stack=256), {}, "registers", "major"),
        (32, 128, {"block_size": 256, "dynamic_smem": 80_000}, "registers", "minor"),
        (kernel(smem=1024), kernel(smem=2048), {"block_size": 256}, "shared memory", "minor"),
        (kernel(smem=1024), kernel(smem=40_000), {"block_size": 256}, "shared memory", "major"),
        (kernel(), kernel(spill_stores=8), {}, "local memory", "major"),
        (kernel(), kernel(callee_spill_stores=8), {}, "local memory", "major"),
        (kernel(), kernel(cumulative_stack=None, callee_stack=24), {}, "local memory", "major"),
        (kernel(spill_stores=8), kernel(spill_stores=20), {}, "local memory", "minor"),
        (kernel(spill_stores=8), kernel(spill_stores=24), {}, "local memory", "major"),
        (kernel(stack=400), kernel(stack=496), {}, "local memory", "minor"),
        (kernel(stack=400), kernel(stack=500), {}, "local memory", "major"),
        (
            kernel(spill_stores=400, spill_loads=40),
            kernel(spill_stores=60, spill_loads=60),
            {},
            "local memory",
            "minor",
        ),
        (kernel(registers=168), kernel(registers=80, stack=4096), {}, "local memory", "major"),
        (kernel(), kernel(advisories=SERIALISED), {}, "advisory", "major"),
        (kernel(code_size=1000), kernel(code_size=9000), {}, "code size", "minor"),
        (built(kernel(), constant_bytes=100), built(kernel(), constant_bytes=58_982), {}, "constant memory", "minor"),
        (built(kernel(), constant_bytes=100), built(kernel(), constant_bytes=58_983), {}, "constant memory", "major"),
        (kernel(), BuildResult("failed", "error"), {}, "build", "critical"),
        (kernel(), BuildResult("crashed", "signal 11"), {}, "build", "critical"),
        (kernel(), BuildResult("timeout", stopped_by="time"), {}, "build", "critical"),
        (kernel(), built(), {}, "build", "critical"),
    ],
)
def test_a_change_is_judged_by_its_consequence(history, before, after, settings, kind, severity):
    found = history.add({"12.0": before, "12.1": after}, **settings).findings(everything=True)
    assert [(f.kind, f.severity) for f in found if f.severity != "improvement"] == [(kind, severity)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (kernel(), BuildResult("unsupported", "no such arch")),
        (kernel(), BuildResult("timeout", stopped_by="time", provisional=True)),
        (BuildResult("failed", "one error"), BuildResult("crashed", "another")),
        (kernel(spill_stores=None), kernel(spill_stores=800)),
        (kernel(callee_spill_stores=64), kernel(spill_stores=64)),
        (kernel(advisories=SERIALISED), kernel(advisories=SERIALISED)),
    ],
)
def test_these_are_no_change(history, before, after):
    assert history.add({"12.0": before, "12.1": after}).findings(everything=True) == []


@pytest.mark.parametrize(
    ("name", "smem", "majors"), [("cub::Scan", 12_304, 0), ("cub::Scan", 7696, 1), ("users_scan", 12_304, 1)]
)
def test_a_librarys_larger_tile_is_no_alarm(history, name, smem, majors):
    before, after = kernel(name, 40, smem=7696, max_threads=128), kernel(name, 64, smem=smem, max_threads=128)
    assert len(history.add({"12.0": before, "12.4": after}, arch="sm_90").findings()) == majors


def test_an_unknown_arch_gets_no_guessed_consequence(history):
    (finding,) = history.add({"12.0": 32, "12.1": 255}, arch="sm_990").findings(everything=True)
    assert finding.severity == "minor"
    assert "occupancy on sm_990 is unknown" in finding.summary


def test_an_improvement_mirrors_a_regression_and_is_listed_on_request(history):
    assert history.add({"12.0": 163, "12.1": 58}, block_size=256).findings() == []
    (finding,) = history.findings(everything=True)
    assert (finding.severity, finding.weight, finding.improved_in) == ("improvement", "major", "12.1")
    assert finding.first_bad is None


def step(before, after, kernel="k", edited=False, **settings):
    context = Context.of(CaseSettings(**settings), kernel, "sm_80", edited=edited)
    return judge_step(KernelFigures(**before), KernelFigures(**after), context)


def advised(*messages):
    """Each is a code and the words of a real ptxas."""
    return kernel(advisories=tuple(Diagnostic("advisory", words, code) for code, words in messages))


DIVERGENT = "Potential Performance Loss: wgmma.mma_async instructions are serialized due to program dependence on"
WAIT = "warpgroup.wait is injected in around line 41 by compiler to allow use of registers in function 'k'"


def test_an_advisory_is_judged_by_its_meaning_and_told_in_words(history):
    series = {
        "12.4": kernel(),
        "12.6": advised(("C7519", WAIT.replace("wait", "arrive")), ("C7520", f"{DIVERGENT} in the function 'k'")),
        "13.5": advised(("C7519", f"{DIVERGENT} in the function 'k' in line 77")),
    }
    (finding,) = history.add(series).findings(everything=True)
    assert (finding.summary, finding.newest) == ("new ptxas advisory (wgmma is serialised) in 12.6", "13.5")


def test_a_kernel_that_is_no_longer_serialised_only_improved(history):
    history.add({"12.4": advised(("C7514", DIVERGENT)), "12.6": advised(("C7517", WAIT))})
    (finding,) = history.findings(everything=True)
    assert (finding.weight, finding.summary) == ("major", "no more ptxas advisory (wgmma is serialised) in 12.6")


@pytest.mark.parametrize(
    ("stored", "now", "severity"),
    [
        ("C7519\nC7520", DIVERGENT, "none"),
        ("C7519", DIVERGENT, "none"),
        ("C7519", WAIT, "none"),
        ("C7508", "Potential Performance Loss: 'setmaxnreg' ignored to allow debugging.", "none"),
        ("A new sort in the function 'k' in line 3", "A new sort in the function 'k' in line 9", "none"),
        ("", WAIT, "minor"),
        ("C7517", DIVERGENT, "major"),
    ],
)
def test_stored_codes_are_held_to_what_they_meant(stored, now, severity):
    judged = step({"advisory_codes": stored}, {"advisory_codes": advised(("C7599", now)).advisory_codes})
    assert (str(judged.loss()), judged.gains) == (severity, ())


@pytest.mark.parametrize(("size", "severities"), [(4000, []), (30_000, ["minor"]), (65_280, ["major"])])
def test_compiler_made_constants_have_a_limit_of_their_own(history, size, severities):
    history.add({"12.0": kernel(cmem={0: 360}), "12.1": kernel(cmem={0: 360, 2: size})})
    found = [finding for finding in history.findings(everything=True) if finding.kind == "compiler constants"]
    assert [finding.severity for finding in found] == severities
    assert all(finding.summary.endswith(f"{65_536 - size:,} bytes left of 65,536") for finding in found)


def test_a_trade_is_told_with_both_halves():
    trade = step({"registers": 80, "stack": 288}, {"registers": 108, "stack": 0}, block_size=256)
    assert trade.outcome == "mixed"
    assert trade.sentence() == "registers 80 -> 108, in trade for stack 288 -> 0 bytes: occupancy 37.5% -> 25%"


def test_fewer_registers_bought_with_a_stack_are_no_improvement(history):
    series = {"12.0": kernel(registers=168), "12.1": kernel(registers=80, stack=4400)}
    found = history.add(series).findings(everything=True)
    assert [(finding.kind, finding.severity) for finding in found] == [("local memory", "major")]


@pytest.mark.parametrize(
    ("kernel", "edited", "severity"),
    [("cub::Scan", False, "minor"), ("cub::Scan", True, "major"), ("k", False, "major")],
)
def test_retuning_excuses_only_a_librarys_kernel_between_toolkits(kernel, edited, severity):
    unbounded = step({"registers": 32, "max_threads": 256}, {"registers": 200}, kernel, edited)
    assert str(unbounded.loss()) == severity


def test_a_cost_is_put_down_to_the_resource_that_caused_it():
    both = step({"registers": 16, "barriers": 0}, {"registers": 128, "barriers": 1}, block_size=256)
    assert both.sentence() == "registers 16 -> 128: occupancy 100% -> 25%; barriers 0 -> 1"


def test_with_no_known_block_size_it_says_at_which_a_step_would_be_major():
    assert step({"registers": 41}, {"registers": 48}).sentence() == "registers 41 -> 48"
    assert (
        step({"registers": 40}, {"registers": 41})
        .sentence()
        .endswith("would be major with blocks of 192 or 512 threads")
    )


def test_fewer_registers_help_only_if_more_warps_are_resident():
    assert step({"registers": 24}, {"registers": 14}).outcome == "size only"
    assert step({"registers": 48}, {"registers": 40}, block_size=256).outcome == "helped"


sizes = st.integers(0, 300).map(lambda words: 4 * words)
figures = st.builds(kernel, registers=st.integers(1, 255), stack=sizes, spill_stores=sizes, smem=st.integers(0, 49_152))
contexts = st.builds(
    Context.of,
    st.builds(CaseSettings, block_size=st.sampled_from([None, 32, 96, 256, 1024])),
    st.just("k"),
    st.sampled_from(["sm_70", "sm_75", "sm_80", "sm_120"]),
)


@given(figures, figures, contexts)
def test_only_a_figure_that_rose_is_a_regression(before, after, context):
    metrics = {"registers": ["registers"], "shared memory": ["smem"], "local memory": ["stack", "spill_stores"]}
    rose = {kind for kind, names in metrics.items() if any(getattr(after, n) > getattr(before, n) for n in names)}
    verdicts = judge_step(kernel_figures(before), kernel_figures(after), context).losses
    assert {verdict.kind for verdict in verdicts} == rose


@given(figures, st.integers(1, 100), st.integers(0, 100), contexts)
def test_more_registers_are_never_judged_more_mildly(before, more, still_more, context):
    old = kernel_figures(before)._replace(registers=min(before.registers, 55))
    (small,), (large,) = (
        judge_step(old, old._replace(registers=old.registers + extra), context).losses
        for extra in (more, more + still_more)
    )
    assert MINOR <= small.severity <= large.severity
