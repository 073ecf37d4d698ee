"""Logs as they really arrive."""

import json
import textwrap

import pytest
from made_up_logs import contents_of, kernels_in, linked, record
from ptxwatch.collector.imports.logs import IN_DOUBT

LONG = "_ZN6solver4stepI" + "N6detail4TileILi64EEE" * 12 + "EEvPf"
LOG = record("first", 40, stack=16, spills=8, smem=4096) + record(LONG, 72, "sm_90a", stack=48, spills=24, smem=512)


def each_line(change):
    return "".join(f"{change(line)}\n" for line in LOG.splitlines())


def wrapped(line, width):
    return "\n".join(textwrap.wrap(line, width, drop_whitespace=False))


FORMS = {
    "msbuild": each_line("  12>  {}".format),
    "old msbuild": LOG.replace("ptxas info    :", "1>ptxas : info :"),
    "pip": each_line("      {}".format),
    "buildkit": each_line("#14 312.5 {}".format),
    "github": each_line("2026-03-01T10:00:00.1234567Z {}".format),
    "logging": each_line("[10:00:01] info: {}".format),
    "xla": each_line("I0000 00:00:17.5 27 subprocess_compilation.cc:348] {}".format),
    "nvrtc": LOG.replace("\n    ", "\nptxas         .     "),
    "colours": LOG.replace("ptxas info", "\x1b[01mptxas \x1b[36minfo\x1b[m\x1b[K").replace("Used ", "Used \x1b[1m"),
    "crlf": LOG.replace("\n", "\r\n"),
    "cr": LOG.replace("\n", "\r"),
    "utf-8 with a mark": LOG.encode("utf-8-sig"),
    "utf-16": LOG.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": LOG.encode("utf-16-be"),
    "curly quotes": LOG.replace(" '", " \u2018").replace("'", "\u2019"),
    "curly quotes in a code page": LOG.replace(" '", " \u2018").replace("'", "\u2019").encode("cp1252"),
    "no-break spaces": LOG.replace(" ", "\xa0"),
    "powershell at 120": each_line(lambda line: wrapped(line, 120)),
    "powershell at 80": each_line(lambda line: wrapped(line, 80)),
    "json": json.dumps({"stderr": LOG}),
    "python": repr(LOG.encode()),
    "docker json": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "no last line end": LOG.rstrip(),
    "a line of megabytes": "ptxas info " * 200_000 + "\n" + LOG,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_figures(form):
    contents = contents_of(FORMS[form])
    found = {key: (k.registers, k.stack, k.spill_stores, k.smem, k.cmem) for key, k in kernels_in(contents).items()}
    assert found == {
        ("first", "sm_80"): (40, 16, 8, 4096, ((0, 360),)),
        (LONG, "sm_90a"): (72, 48, 24, 512, ((0, 360),)),
    }
    assert not +contents.left_out


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("Cuda compilation tools, release 12.4, V12.4.131", "12.4.131"),
        ("-- The CUDA compiler identification is NVIDIA 12.6.85 with host compiler GNU 13.2.0", "12.6.85"),
        ("[3/9] /opt/cuda/12.4.1/bin/nvcc -c a.cu", "12.4"),
        (r'"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v11.8\bin\nvcc.exe" -c a.cu', "11.8"),
        ("Found CUDA installation: /usr/local/cuda, version 12.1", "12.1"),
        ("nvc++ -gpu=cc80,cuda12.2,ptxinfo a.cpp", "12.2"),
        ("| NVIDIA-SMI 550.54  Driver Version: 550.54  CUDA Version: 12.4 |", None),
        ("g++ -I/usr/local/cuda-12.2/include a.cpp", None),
    ],
)
def test_only_the_compiler_names_the_toolkit(line, version):
    assert contents_of(f"{line}\n{LOG}").versions == ({version} if version else set())


def test_a_line_that_may_be_cut_leaves_the_rest_unknown():
    (kernel,) = kernels_in(contents_of(record(smem=4096).partition("96 bytes")[0])).values()
    assert (kernel.registers, kernel.smem, kernel.cmem) == (32, None, None)


def test_excerpts_and_filtered_logs():
    lines = LOG.splitlines(keepends=True)
    filtered = kernels_in(contents_of("".join(line for line in lines if "Compiling" in line or "Used" in line)))
    assert [(kernel.registers, kernel.stack) for kernel in filtered.values()] == [(40, None), (72, None)]
    assert kernels_in(contents_of("".join(lines[1:4])))["first", None].stack == 16


def test_mixed_records_are_counted_and_their_neighbours_kept():
    a, b = record("a", 10).splitlines(keepends=True), record("b", 20).splitlines(keepends=True)
    contents = contents_of(record("before") + "".join([*a[:3], *b, a[3]]) + record("after"))
    assert ({symbol for symbol, _ in kernels_in(contents)}, contents.left_out[IN_DOUBT]) == ({"before", "after"}, 2)
    recovered = kernels_in(contents_of("".join([a[0], *b, *a[1:]])))
    assert (recovered["a", "sm_80"].registers, recovered["b", "sm_80"].registers) == (10, 20)


def test_a_killed_compiler_spoils_only_its_neighbour():
    killed = "".join(record("killed").splitlines(keepends=True)[:3])
    contents = contents_of(killed + "".join(record(f"k{n}", n + 10) for n in range(50)))
    assert {s: k.registers for (s, _), k in kernels_in(contents).items()} == {f"k{n}": n + 10 for n in range(1, 50)}
    assert contents.left_out[IN_DOUBT] == 2


def test_the_reserve_is_taken_off_only_where_it_was_counted(imports):
    dump = "Fatbin elf code:\narch = sm_120\nResource usage:\n Function dumped:\n"
    dump += "  REG:9 STACK:UNKNOWN SHARED:3072 LOCAL:0 CONSTANT[0]:904 TEXTURE:0 SURFACE:0 SAMPLER:0\n"
    dump += " Function callee:\n  REG:0 STACK:0 SHARED:0 LOCAL:0 TEXTURE:0 SURFACE:0 SAMPLER:0\n"
    links = [linked(arch=arch, smem=size) for arch, size in (("sm_80", 2048), ("sm_90", 3072), ("sm_100", 2048))]
    imports(dump, *links, record("whole", arch="sm_90", smem=2048), toolkit="12.9")
    assert [row["smem"] for row in imports.rows()] == [2048] * 5
    (dumped,) = imports.rows(producer="cuobjdump")
    assert (dumped["stack"], dumped["spill_stores"]) == (None, None)


def test_an_advisory_belongs_to_the_next_record_of_its_kernel(imports):
    advisory = "ptxas info    : (C7510) Potential Performance Loss: serialized in the function 'step'\n"
    imports(record(arch="sm_80") + advisory + record(arch="sm_90a"), toolkit="12.9")
    assert [(row["arch"], bool(row["advisories"])) for row in imports.rows()] == [("sm_80", False), ("sm_90a", True)]


def test_a_device_function_is_charged_to_no_kernel(imports):
    function = "ptxas info    : Function properties for helper\n"
    function += "    64 bytes stack frame, 60 bytes spill stores, 56 bytes spill loads\n"
    report = imports(record() + function, toolkit="12.9")
    (row,) = imports.rows()
    assert (row["spill_stores"], row["callee_spill_stores"]) == (0, None)
    assert "helper has 60 bytes spill stores" in report.builds[0].diagnostics[0].message


def test_a_log_that_went_through_cxxfilt():
    name = "void ns::step<float, (ns::Mode)2>(float const*, int)"
    dump = f" Function {name}:\n  REG:9 STACK:8 SHARED:0 LOCAL:0 CONSTANT[0]:360 TEXTURE:0 SURFACE:0 SAMPLER:0\n"
    found = kernels_in(contents_of(record(name, stack=16) + linked(name, arch="sm_90", stack=24) + dump))
    assert {key: k.stack for key, k in found.items()} == {(name, "sm_80"): 16, (name, "sm_90"): 24, (name, None): 8}


def test_another_program_s_words_are_no_record():
    assert not +contents_of("  Function setup:\nUsed 3 registers of the timer\n").left_out


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ('finish.cu(2): error: identifier "cudaThreadSynchronize" is undefined', "failed"),
        ('/src/util.hpp(12): error: namespace "cub" has no member "Max"', "failed"),
        ("main.cpp:3:10: fatal error: nvToolsExt.h: No such file or directory", "failed"),
        (r"2>C:\src\main.cpp(3,9): error C2065: 'x': undeclared identifier", "failed"),
        ("nvlink error   : Undefined reference to '_Z1fv' in 'a.o'", "failed"),
        ("main.cpp:(.text+0x9): undefined reference to `step()'", "failed"),
        ("collect2: error: ld returned 1 exit status", "failed"),
        ("main.cpp:3:10: warning: unused variable 'error' [-Wunused-variable]", "ok"),
        ("[4/9] Building error.cpp.o: nvcc -Werror all-warnings", "ok"),
        ("test.py:3: error: the tolerance is exceeded", "ok"),
    ],
)
def test_a_compile_or_link_error_fails_the_build_beside_figures(imports, line, status):
    assert [build.status for build in imports(f"{record()}{line}\n", toolkit="12.9").builds] == [status]
    assert [row["status"] for row in imports.rows()] == [status]


def spill_warning(symbol):
    figures = "96 bytes spill stores, 128 bytes spill loads"
    return f"ptxas warning : Registers are spilled to local memory in function '{symbol}', {figures}\n"


def test_a_spill_warning_gives_its_figures(imports):
    imports(record(), toolkit="12.4")
    imports(spill_warning("step"), toolkit="12.6", arch="sm_80")
    (finding,) = imports.findings()
    assert finding.summary == "spill stores 0 -> 96, spill loads 0 -> 128 bytes in 12.6: first spills"
    imports(record(spills=96), toolkit="12.6")
    assert [row["registers"] for row in imports.rows(version="12.6")] == [32]


def test_a_spill_warning_makes_no_kernel_of_a_device_function_or_of_another_arch(imports):
    function = "ptxas info    : Function properties for helper\n"
    function += "    96 bytes stack frame, 96 bytes spill stores, 128 bytes spill loads\n"
    log = spill_warning("step") + spill_warning("helper") + record(spills=96) + function + record("other", arch="sm_90")
    assert not imports(log, toolkit="12.9").notes
    assert {(row["kernel"], row["arch"]) for row in imports.rows()} == {("step", "sm_80"), ("other", "sm_90")}


def test_an_excerpt_that_begins_at_a_kernels_properties_is_that_kernel(imports):
    excerpt = record("first", 99, stack=16, spills=8).partition("\n")[2]
    (build,) = imports(excerpt + record("second"), toolkit="12.9").builds
    assert build.diagnostics == []
    assert [(row["kernel"], row["registers"], row["arch"]) for row in imports.rows()] == [
        ("first", 99, "sm_80"),
        ("second", 32, "sm_80"),
    ]
    report = imports(excerpt + record("first", arch="sm_90"), toolkit="13.0")
    assert ([row["registers"] for row in imports.rows(version="13.0")], "--arch" in report.notes[0]) == ([32], True)


def test_every_sort_of_advisory_is_read(imports):
    module = "ptxas info    : 0 bytes gmem\n"
    wait = "ptxas info    : (C7517) warpgroup.wait is injected in around line 9 by compiler in function 'waits'\n"
    nameless = "ptxas info    : (C7508) Potential Performance Loss: 'setmaxnreg' ignored to allow debugging.\n"
    log = nameless + module + record("alone") + wait + nameless + module + record("waits") + record("beside")
    imports(log, toolkit="12.9")
    codes = {row["kernel"]: [each["code"] for each in row["advisories"] or ()] for row in imports.rows()}
    assert codes == {"alone": ["C7508"], "waits": ["C7517"], "beside": []}
