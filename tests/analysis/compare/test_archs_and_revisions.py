import pytest
from made_up import built, kernel
from ptxwatch.analysis.compare.question import Question
from ptxwatch.analysis.compare.rows import records
from ptxwatch.analysis.compare.text import report
from ptxwatch.analysis.compare.upgrade import upgrade_verdict
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.common.blocks import to_markdown
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult


class Asked:
    def __init__(self, history, *names, revisions=False, toolkits=()):
        with history.database.read() as connection:
            question = Question.read(names, revisions, toolkits, ())
            answer = question.answer(connection, select(connection, toolkits=toolkits))
            self.verdict = upgrade_verdict(connection, answer)
            self.summary, *rest = records(connection, answer)
            self.kernels = [record for record in rest if record["record"] == "kernel"]
            self.text = to_markdown(report(connection, answer, 10))


@pytest.mark.parametrize(
    ("before", "after", "settings", "outcome"),
    [
        (32, 32, {"block_size": 256}, "clear"),
        (32, 128, {"block_size": 256}, "worse"),
        (32, 32, {"block_size": 256, "dynamic_smem": 40_000}, "worse"),
        (32, 32, {"block_size": 256, "dynamic_smem": 150_000}, "blocked"),
        (32, BuildResult("failed", "error: no", command=""), {}, "blocked"),
    ],
)
def test_a_new_gpu_is_judged_by_its_figures_and_its_limits(history, before, after, settings, outcome):
    history.add({"12.9": before}, arch="sm_90", **settings).add({"12.9": after}, arch="sm_120", **settings)
    asked = Asked(history, "sm_90", "SM120")
    assert (asked.verdict.outcome, asked.verdict.move.title) == (outcome, "sm_90 -> sm_120 under 12.9")


def test_archs_are_compared_under_the_newest_toolkit_that_has_both(history):
    history.add({"12.0": 32, "12.9": 32, "13.0": 32}).add({"12.0": 200, "12.9": 32}, arch="sm_90")
    assert Asked(history, "sm_80", "sm_90").verdict.move.under == "12.9"
    assert Asked(history, "sm_80", "sm_90", toolkits=["12.0"]).verdict.outcome == "worse"
    assert Asked(history, "sm_80", "sm_90", toolkits=["13.0"]).verdict.outcome == "incomplete"
    with pytest.raises(InputError, match="only one is an arch"):
        Asked(history, "sm_80", "12.0")


def test_a_step_between_revisions_is_an_edit(history):
    name = "cub::DeviceScanKernel<int>"
    for revision, smem in (("1.0", 1024), ("2.0", 40_000)):
        result = built(kernel(name, smem=smem), families={name: name})
        history.add({"12.9": result}, revision=revision, block_size=256)
    assert Asked(history, "1.0", "2.0", revisions=True).verdict.outcome == "worse"
    assert Asked(history, "1.0", "2.0").verdict.move.of == "revision"
    assert Asked(history, "2.0", "1.0", revisions=True).verdict.outcome == "clear"
    with pytest.raises(InputError, match="unknown revision"):
        Asked(history, "1.0", "3.0", revisions=True)


def test_revisions_that_share_no_toolkit_are_compared_with_a_note(history):
    history.add({"12.0": 32}, revision="1.0").add({"12.9": 40}, revision="2.0")
    assert Asked(history, "1.0", "2.0", revisions=True).summary["notes"] == ["The toolkit differs too: 12.0 -> 12.9."]


def test_a_kernel_whose_code_changed_is_not_the_same(history):
    def side(code, registers):
        return built(kernel("a", code_hash="0"), kernel("b", code_hash=code), kernel("c", registers, code_hash=code))

    asked = Asked(history.add({"12.0": side("1", 32), "12.9": side("2", 40)}), "12.0", "12.9")
    assert [asked.summary[name] for name in ("same", "code_only", "hurt")] == [1, 1, 1]
    assert [(row["kernel"], row["outcome"]) for row in asked.kernels] == [("c", "hurt"), ("b", "code only")]
    assert "Such kernels include c / b." in asked.text


def test_a_toolkit_comes_before_a_revision_of_its_name(history):
    history.add({"12.0": 32}, revision="12.0").add({"12.0": 32, "12.9": 32}, revision="12.9")
    assert Asked(history, "12.0", "12.9").verdict.move.of == "toolkit"


def test_a_library_kernel_with_wider_offsets_is_paired_and_the_rest_is_listed(history):
    def side(width, *others):
        name = f"cub::Sort<int, offset{width}>"
        return built(kernel(name, width), *others, families={name: name})

    asked = Asked(history.add({"12.0": side(32, kernel("gone", 77)), "12.9": side(64)}), "12.0", "12.9")
    assert [asked.summary[name] for name in ("compared", "paired", "lost", "added")] == [1, 1, 1, 0]
    assert "registers 77, stack 0 bytes" in asked.text


def of_a_library(*kernels):
    return built(*kernels, families={each.symbol: each.symbol for each in kernels})


@pytest.mark.parametrize(("spills", "outcome"), [(0, "clear"), (400, "worse")])
def test_a_transform_is_followed_to_its_new_kernel_which_may_take_registers_but_not_spill(history, spills, outcome):
    old = "cub::for_each::static_kernel<unary_transform_f<float, float, Scale<{}, 1>>, offset64>"
    new = "cub::transform_kernel<float, Scale<{}, 1>, offset64>"
    before = of_a_library(kernel(old.format(2), 20), kernel(old.format(3), 20))
    after = of_a_library(kernel(new.format(2), 100, spill_stores=spills), kernel(new.format(4), 20))
    asked = Asked(history.add({"12.0": before, "12.9": after}), "12.0", "12.9")
    assert [asked.summary[name] for name in ("paired", "lost", "added")] == [1, 1, 1]
    assert asked.verdict.outcome == outcome


def test_kernels_that_a_library_prunes_leave_no_gap_but_new_ones_and_the_users_own_do(history):
    kept, others = kernel("cub::Onesweep<int>"), [kernel(f"cub::Upsweep<{number}>") for number in range(3)]
    history.add({"12.0": of_a_library(kept, *others), "12.9": of_a_library(kept)})
    pruned = Asked(history, "12.0", "12.9").verdict
    assert (pruned.outcome, pruned.coverage.not_compared) == ("clear", 3)
    assert Asked(history, "12.9", "12.0").verdict.outcome == "incomplete"
    history.add({"12.0": built(kernel("a"), kernel("b"), kernel("c"), kernel("d")), "12.9": built(kernel("a"))})
    assert Asked(history, "12.0", "12.9").verdict.outcome == "incomplete"
