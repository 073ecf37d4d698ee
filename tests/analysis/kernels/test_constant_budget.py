import pytest
from command_line import ptxwatch, rows
from ptxwatch.analysis.kernels.constants.stored import constant_budgets
from ptxwatch.analysis.kernels.constants.text import case_sections, overview
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.common.blocks import to_plain
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.records import LINKED, Constant, Figures, Module


def linked(status, total, sizes=(32_000, 33_448)):
    modules = [
        Module(f"{n}.cu", constant_bytes=size + 72, constants=(Constant("_ZN2ns1wE", size), Constant("t", 72, True)))
        for n, size in enumerate(sizes)
    ]
    figures = Figures(modules=(*modules, Module(LINKED, constant_bytes=total)))
    return BuildResult(status, None if status == "ok" else "why", figures)


def budgets(history, **names):
    with history.database.read() as connection:
        (only,) = constant_budgets(connection, select(connection, **names))
    return only.budgets


def text(found):
    return to_plain(case_sections("c", found))


def test_a_refused_link_is_over_and_a_crashed_one_is_unknown(history):
    history.add({"12.0": linked("failed", 65_592), "12.9": linked("crashed", None), "13.0": linked("ok", 65_520)})
    assert [(b.library_bytes, b.sum_bytes, b.linked_bytes, b.headroom) for b in budgets(history)] == [
        (144, 65_592, 65_592, -56),
        (144, 65_592, None, None),
        (144, 65_592, 65_520, 16),
    ]
    assert "the link is 56 bytes over. It links under 13.0." in text(budgets(history, toolkits=["12.0"]))
    assert "crashed (why). The sum is 56 bytes over" in text(budgets(history, toolkits=["12.9"]))
    assert [symbol.name for symbol in budgets(history)[0].modules[0].symbols] == ["ns::w", "t"]
    assert overview({"c": budgets(history)})[0].rows == [["c", "12.0", "sm_80", 144, 65_592, 65_592, -56, "12.0, 12.9"]]


def test_a_linker_that_counts_more_than_the_sum_is_pointed_out(history):
    history.add({"12.0": linked("failed", 65_592), "12.2": linked("failed", 70_592)})
    assert "more than the modules hold" not in text(budgets(history, toolkits=["12.0"]))
    assert "counts 5,000 bytes more than the modules hold" in text(budgets(history, toolkits=["12.2"]))


def test_only_archs_that_agree_are_folded(history):
    for arch, sizes in (("sm_90", (8, 8)), ("sm_80", (8, 8)), ("sm_70", (4, 12))):
        history.add({"12.0": linked("ok", 160, sizes)}, arch=arch)
    assert [budget.archs for budget in budgets(history)] == [("sm_70",), ("sm_80", "sm_90")]


def test_a_link_on_another_arch_is_no_remedy(history):
    history.add({"12.0": linked("failed", 65_592)}).add({"13.0": linked("ok", 65_520)}, arch="sm_90")
    assert "It links under no toolkit that was measured." in text(budgets(history))


@pytest.mark.parametrize(("second", "total", "headroom"), [(30_000, 70_000, 25_536), (None, None, None)])
def test_modules_that_are_not_linked_have_a_limit_each(history, second, total, headroom):
    modules = (Module("a.cu", constant_bytes=40_000), Module("b.cu", constant_bytes=second))
    (budget,) = budgets(history.add({"12.0": BuildResult("ok", None, Figures(modules=modules))}))
    assert (budget.sum_bytes, budget.headroom, budget.library_bytes) == (total, headroom, None)


def test_a_real_module_that_is_too_large(tmp_path):
    source = "__constant__ char a[65536], b[64];\n__global__ void k(int* o) { *o = a[*o] + b[*o]; }\n"
    (tmp_path / "big.cu").write_text(source)
    ptxwatch("run", "big.cu", "--toolkit=12.9", "--arch=sm_80", "--arch=sm_90", cwd=tmp_path)
    (budget,) = rows("constants", cwd=tmp_path)
    assert (budget["archs"], budget["status"], budget["headroom"]) == (["sm_80", "sm_90"], "failed", -64)
    assert [(symbol["name"], symbol["bytes"]) for symbol in budget["modules"][0]["symbols"]] == [
        ("a", 65536),
        ("b", 64),
    ]
    assert "big.cu is 64 bytes over" in ptxwatch("constants", budget["case"], cwd=tmp_path).stdout
