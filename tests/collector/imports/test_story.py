"""What imports add up to, and what they may be compared with."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from command_line import ptxwatch, rows
from made_up_logs import linked, record
from news import changes_of_run
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.collector.imports import limits
from ptxwatch.common.errors import InputError
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import load_log
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.db.toolkits import load_toolkits
from repositories import commit

ERROR = "ptxas error   : Entry function 'step' uses too much shared data (0xc400 bytes, 0xc000 max)\n"
WARNING = "ptxas warning : Registers are spilled to local memory in function 'dot', 8 bytes spill stores\n"


def compared(imports, before="12.4", after="12.9"):
    (comparison,) = imports.ask(lambda connection: compare(connection, before, after)).comparisons
    return comparison


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(data):
    buffer, member = io.BytesIO(), tarfile.TarInfo("build.log")
    member.size = len(data)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def test_two_logs_of_one_project_give_a_finding(tmp_path):
    (tmp_path / "old.log.gz").write_bytes(gzip.compress(record(registers=64).encode()))
    ptxwatch("import", "old.log.gz", "--case=solver", "--toolkit=12.4", cwd=tmp_path)
    new = "Cuda compilation tools, release 12.9, V12.9.86\n" + record(registers=128)
    done = ptxwatch("import", "--case=solver", cwd=tmp_path, stdin=new)
    assert "registers 64 -> 128 in 12.9" in done.stdout
    assert "assumed to have the same source" in done.stdout
    assert "no launch bounds" in done.stdout
    found = [(row["version"], row["origin"], row["registers"]) for row in rows("results", cwd=tmp_path)]
    assert found == [("12.4", "imported", 64), ("12.9.86", "imported", 128)]
    assert "128" in ptxwatch("show", "step", cwd=tmp_path).stdout


def test_a_commit_is_the_same_source_under_any_name_and_head_moves(tmp_path):
    def bring(name, toolkit, registers, status=0):
        log = record(registers=registers)
        return ptxwatch("import", f"--commit={name}", f"--toolkit={toolkit}", cwd=tmp_path, stdin=log, status=status)

    assert "--revision takes any label" in bring("HEAD", "12.4", 32, status=2).stderr
    first = commit(tmp_path, "first", {".gitignore": "*"})
    bring("HEAD", "12.4", 32)
    second = commit(tmp_path, "second")
    assert "registers" not in bring("HEAD", "12.9", 128).stdout
    assert "registers 32 -> 96" in bring(first[:8], "12.9", 96).stdout
    history = rows("show", "step", "--commits", "--toolkit=12.9", cwd=tmp_path)
    assert [(row["commit"], row["registers"]) for row in history] == [(first, 96), (second, 128)]


def test_what_an_import_finds_is_the_news_of_its_run(imports):
    imports(record(registers=32), toolkit="12.4")
    imports(record(registers=128), toolkit="12.9")
    assert [(news.change, news.run) for news in imports.ask(changes_of_run)] == [("new", 2)]


@pytest.mark.parametrize("other", [{"revision": "v2"}, {"case": "other"}, {"case": "imported:debug"}])
def test_other_sources_are_not_compared(imports, other):
    imports(record(registers=32), toolkit="12.4")
    imports(record(registers=128), toolkit="12.9", **other)
    assert imports.findings() == []


def test_other_producers_and_compilers_are_not_compared(imports):
    imports(record(registers=32), toolkit="12.4")
    imports(linked(registers=128, arch="sm_80"), toolkit="12.9")
    imports(record(registers=128), toolkit="13.0:clang")
    assert imports.findings() == []
    assert compared(imports).kernels.other_producer == 1


def test_a_bare_release_is_compared_beside_built_patches(imports, history):
    history.add({"12.4.131": 32, "12.9.86": 32})
    imports(record(registers=32), toolkit="12.4")
    imports(record(registers=128), toolkit="12.9")
    kernels = compared(imports).kernels
    assert (kernels.compared, kernels.counts["hurt"]) == (2, 1)
    assert [toolkit.label for toolkit in imports.ask(load_toolkits).values()][:2] == ["12.4", "12.4.131"]


@pytest.mark.parametrize("later", [record("a"), WARNING])
def test_a_partial_log_loses_no_kernel(imports, later):
    imports(record("a") + record("b"), toolkit="12.4")
    imports(later, toolkit="12.9", arch="sm_80")
    comparison = compared(imports)
    assert (imports.findings(), comparison.kernels.counts["lost"], comparison.builds) == ([], 0, [])
    assert "only one side" in comparison.notes[-1]


@pytest.mark.parametrize("figures", ["", record()])
def test_a_log_with_an_error_is_a_failed_build_until_it_is_replaced(imports, figures):
    imports(record(), toolkit="12.4")
    imports(figures + ERROR, toolkit="12.9", arch="sm_80")
    (finding,) = imports.findings()
    assert (finding.severity, "too much shared data" in finding.summary) == ("critical", True)
    assert "--replace" in imports(record(), toolkit="12.9").notes[0]
    assert [each.status for each in imports.findings()] == ["open"]
    imports(record(), toolkit="12.9", replace=True)
    assert imports.findings() == []


@pytest.mark.parametrize("order", [1, -1])
def test_logs_add_up_in_any_order_and_only_once(imports, order):
    logs = [record("a", 24, spills=8, stack=16), record("b"), linked("a", 40, "sm_80", stack=80)][::order]
    for log in logs:
        imports(log, toolkit="12.9")
    found = [(r["kernel"], r["producer"], r["registers"], r["stack"], r["spill_stores"]) for r in imports.rows()]
    assert found == [("a", "nvlink", 40, 80, 8), ("b", "ptxas", 32, 0, 0)]
    before = imports.dump()
    assert not any(imports(log, toolkit="12.9").changed for log in logs)
    assert imports.dump() == before


def test_a_record_that_was_cut_and_comes_again_is_one_kernel(imports):
    imports(record(smem=64).partition(" bytes smem")[0], record(smem=64), toolkit="12.9")
    assert [row["smem"] for row in imports.rows()] == [64]


def test_namesakes_are_all_kept_and_never_compared(imports):
    imports(record(registers=32) + record(registers=128), toolkit="12.4")
    imports(record(registers=200), toolkit="12.9")
    report = imports(record(registers=32), toolkit="12.9")
    assert "several sets of figures" in report.notes[0]
    assert sorted(row["registers"] for row in imports.rows()) == [32, 32, 128, 200]
    assert (len({row["kernel"] for row in imports.rows()}), imports.findings()) == (3, [])
    imports(record(registers=40), toolkit="12.9", replace=True)
    assert [row["registers"] for row in imports.rows(toolkit="12.9")] == [40]


def test_constants_are_compared_only_within_a_module(imports):
    def module(size, symbol):
        return f"ptxas info    : 0 bytes gmem, {size} bytes cmem[3]\n" + record(symbol)

    imports(module(100, "a"), toolkit="12.0")
    imports(module(64000, "b"), toolkit="12.4")
    assert imports.findings() == []
    imports(module(65000, "b"), toolkit="12.9")
    assert [finding.first_bad for finding in imports.findings()] == ["12.9"]


def test_arch_only_fills_gaps(imports):
    imports(record("a", arch="sm_75") + linked("a", 50) + linked("b"), toolkit="12.9", arch="8.6")
    assert [(row["kernel"], row["arch"], row["registers"]) for row in imports.rows()] == [
        ("a", "sm_75", 50),
        ("b", "sm_86", 32),
    ]


def test_only_what_was_read_is_stored(imports):
    log = "export TOKEN=hunter2\ncurl: error: hunter2 refused\n" + record()
    log += "hunter2 /home/ann/src/step.cu(3): warning #177-D: unused\n"
    log += "nvlink error   : Undefined reference to 'f' in 'C:\\Users\\ann lee\\step.obj'\n"
    log += "step.cu(9): error: #error read /docs/build/cuda, not /home/ann/notes\n"
    report = imports(log, toolkit="12.9")
    assert [diagnostic.message for diagnostic in report.builds[0].diagnostics] == [
        "step.cu(3): warning #177-D: unused",
        "Undefined reference to 'f' in 'step.obj'",
        "step.cu(9): error: #error read /docs/build/cuda, not <home>/notes",
    ]
    stored = "".join(imports.dump()) + imports.ask(lambda connection: load_log(connection, 1))
    assert "hunter2" not in stored
    assert "/ann" not in stored


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress, tarred, lambda log: zipped({"a": log})])
def test_packed_logs(imports, pack):
    imports(pack(record(registers=77).encode("utf-16")), toolkit="12.9")
    assert [row["registers"] for row in imports.rows()] == [77]


def test_a_compressed_log_that_is_cut_off_gives_what_it_has(imports):
    packed = gzip.compress("".join(record(f"k{n}", n % 200 + 1) for n in range(300)).encode())
    report = imports(packed[: len(packed) // 2], toolkit="12.9")
    assert "cut off" in "".join(report.notes)
    assert len(imports.rows()) > 100
    assert all(row["registers"] == int(row["symbol"][1:]) % 200 + 1 for row in imports.rows())


TWO_TOOLKITS = "/opt/cuda-12.4/bin/nvcc a.cu\n/opt/cuda-12.9/bin/nvcc a.cu\n"


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("make: Nothing to be done\n", {}, "-Xptxas -v"),
        ("", {}, "-Xptxas -v"),
        (b"\x7fELF" + bytes(100), {}, "no compiled kernel"),
        (zipped({"a.dist-info/WHEEL": "1", "doc.txt": record()}), {}, "no compiled kernel"),
        (record(), {"toolkit": None}, "does not say which CUDA toolkit.*--toolkit"),
        (TWO_TOOLKITS + record(), {"toolkit": None}, "names CUDA 12.4 and 12.9"),
        (linked(), {}, "--arch"),
        (ERROR, {}, "--arch.*too much shared data"),
        (record(), {"toolkit": "latest"}, "not a CUDA version"),
        (record(), {"revision": " "}, "needs a name"),
        (b"\x1f\x8b" + bytes(30), {}, "cannot read"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"deep")))), {}, "more than 3 deep"),
        (gzip.compress(bytes(3_000_000)), {}, "more than 500 times"),
        (zipped({"zeros": bytes(3_000_000)}), {}, "more than 500 times"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refused_import_writes_nothing(imports, monkeypatch, file, options, message):
    monkeypatch.setattr(limits, "GROWTH_COUNTS_FROM_BYTES", 10**6)
    with pytest.raises(InputError, match=message):
        imports(file, **{"toolkit": "12.9"} | options)
    assert not imports.db.exists()


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 600), ("MOST_UNPACKED_BYTES", 600), ("MOST_RECORDS", 2)])
def test_one_file_beyond_a_limit_refuses_all(imports, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="beyond the limits"):
        imports(record(), gzip.compress((record("a") + record("b") + record("c")).encode()), toolkit="12.9")
    assert not imports.db.exists()


def test_a_case_that_is_built_takes_no_imports(imports, database):
    with database.write() as connection:
        case_id = store_case(connection, "mine", "default", CaseSettings())
        store_revision(connection, case_id, "abc", Recipe((Unit("a.cu", ()),), {}), {})
    before = imports.dump()
    with pytest.raises(InputError, match="another --case"):
        imports(record(), toolkit="12.9", case="mine")
    assert imports.dump() == before


@pytest.mark.parametrize(
    ("registers", "block_size", "severity"), [(72, None, "minor"), (72, 1024, "critical"), (96, None, "major")]
)
def test_a_log_does_not_say_that_a_kernel_may_get_1024_threads(imports, registers, block_size, severity):
    imports(record(registers=64), toolkit="12.4", block_size=block_size)
    imports(record(registers=registers), toolkit="12.9")
    assert [finding.severity for finding in imports.findings()] == [severity]
    assert [str(kernel.lead.severity) for kernel in compared(imports).kernels.listed["hurt"]] == [severity]
