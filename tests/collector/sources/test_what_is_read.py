"""Builds from the copy give what the tree gives, and a revision holds all that a compiler read."""

import os
import sqlite3
from contextlib import closing

import pytest
from nights import request, run
from ptxwatch.collector.build import execute
from ptxwatch.collector.sources.snapshot import snapshot
from ptxwatch.db.database import Database
from ptxwatch.jobs.run import prepare, run_matrix

KERNEL = "__global__ void k(char* p) { __shared__ char s[SIZE]; s[*p] = 1; __syncthreads(); *p = s[p[1]]; }\n"
PASTING = "#define S(x) #x\n#define TEXT(x) S(x)\n"
NVCC, NVRTC = "12.0", "11.3"
both_compilers = pytest.mark.parametrize("spec", [NVCC, NVRTC])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else os.fsencode(text))


def project(folder, spec, head, files=(), settings="", archs=("sm_80",)):
    top = f"toolkits = ['{spec}']\narchs = {list(archs)}\nrunner = 'host'\n[cases.k]\nsources = ['k.cu']\n"
    write(folder, {"k.cu": f"{head}\n{KERNEL}", "ptxwatch.toml": top + settings, **dict(files)})
    return folder


def query(folder, sql):
    with closing(sqlite3.connect(folder / "ptxwatch.db")) as connection:
        return [row[0] for row in connection.execute(sql)]


def sizes(folder):
    """The SIZE of each build of the newest revision."""
    report = run(folder)
    assert not report.problems
    newest = "SELECT id FROM revisions ORDER BY last_seen DESC LIMIT 1"
    sql = "SELECT coalesce(smem, reason) FROM builds b LEFT JOIN measurements ON build_id = b.id"
    return query(folder, f"{sql} WHERE revision_id = ({newest}) ORDER BY arch")


@both_compilers
def test_headers_that_only_the_compiler_names_are_frozen_and_watched(tmp_path, spec):
    files = {"inc/fast.h": "#include TEXT(more.h)", "inc/more.h": "#define SIZE 16", "inc/slow.h": ""}
    project(tmp_path, spec, f"{PASTING}#include TEXT(fast.h)", files, "includes = ['inc']")
    assert sizes(tmp_path) == [16]
    assert query(tmp_path, "SELECT key FROM revisions, json_each(recipe, '$.files')") == [
        "inc/fast.h",
        "inc/more.h",
        "k.cu",
    ]
    assert query(tmp_path, "SELECT planned FROM runs") == [1]
    again = run(tmp_path)
    assert (again.compiled, again.unchanged) == (0, 1)
    write(tmp_path, {"inc/more.h": "#define SIZE 32"})
    assert sizes(tmp_path) == [32]


def test_archs_that_ask_for_different_headers_share_one_revision(tmp_path):
    head = f"{PASTING}#define OF(arch) TEXT(arch/size.h)\n#include OF(__CUDA_ARCH__)"
    files = {"700/size.h": "#define SIZE 16", "800/size.h": "#define SIZE 32"}
    project(tmp_path, NVRTC, head, files, archs=("sm_70", "sm_80", "sm_120"))
    assert run(tmp_path).summary() == "3 builds: 2 ok, 1 unsupported, 0 unchanged."
    assert sizes(tmp_path)[1:] == [16, 32]
    assert query(tmp_path, "SELECT count(*) FROM revisions") == [1]


def test_a_header_that_was_missing_is_noticed_when_it_comes(tmp_path):
    project(tmp_path, NVRTC, f"{PASTING}#include TEXT(generated.h)")
    assert "generated.h" in sizes(tmp_path)[0]
    write(tmp_path, {"generated.h": "#define SIZE 16"})
    assert sizes(tmp_path) == [16]


def test_nvrtc_tells_of_a_nested_header_outside_the_copy(tmp_path):
    write(tmp_path, {"size.h": "#define SIZE 16"})
    files = {"a.h": f'#define ID(x) x\n#include ID("{tmp_path}/size.h")'}
    folder = project(tmp_path / "src", NVRTC, '#include "a.h"', files)
    assert sizes(folder) == [16]
    write(tmp_path, {"size.h": "#define SIZE 32"})
    assert sizes(folder) == [32]


def test_a_header_of_the_users_that_the_toolkit_includes_is_used(tmp_path):
    files = {"inc/limits.h": "#include_next <limits.h>\n#define SIZE 16"}
    project(tmp_path, NVCC, "#ifndef SIZE\n#define SIZE 8\n#endif", files, "flags = ['-Xcompiler', '-Iinc']")
    assert sizes(tmp_path) == [16]


@both_compilers
def test_a_header_by_a_pasted_absolute_path_is_in_the_revision_even_if_it_fails(tmp_path, spec):
    write(tmp_path, {"build-1/a.h": '#include "b.h"', "build-1/b.h": "#error not yet"})
    folder = project(tmp_path / "src", spec, f'#define ID(x) x\n#include ID("{tmp_path}/build-1/a.h")')
    assert "not yet" in sizes(folder)[0]
    write(tmp_path, {"build-1/b.h": "#define SIZE 16"})
    assert sizes(folder) == [16]

    prepared = prepare(request(folder, rebuild=True))
    write(tmp_path, {"build-1/b.h": "#define SIZE 32"})
    with Database(prepared.db) as database:
        (problem,) = run_matrix(prepared, database).problems
    assert f"these changed: {tmp_path}/build-1/b.h" in problem
    assert query(folder, "SELECT smem FROM measurements") == [16]


@pytest.mark.parametrize(
    "head", ['#include "{}/c.h"', "#include CONFIG", '#ifndef CONFIG\n#define CONFIG "a.h"\n#endif\n#include CONFIG']
)
def test_an_edit_during_the_run_does_not_reach_a_header_by_absolute_path(tmp_path, head):
    write(tmp_path, {"c.h": "#define SIZE 16"})
    folder = project(tmp_path / "src", NVRTC, head.format(tmp_path), {}, f"macros.CONFIG = '\"{tmp_path}/c.h\"'")
    prepared = prepare(request(folder))
    write(tmp_path, {"c.h": "#define SIZE 32"})
    with Database(prepared.db, create=True) as database:
        assert not run_matrix(prepared, database).problems
    assert query(folder, "SELECT smem FROM measurements") == [16]
    assert sizes(folder) == [32]


def linked_project(tmp_path, spec, library):
    write(tmp_path, {"shared/config.h": "#define SIZE 16", "shared/lib/lib.h": library})
    folder = project(tmp_path / "app", spec, '#include "lib/lib.h"\n#include "config.h"', {"config.h": ""})
    (folder / "lib").symlink_to("../shared/lib")
    return folder


def test_a_step_up_from_a_linked_folder_leads_where_it_does_in_the_tree(tmp_path):
    assert sizes(linked_project(tmp_path, NVRTC, '#include "../config.h"')) == [16]


def test_such_a_step_in_a_pasted_name_is_no_result(tmp_path):
    folder = linked_project(tmp_path, NVCC, f"{PASTING}#include TEXT(../config.h)")
    assert "cannot lead to" in run(folder).problems[0]
    assert query(folder, "SELECT status FROM builds") == []


def test_a_path_through_a_folder_with_no_header_of_its_own(tmp_path):
    files = {"empty/unused.h": "", "a.h": '#include "../app/b.h"', "b.h": "#define SIZE 16"}
    assert sizes(project(tmp_path / "app", NVRTC, '#include "empty/../a.h"', files)) == [16]


@both_compilers
def test_pragma_once_tells_equal_files_apart_and_knows_a_link(tmp_path, spec):
    header = "#pragma once\n+ 16\n"
    head = 'constexpr int SIZE = 0\n#include "a.h"\n#include "b.h"\n#include "link.h"\n;'
    project(tmp_path, spec, head, {"a.h": header, "b.h": header})
    (tmp_path / "link.h").symlink_to("b.h")
    assert sizes(tmp_path) == [32]


def test_a_copy_is_mended_before_a_build_and_checked_after_it(tmp_path, monkeypatch):
    project(tmp_path, NVRTC, f'// {tmp_path}\n#include "a.h"', {"a.h": "#define SIZE 16"})
    ((_, revision),) = prepare(request(tmp_path)).cases
    copy = snapshot(revision.recipe, revision.contents.__getitem__)
    assert (copy / "k.cu").stat().st_mtime >= (tmp_path / "k.cu").stat().st_mtime
    (copy / "k.cu").unlink()
    (copy / "a.h").write_text("#define SIZE 32")
    assert sizes(tmp_path) == [16]

    def cleaned_meanwhile(*arguments, **options):
        (copy / "a.h").unlink()
        return build(*arguments, **options)

    build = execute.build
    monkeypatch.setattr(execute, "build", cleaned_meanwhile)
    assert "changed the copy" in run(tmp_path, rebuild=True).problems[0]
    assert query(tmp_path, "SELECT status FROM builds") == ["ok"]


@both_compilers
def test_a_byte_order_mark_a_nul_and_a_latin1_name_do_no_harm(tmp_path, spec):
    project(tmp_path, spec, '// \0\n#include "caf\udce9.h"', {"caf\udce9.h": "\ufeff#define SIZE 16\r\n"})
    assert sizes(tmp_path) == [16]


def test_utf16_fails_under_nvrtc_as_it_does_under_nvcc(tmp_path):
    project(tmp_path, NVRTC, "", {"k.cu": KERNEL.encode("utf-16")})
    assert "Save it as UTF-8" in sizes(tmp_path)[0]


@pytest.mark.parametrize(
    "flags",
    [
        ["-Xcompiler=-iquote,wrong", "-isystem=right"],
        ["-Xcompiler=-idirafter,wrong", "-isystem=right"],
        ["-Iwrong", "-Iright", "-isystem=wrong"],
    ],
)
def test_folders_are_searched_as_gcc_searches_them(tmp_path, flags):
    files = {"right/c.h": "#define SIZE 16", "wrong/c.h": "#define SIZE 32", "wrong/own.h": ""}
    assert sizes(project(tmp_path, NVCC, '#include <c.h>\n#include "own.h"', files, f"flags = {flags}")) == [16]


def test_a_generators_line_marker_reads_nothing(tmp_path):
    project(tmp_path, NVCC, f'# 1 "{tmp_path}/stencil.in" 1\n#define SIZE 16', {"stencil.in": "private"})
    assert sizes(tmp_path) == [16]
    assert query(tmp_path, "SELECT key FROM revisions, json_each(recipe, '$.files')") == ["k.cu"]
