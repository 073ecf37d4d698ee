"""Binaries give what the real compilers printed as they built them."""

import gzip
import random
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest
from elftools.elf.elffile import ELFFile
from ptxwatch.analysis.compare.revisions import compare_revisions
from ptxwatch.analysis.compare.rows import records
from ptxwatch.collector.compilers import compile_command, outputs, tool_command
from ptxwatch.collector.imports.binaries import read_binary
from ptxwatch.collector.imports.limits import Allowance
from ptxwatch.common.errors import InputError
from ptxwatch.db.device_code import load_device_code
from real_toolkits import toolkit

SOURCE = Path(__file__).with_name("kernels.cu")
PACKED = ("-Xfatbin", "-compress-all")


def targets(*numbers):
    return tuple(f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers)


@pytest.fixture(scope="module")
def nvcc(runner):
    @cache
    def run(spec, *arguments):
        out = Path(mkdtemp(dir=runner.scratch))
        arguments = [*map(str, arguments), "-Xptxas", "-v", "-Xnvlink", "-v", "-o", str(out / "product")]
        outcome = runner.run(tool_command(toolkit(spec), arguments, cwd=out, out=out, timeout=300))
        assert outcome.succeeded, outcome.output
        return (out / "product").rename(out / "product.o"), outcome.output

    return run


def archive(*objects):
    members = (f"{path.name:16}{0:<12}{0:<6}{0:<6}{644:<8}{path.stat().st_size:<10}`\n" for path in objects)
    return b"!<arch>\n" + b"".join(
        head.encode() + path.read_bytes() for head, path in zip(members, objects, strict=True)
    )


def figures(imports, case, *names):
    rows = imports.rows(case=case)
    return {(row["kernel"], row["arch"]): [row[name] for name in ("registers", "smem", *names)] for row in rows}


@pytest.mark.parametrize(
    ("spec", "arguments", "kernels"),
    [
        ("12.0", ("-c", *targets("80", "90a"), *PACKED), 6),
        ("latest", ("-c", *targets("90a", "100f"), *PACKED), 6),
        ("latest", ("-fatbin", "--concat", "-lineinfo", "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]"), 6),
        ("latest", ("-fatbin", "--concat", "--compress-mode=speed", *targets("100f", "120a")), 6),
        ("latest", ("-cubin", "-ewp", "-arch=sm_90"), 3),
        ("12.0", ("-cubin", "-arch=sm_90a"), 3),
        ("latest", ("-cubin", "-arch=sm_100f"), 3),
    ],
)
def test_a_binary_agrees_with_its_log(imports, nvcc, spec, arguments, kernels):
    binary, log = nvcc(spec, *arguments, SOURCE)
    imports(binary, case="binary")
    imports(log, case="log", toolkit=toolkit(spec).version)
    assert figures(imports, "binary", "stack") == figures(imports, "log", "stack")
    rows = imports.rows(case="binary")
    assert len(rows) == kernels
    assert {row["version"] for row in rows} == {"12.0" if spec == "12.0" else toolkit(spec).version}
    assert {(row["smem"], row["max_threads"], row["spill_stores"]) for row in rows} == {
        (0, None, None),
        (32, 128, None),
        (2048, 128, None),
    }


@pytest.mark.parametrize(("spec", "archs"), [("12.0", ("90",)), ("12.9", ("90", "100"))])
def test_a_linked_library_agrees_with_nvlink(imports, nvcc, spec, archs):
    unlinked, compiled = nvcc(spec, "-dc", *targets(*archs), SOURCE)
    linked, link = nvcc(spec, "-dlink", *targets(*archs), unlinked)
    imports(archive(unlinked, linked), case="binary")
    imports(compiled, link, case="log", toolkit=spec)
    assert figures(imports, "binary", "cumulative_stack") == figures(imports, "log", "cumulative_stack")
    assert {(row["producer"], row["spill_stores"]) for row in imports.rows(case="log")} == {("nvlink", 0)}
    assert len({row["version"] for row in imports.rows(case="binary")}) == 1

    imports(archive(unlinked), case="archive")
    imports(compiled, case="compiled", toolkit=spec)
    assert figures(imports, "archive", "stack") == figures(imports, "compiled", "stack")
    assert {row["producer"] for row in imports.rows(case="archive")} == {"unlinked cubin"}


def test_nvrtc_11(imports, runner):
    out = Path(mkdtemp(dir=runner.scratch))
    (out / "k.cu").write_text("__global__ void k(float* p) { p[0] = p[1] / p[2]; }")
    command = compile_command(toolkit("11.2"), source="k.cu", arch="sm_70", flags=(), cwd=out, out=out, timeout=300)
    imports(runner.run(command).output, case="log", toolkit="11.2:nvrtc")
    imports(outputs(out)[0], case="binary")
    assert figures(imports, "binary", "toolkit", "cmem") == figures(imports, "log", "toolkit", "cmem")


def test_a_wheel_and_a_compressed_object_hold_the_same(imports, nvcc):
    binary, _ = nvcc("12.0", "-c", *targets("80", "90a"), *PACKED, SOURCE)
    with zipfile.ZipFile(imports.folder / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.write(binary, "a/_native.so")
    report = imports(imports.folder / "a.whl", toolkit="12.9")
    assert "stored as that and not as 12.9" in report.notes[0]
    assert len(imports.rows(version="12.0")) == 6
    assert not imports(gzip.compress(binary.read_bytes())).changed


def test_the_size_of_the_device_code_is_that_of_its_section(imports, nvcc):
    binary, _ = nvcc("12.0", "-c", *targets("80", "90a"), *PACKED, SOURCE)
    only_ptx, _ = nvcc("12.0", "-fatbin", "-arch=compute_80", SOURCE)
    report = imports(binary, only_ptx)
    code = imports.ask(lambda connection: load_device_code(connection, {row["build"] for row in imports.rows()}))
    assert code == report.device_code
    assert list(code.by_arch) == ["sm_80", "sm_90a", "compute_80", "other"]
    with binary.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".nv_fatbin")
        assert code.total == section.data_size + only_ptx.stat().st_size


def test_compare_shows_the_size_of_the_device_code(imports, nvcc):
    builds = [nvcc("12.0", "-c", *archs, *PACKED, SOURCE)[0] for archs in (targets("80", "90a"), targets("80"))]
    old, new = (imports(binary, revision=label).device_code for label, binary in zip("12", builds, strict=True))
    found = imports.ask(lambda connection: records(connection, compare_revisions(connection, "1", "2")))
    sizes = {row["part"]: (row["bytes_before"], row["bytes_after"]) for row in found if row["record"] == "device_code"}
    assert sizes["whole"] == (old.total, new.total)
    assert sizes["sm_90a"] == (old.by_arch["sm_90a"], 0)


def test_ptx_alone_has_no_figures(imports, nvcc):
    with pytest.raises(InputError, match=r"(?s)-arch=sm_80.*1 PTX or LTO module"):
        imports(nvcc("12.0", "-fatbin", "-arch=compute_80", SOURCE)[0])


def test_damaged_binaries_are_counted_or_refused(nvcc):
    seeded = random.Random(7)
    left_out = 0
    for arguments in (("-cubin", "-arch=sm_90a"), ("-c", *targets("80", "90a"), *PACKED)):
        whole = nvcc("12.0", *arguments, SOURCE)[0].read_bytes()
        for _ in range(150):
            data = bytearray(whole[: seeded.choice([len(whole), seeded.randrange(len(whole))])])
            for at in seeded.sample(range(len(data)), min(len(data), 20)):
                data[at] = seeded.choice([0, 255, seeded.randrange(256)])
            with suppress(InputError):
                left_out += read_binary("damaged", bytes(data), Allowance()).left_out.total()
    assert left_out > 100
