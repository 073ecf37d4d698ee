import json

import pytest
from made_up import built, kernel
from ptxwatch.analysis.kernels.lookup import look_up
from ptxwatch.analysis.rules.stack_reserve import reserve_of
from ptxwatch.cli.main import app
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.metrics import KernelFigures
from typer.testing import CliRunner


@pytest.fixture
def command(database):
    def run(*arguments):
        done = CliRunner().invoke(app, [*arguments, "--db", str(database.path)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout if "json" in arguments else [" ".join(line.split()) for line in done.stdout.splitlines()]

    return run


def test_names(history, database):
    history.add({"12.0": built(kernel("sim::step<int>"), kernel("sim::step<float>"), kernel("init"))}, case="a")
    history.add({"12.0": built(kernel("init"), kernel("b"))}, case="b")
    history.add({"12.0": built(kernel("init"))}, case="b", variant="fast")
    with database.read() as connection:

        def found(name):
            named = look_up(connection, name)
            return [f"{case.name}:{case.variant}" for case in named.variants], named.kernel

        assert found("a") == (["a:default"], None)
        assert found("*<int>") == found("a / sim::step<int>") == (["a:default"], "sim::step<int>")
        assert found("b") == (["b:default", "b:fast"], "b")
        assert found("b/") == (["b:default", "b:fast"], None)
        assert found("b:fast/init") == (["b:fast"], "init")
        for name, message in (
            ("init", "a/init\n  b/init"),
            ("step", "a/sim::step<float>\n  a/sim::step<int>"),
            ("a/inti", "unknown kernel of a 'inti'. Nearest: init"),
            ("b:fats", "Nearest: b:fast"),
            ("", "unknown kernel or case"),
        ):
            with pytest.raises(InputError, match=message):
                found(name)


def test_gaps_give_their_reason_and_a_real_zero_stays(history, command):
    failed = BuildResult("failed", "k.cu(3): error: no", command="")
    history.add({"11.2:nvrtc": 32, "12.0": failed, "12.4": kernel("other"), "12.9": kernel(registers=44, stack=16)})
    history.add({"12.9": kernel(stack=None)}, arch="sm_90")
    text = command("show", "k")
    stack = text.index("Stack frame, bytes")
    assert text[stack + 3 : stack + 7] == ["NVRTC 11.2 0 [3]", "12.0 [1] [3]", "12.4 [2] [3]", "12.9 16 [4]"]
    assert [line.partition(":")[0] for line in text if line.startswith("[")] == [
        "[1] failed",
        "[2] absent",
        "[3] not built",
        "[4] unknown",
    ]
    assert "[1] failed: k.cu(3): error: no" in text
    assert "sm_80 44 62.5% 2 of 640 threads registers 1024 shed 4 registers for 75%" in text
    assert "The stack reserves about 3.4 MiB on a full A100: 16 bytes x 2,048 threads x 108 SMs." in text
    assert text[-1] == "No source lines: these figures were imported, so there are no sources to build again"


def test_revisions_are_never_mixed(history, command):
    history.add({"12.0": built(kernel(registers=40), kernel("gone"))}, revision="aa").add({"12.9": 50}, revision="bb")

    def registers(*arguments):
        cells = json.loads(command("show", *arguments, "--format", "json"))["cells"]
        return [(cell["toolkit"], cell["registers"]) for cell in cells]

    assert registers("k") == registers("c") == [("12.9", 50)]
    assert registers("k", "--revision", "aa") == [("12.0", 40)]
    assert "not the present source" in command("show", "gone")[0]


def test_a_paired_kernel_is_one_marked_table(history, command):
    families = {"old": "sort", "newer": "sort"}
    history.add(
        {"12.0": built(kernel("old"), families=families), "12.9": built(kernel("newer", 40), families=families)}
    )
    text = command("show", "newer", "--no-lines")
    assert {"c / old [1]", "12.0 32", "12.9 40"} <= set(text)
    assert any(line.startswith("[1] paired") for line in text)


def test_stacks_lists_only_kernels_that_have_one_somewhere(history, command):
    recursive = kernel("deep", cumulative_stack=None, callee_stack=24)
    history.add(
        {"12.0": built(kernel(), kernel("flat")), "12.9": built(kernel(stack=8, spill_stores=8), kernel("flat"))}
    )
    history.add({"12.9": recursive}, case="d")
    assert command("stacks")[3:5] == ["c k sm_80 0 8s", "d deep sm_80 [1] 24+"]
    assert json.loads(command("stacks", "--toolkit", "12.0", "--format", "json")) == []


def test_the_reserve_is_never_guessed():
    figures = KernelFigures(stack=8, cumulative_stack=4096, callee_stack=4088)
    assert reserve_of(figures, "sm_90").total_bytes == 4096 * 2048 * 132
    assert reserve_of(figures._replace(cumulative_stack=None), "sm_90").at_least
    assert reserve_of(figures, "sm_107").total_bytes is None
    assert reserve_of(figures, "sm_107", sms=10).total_bytes == 4096 * 1024 * 10
    assert reserve_of(figures, "sm_990") is None


def test_a_recursive_kernel_takes_its_own_frame_and_its_largest_callees(history, command):
    history.add({"12.9": kernel("deep", stack=64, cumulative_stack=None, callee_stack=96)})
    assert "c deep sm_80 160+" in command("stacks")
    reserve = json.loads(command("show", "deep", "--no-lines", "--format", "json"))["stack_reserve"]
    assert (reserve["bytes_per_thread"], reserve["at_least"]) == (160, True)


@pytest.mark.parametrize(("declared", "size", "blocks"), [(None, 768, 1), (128, 128, 10)])
def test_occupancy_is_at_the_declared_size_else_at_the_launch_bounds(history, command, declared, size, blocks):
    history.add({"12.9": kernel(registers=48, max_threads=768)}, block_size=declared)
    (row,) = json.loads(command("results", "--format", "json"))
    assert (row["block_size"], row["blocks_per_sm"], row["best_block_size"]) == (size, blocks, 640)


def test_boids_by_variant_and_by_symbol(boids, monkeypatch):
    monkeypatch.chdir(boids)

    def shown(*arguments):
        return json.loads(CliRunner().invoke(app, ["show", *arguments, "--format", "json"]).stdout)

    cells = shown("boids", "--arch", "70", "--toolkit", "11.3")["cells"]
    registers = {cell["variant"]: cell["registers"] for cell in cells}
    assert registers["default"] > 150 > 64 > registers["unroll-1"]
    symbol = cells[0]["symbol"]
    text = CliRunner().invoke(app, ["show", symbol, "--toolkit", "11.3", "--runner", "host"]).stdout
    assert "The build with -lineinfo has the recorded figures" in text
    assert "No line touches local memory." in text
    assert shown(symbol, "--toolkit", "11.3")["lines"]["pressure"][0]["live_registers"] > 128


def test_results_keep_revisions_apart_and_say_why_a_build_failed(history, command):
    failed = BuildResult("failed", "k.cu(3): error: no", command="")
    history.add({"12.0": 40}, revision="aa").add({"12.0": failed, "12.9": 50}, revision="bb")
    text = command("results")
    assert [line for line in text if line.split()[:1] == ["c"]] == ["c (revision aa, not the present source)", "c"]
    assert {"failed [1] 12.0 sm_80 - - - - - -", "[1] failed: k.cu(3): error: no"} <= set(text)


@pytest.mark.parametrize("arguments", [["show", "c/"], ["show", "k", "--no-lines"], ["stacks"], ["results"]])
def test_tables_of_many_toolkits_fit_and_lose_no_figure(history, database, arguments):
    history.add({f"12.{minor}:nvrtc": kernel(stack=1000 + minor) for minor in range(10)})
    text = CliRunner().invoke(app, [*arguments, "--db", str(database.path)], env={"COLUMNS": "80"}).stdout
    assert max(len(line) for line in text.splitlines() if line.startswith("--")) <= 100
    assert {str(1000 + minor) for minor in range(10)} <= set(text.split())
