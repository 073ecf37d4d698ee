"""A bundle holds what a compiler read and used, and the database no file that is only mentioned."""

import json
import sqlite3
from contextlib import closing

import pytest
from bundles import NEW, texts, unpacked, write
from nights import run
from ptxwatch.common.blocks import to_plain
from ptxwatch.db.blobs import content_hash
from ptxwatch.evidence.bundle.export import contents_of

KERNEL = """
#include "inc/config.h"
#if 0
#include "private/config.h"
#endif
// #include "private/features.h"
#if __has_include("private/optional.h")
#define PASTE(a, b) a##b
#endif
__device__ char key_file[] = KEY_FILE;
__global__ void k(float* p, int i) {
    float v[PASTE(COU, NT)];
    #pragma unroll 1
    for (int j = 0; NEW && j < i; ++j) v[j] = p[j];
    *p = NEW ? v[i / 2] : i;
}
"""
PRIVATE = {f"private/{name}": f"// SECRET {name}" for name in ("config.h", "features.h", "optional.h", "service.key")}
FLAGS = ["-I.", "-DCOUNT=200", '-DKEY_FILE="private/service.key"', "-DTOKEN=SECRET", "-Xcompiler=-Wall,-DPIN=SECRET"]


def measured(folder, toolkits, name="k", head=""):
    first_bad = NEW.format(toolkits[1].replace(".", "0"))
    config = f"toolkits = {toolkits}\narchs = ['sm_80']\nrunner = 'host'\n"
    config += f"[cases.'{name}']\nsources = ['k.cu']\nflags = {json.dumps(FLAGS)}"
    write(folder, PRIVATE | {"k.cu": head + KERNEL, "ptxwatch.toml": config})
    write(folder, {"inc/config.h": '#include "nested.h"', "inc/nested.h": first_bad})
    assert not run(folder).problems


@pytest.mark.parametrize("toolkits", [["11.2", "11.3"], ["12.0", "12.9"]], ids=["nvrtc", "nvcc"])
def test_no_unread_file_no_unused_macro_and_no_user_name(tmp_path, monkeypatch, toolkits):
    monkeypatch.setenv("USER", "zebedee")
    measured(tmp_path, toolkits, name="zebedee/k.cu")
    place, bundle = unpacked(tmp_path, "local memory")
    assert [name for name, text in texts(place).items() if "SECRET" in text or "zebedee" in text] == []
    assert "nested.h" not in texts(place)["bad/k.cu.log"]
    assert sorted(bundle.sources) == ["inc/config.h", "inc/nested.h", "k.cu", "private/optional.h"]
    assert [flag for flag in bundle.flags if "-D" in flag] == ["-DCOUNT=200", '-DKEY_FILE="private/service.key"']
    assert all(each in to_plain(contents_of(bundle)) for each in (*bundle.sources, *bundle.flags))
    with closing(sqlite3.connect(tmp_path / "ptxwatch.db")) as connection:
        stored = {key for (key,) in connection.execute("SELECT hash FROM blobs")}
    named = [name for name, text in PRIVATE.items() if content_hash(text.encode()) in stored]
    assert named == ["private/config.h", "private/optional.h"]


def test_a_first_format_revision_with_an_absolute_include_builds_from_its_frozen_header(tmp_path):
    write(tmp_path, {"lib/extra.h": "// as measured"})
    measured(tmp_path / "src", ["11.2", "11.3"], head=f'#include "{tmp_path}/lib/extra.h"')
    as_it_was = "json_set(json_remove(recipe, '$.redirects', '$.live', '$.twins'), '$.outside', json_array(?))"
    with closing(sqlite3.connect(tmp_path / "src/ptxwatch.db")) as connection, connection:
        connection.execute(f"UPDATE revisions SET recipe = {as_it_was}", [f"{tmp_path}/lib"])
    write(tmp_path, {"lib/extra.h": "#error edited since"})
    place, _ = unpacked(tmp_path / "src", "local memory")
    assert texts(place)["source/_external/1/extra.h"] == "// as measured"
