"""A build that is not compiled must be stored just as a compile would have stored it."""

import re

import pytest
from ptxwatch.collector.build.reuse.citations import SourceLine, cited_in
from ptxwatch.collector.sources.comments import code_lines
from ptxwatch.containers.host import HostRunner
from ptxwatch.db.builds import load_log
from ptxwatch.db.database import Database
from ptxwatch.db.schema import PARTS_OF_A_BUILD, builds
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix
from sqlalchemy import select

HEADER = """#pragma once
__constant__ float weights[8];
template <class T> __device__ float weigh(T index) {
  int unused;
  return index < 0u ? 0 : weights[index];
}
template <class T> __device__ float twice(T index) { return 2 * weigh(index); }
"""
SOURCE = """#include "shared.cuh"
namespace {
__global__ void hidden(float* x) { x[0] = twice(threadIdx.x); }
}
void* address() { return (void*)hidden; }
"""
PLAIN = '#include "shared.cuh"\n__global__ void k(float* x) { x[0] = twice(threadIdx.x); }\n'
COMMENT = "// Why.\n\n/* And\n   how. */\n" + "//\n" * 12


class Project:
    def __init__(self, folder, toolkit, source=PLAIN, header=HEADER, flags=()):
        self.folder, self._toolkit, self.flags = folder, toolkit, flags
        self.write("k.cu", source)
        self.write("shared.cuh", header)
        self.write("ptxwatch.toml", "")
        self.run()

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def comment_on(self, name):
        self.write(name, COMMENT + (self.folder / name).read_text())

    def run(self, rebuild=False):
        """The build's row and what hangs off it, less what differs between two compiles of one text."""
        where = {"config": self.folder / "ptxwatch.toml", "db": self.folder / "ptxwatch.db", "runner": "host"}
        what = {"toolkits": [self._toolkit], "archs": ["sm_80"], "flags": self.flags, "rebuild": rebuild}
        with Database(where["db"], create=True) as database:
            self.report = run_matrix(prepare(RunRequest([self.folder / "k.cu"], **what, **where)), database)
            assert self.report.problems == []
            with database.read() as connection:
                self.build = build = connection.execute(select(builds).filter_by(run_id=self.report.run_id)).one()
                parts = [
                    _without_hashes(repr({name: value for name, value in row.items() if name != "symbol_id"}))
                    for table in PARTS_OF_A_BUILD
                    for row in connection.execute(select(table).filter_by(build_id=build.id)).mappings()
                ]
                log = _without_hashes(re.sub(r".*Compile time.*\n", "", load_log(connection, build.id)))
        same = build.status, build.kernel_count, build.std, build.diagnostics, build.text_key, build.cited_lines
        return parts, log, same, re.sub(r"\S*scratch\S*", "", build.command)


def _without_hashes(text):
    return re.sub(r"(?<=_)[0-9a-f]{8}(?=_)", "", text)


@pytest.mark.parametrize(
    ("toolkit", "source", "flags"),
    [
        ("12.0", SOURCE + "#warning Old.\n", ()),
        ("12.9", SOURCE, ("-lineinfo",)),
        ("latest", SOURCE, ("-rdc=true",)),
        ("11.3", PLAIN, ()),
    ],
)
def test_comments_start_no_compiler_and_move_the_lines_of_messages(tmp_path, monkeypatch, toolkit, source, flags):
    project = Project(tmp_path, toolkit, source, flags=flags)
    cold = project.build
    project.write("shared.cuh", HEADER.replace("  int unused;", "  // Not yet.\n  int unused;"))
    project.comment_on("shared.cuh")
    project.comment_on("k.cu")
    started, run = [], HostRunner.run
    monkeypatch.setattr(HostRunner, "run", lambda self, command: started.append(command.argv) or run(self, command))
    taken = project.run()
    assert all(argv[-1] == "--dryrun" or not re.search("cicc|ptxas|cudafe|nvrtc", " ".join(argv)) for argv in started)
    assert bool(started) == ("#warning" in source)
    assert (project.build.reused, project.report.compiled) == (True, 0)
    assert "1 ok (1 reused)" in project.report.summary()
    assert (project.build.cpu_seconds, project.build.peak_memory) == (cold.cpu_seconds, cold.peak_memory)
    assert "shared.cuh(21): warning" in taken[1]
    assert taken == project.run(rebuild=True)
    assert not project.build.reused


@pytest.mark.parametrize(
    ("toolkit", "line", "flags"),
    [
        ("12.9", "__device__ int here() { return __LINE__; }", ()),
        ("12.9", "__device__ int here() { return __builtin_LINE(); }", ()),
        ("12.9", "", ("-G",)),
        ("12.9", "#include <cassert>\n__device__ void check(int x) { assert(x); }", ()),
        ("12.9", "#include <cub/util_debug.cuh>\nvoid check() { CubDebug(\n\ncudaGetLastError()\n\n); }", ()),
        ("12.9", "#if HERE < 12\n__device__ int early;\n#endif", ("-DHERE=__LINE__",)),
        ("12.9", "__device__ int here() { return HERE; }", ("-DHERE=__LINE__",)),
        ("11.3", "__device__ int here() { return __LINE__; }", ()),
        ("11.3", "__device__ void check(int x) { assert(x); }", ()),
        ("11.3", "__device__ int here() { return HERE; }", ("-DHERE=__LINE__",)),
    ],
)
def test_code_that_can_hold_its_line_is_compiled_only_when_lines_move(tmp_path, toolkit, line, flags):
    project = Project(tmp_path, toolkit, header=f"{HEADER}{line}\n", flags=flags)
    project.write("shared.cuh", f"{HEADER}{line}\n// The end.\n")
    project.run()
    assert project.build.reused
    project.comment_on("shared.cuh")
    project.run()
    assert not project.build.reused


@pytest.mark.parametrize(
    ("toolkit", "before", "after", "flags"),
    [
        ("12.9", "", "#warning New.", ()),
        ("12.9", "#warning Old.", "", ()),
        ("12.9", "", "#error Stop.", ()),
        ("12.9", '__device__ char text[] = R"(a\nb)";', '__device__ char text[] = R"(a\n\nb)";', ()),
        ("12.9", "", "#ifndef __CUDA_ARCH__\nint broken(\n#endif", ("-rdc=true",)),
        ("11.3", '__device__ char text[] = "a//b";', '__device__ char text[] = "a//bc";', ()),
        ("11.3", "#define A \\\n\nint x;", "#define A \\\nint x;", ()),
    ],
)
def test_an_edit_that_is_more_than_a_comment_is_compiled(tmp_path, toolkit, before, after, flags):
    project = Project(tmp_path, toolkit, header=f"{HEADER}{before}\n", flags=flags)
    project.write("shared.cuh", f"{HEADER}{after}\n")
    project.run()
    assert not project.build.reused


def test_a_comment_moves_no_line_of_another_file_that_holds_its_lines(tmp_path, monkeypatch):
    project = Project(tmp_path, "12.9", f"{PLAIN}__device__ int here = __LINE__;\n")
    project.comment_on("shared.cuh")
    with monkeypatch.context() as patch:
        patch.delattr(HostRunner, "run")
        taken = project.run()
    assert project.build.reused
    assert taken == project.run(rebuild=True)


def test_an_unused_macro_is_reused_and_so_is_a_comment_after_it(tmp_path, monkeypatch):
    project = Project(tmp_path, "12.9")
    project.write("shared.cuh", f"#define UNUSED\n{HEADER}")
    project.run()
    assert project.build.reused
    project.comment_on("shared.cuh")
    with monkeypatch.context() as patch:
        patch.delattr(HostRunner, "run")
        taken = project.run()
    assert project.build.reused
    assert taken == project.run(rebuild=True)


def test_a_comment_that_the_host_compiler_refuses_fails_the_build(tmp_path):
    project = Project(tmp_path, "12.9", flags=("-Xcompiler=-Werror=comment",))
    project.write("shared.cuh", f"/* One /* in another. */\n{HEADER}")
    project.run()
    assert project.build.status == "failed"


def test_a_changed_file_of_options_is_compiled(tmp_path):
    (tmp_path / "options").write_text("-O3")
    project = Project(tmp_path, "12.9", flags=(f"-Xptxas=--options-file={tmp_path / 'options'}",))
    project.write("options", "-O0")
    project.run()
    assert not project.build.reused


def test_other_flags_and_failed_builds_are_compiled(tmp_path):
    project = Project(tmp_path, "11.3")
    project.flags = ("-maxrregcount=16",)
    project.run()
    assert not project.build.reused
    project.write("k.cu", "__global__ void k() { wrong; }")
    project.run()
    project.comment_on("k.cu")
    project.run()
    assert (project.build.status, project.build.reused) == ("failed", False)
    assert "k.cu(17)" in project.build.reason


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"a; // b\n\n/* c\nd */\ne;\r\n", [(1, b"a;"), (5, b"e;")]),
        (b"// a \\\nb\nc", [(3, b"c")]),
        (b"f(\"/*\", '\"', 1'0); /* ' */\ng();", [(1, b"f(\"/*\", '\"', 1'0);"), (2, b"g();")]),
        (b"#include <a//b.h>\n", [(1, b"#include <a//b.h>")]),
        (b'R"(\n// a\n)"', [(0, b'R"(\n// a\n)"')]),
        (b"/* a *\\\n/ b; /* c */", [(0, b"/* a *\\\n/ b; /* c */")]),
    ],
)
def test_only_what_is_surely_a_comment_is_left_out(content, lines):
    assert list(code_lines(content)) == lines


def test_a_line_with_no_file_is_in_the_file_of_its_message():
    log = """./a.cuh(2): warning #186-D: pointless comparison (declared at line 9 of b.cuh)
  instantiation of "void f(T) [with T=int]" at line 3
  instantiation of "void g(T) [with T=int]" at line 4 of my dir/k.cu
/cuda/include/cub.cuh(5): warning #177-D: unused
(6): here
k.cu(7): here
ptxas info    : (C7517) warpgroup.wait is injected at line 8
"""
    places = [("a.cuh", 2), ("b.cuh", 9), ("a.cuh", 3), ("my dir/k.cu", 4), ("k.cu", 7)]
    assert cited_in(log) == {SourceLine(*place) for place in places}
