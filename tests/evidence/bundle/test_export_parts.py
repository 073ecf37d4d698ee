import getpass
import socket

import pytest
from ptxwatch.collector.names.mangled import stable_symbol
from ptxwatch.common.errors import WorkError
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.evidence.bundle import archive
from ptxwatch.evidence.bundle.privacy import Scrubber
from ptxwatch.evidence.bundle.products import without_comments
from ptxwatch.evidence.bundle.script import ptxas_options
from ptxwatch.evidence.bundle.shipped import judge
from ptxwatch.evidence.bundle.sources import SourceAnonymizer
from ptxwatch.evidence.bundle.summary import without_edits
from ptxwatch.evidence.timing import Timing, timing_blocks


@pytest.fixture
def scrubber_of(monkeypatch):
    def make(user, home, host="gpu-node7", source=b"", **variables):
        for name, value in {"USER": user, "LOGNAME": user, "HOME": home, **variables}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        monkeypatch.setattr(getpass, "getuser", lambda: user)
        return Scrubber({}, [source])

    return make


@pytest.mark.parametrize(("user", "home"), [("root", "/root"), ("max", "/home/max"), ("nvidia", "/home/nvidia")])
def test_a_name_that_is_an_ordinary_word_is_left_alone(scrubber_of, user, home):
    scrubber = scrubber_of(user, home, host="build")
    code = b"x = max(a, b)/root + c /root + d /e/max; // square root, at most max/2\n#include <nvidia/build.h>\r\n\xe9"
    assert scrubber.source(code) == code
    prose = "max.f32 in root(): the build uses 0x10000 max, nvidia-cuda-nvcc, /rooted/tree"
    assert scrubber.text(prose) == prose
    assert scrubber.text(f"{home}/a.h(3): -I{home}/inc /scratch/{user}/b.h") == "<home>/a.h(3): -I<home>/inc <home>/b.h"


def test_paths_of_other_machines_hosts_and_addresses_go(scrubber_of):
    scrubber = scrubber_of("ada", "/home/ada", PROJECTS="/lustre/p4711", PIP_INDEX_URL="https://pkgs.corp.test/simple")
    text = "/home/grace/k.cu on gpu-node7 in /lustre/p4711/x from https://u:p@pkgs.corp.test/a host='pkgs.corp.test'"
    assert scrubber.text(text) == "<home>/k.cu on <name> in <path>/x from <address> host='<name>'"
    assert scrubber.text("/usr/include/stdio.h") == "/usr/include/stdio.h"


@pytest.mark.parametrize("separator", [", ", ",", "\n.b8 "])
def test_a_path_in_the_numbers_of_ptx_goes_and_keeps_its_length(scrubber_of, separator):
    def ptx(path):
        return ".b8 " + separator.join(map(str, path.encode() + b"\0")) + "\n.b8 t[5] = {1, 2, 200, 255, 7};"

    assert scrubber_of("ada", "/home/ada").ptx(ptx("/home/ada/cub.cuh")) == ptx("/xxxx/xxx/cub.cuh")


def test_a_macro_keeps_a_value_that_the_code_may_depend_on(scrubber_of):
    scrubber = scrubber_of("max", "/home/max", source=b"OP(a, b); REAL x;", REAL="double", KEY="k-0123456789ab")
    flags = ["-DOP=max", "-DREAL=double", "-DWHO=max", '-DSTAMP="on gpu-node7"', "-DKEY=k-0123456789ab", "-DON"]
    assert scrubber.flags(flags) == (*flags[:2], "-DWHO=xxx", '-DSTAMP="on xxxxxxxxx"', "-DKEY=" + "x" * 14, "-DON")


def test_a_short_name_that_a_macro_put_into_a_string_goes_from_the_ptx(scrubber_of):
    scrubber = scrubber_of("max", "/home/max")
    scrubber.flags(['-DWHO="by max"'])
    assert scrubber.ptx("{98, 121, 32, 109, 97, 120}; max.f32") == "{98, 121, 32, 120, 120, 120}; max.f32"


def test_a_home_folder_inside_a_revision_is_renamed(scrubber_of):
    files = {"ada/sim/k.cu": b'#include "../../shared/a.h"', "shared/a.h": b""}
    recipe = Recipe((Unit("k.cu"),), dict.fromkeys(files, ""), "ada/sim", ("ada/sim",))
    tree = SourceAnonymizer(recipe, scrubber_of("ada", "/home/ada")).tree(recipe, files)
    assert list(tree.under("source")) == ["source/user/sim/", "source/user/sim/k.cu", "source/shared/a.h"]


def test_ptx_loses_the_source_in_its_comments():
    ptx = '// V12.9.86\n.version 8.8\n//k.cu:3 x = secret;\n.file 1 "a//b.cu" /* secret */\n'
    assert without_comments(ptx) == '// V12.9.86\n.version 8.8\n\n.file 1 "a//b.cu" \n'


def test_only_the_flags_of_ptxas_reach_a_ptx_bundle():
    flags = ["-DSECRET=1", "-maxrregcount", "64", "-Xptxas=-O1,-v", "-fmad=false", "-lineinfo", "-Iinc"]
    assert list(ptxas_options(flags)) == ["-maxrregcount=64", "-O1", "-fmad=false", "--generate-line-info"]


@pytest.mark.parametrize("file", ["k_cu", "k" * 90 + "_cu"])
def test_the_script_knows_a_symbol_from_any_folder(file):
    def symbol(path_hash, kernel):
        namespace = f"_GLOBAL__N__{path_hash}_{len(file)}_{file}_783bf47f"
        return f"_ZN{len(namespace)}{namespace}{kernel}EPf"

    assert stable_symbol(symbol("270ca458", "4step")) == "_ZN12_GLOBAL__N_14stepEPf"
    assert judge.stable(symbol("270ca458", "4step")) == judge.stable(symbol("0b1c2d3e", "4step")) == "_ZN4stepEPf"
    assert judge.stable(f"__nv_static_{len(file)}_{file}__Z4statPi") == "_Z4statPi"


@pytest.mark.parametrize(
    ("status", "log", "failure", "verdict"),
    [
        (139, "nvcc error   : 'ptxas' died due to signal 11", "crashed", 0),
        (1, "k.cu(12): internal error: assertion failed", "crashed", 0),
        (124, "", "timeout", 0),
        (1, "k.cu(1): error: expected a ;\n  // died due to signal", "crashed", 2),
    ],
)
def test_the_script_tells_a_crash_from_an_error(tmp_path, capsys, status, log, failure, verdict):
    for side, (code, text) in {"good": (0, "Compiling entry function 'k'"), "bad": (status, log)}.items():
        (tmp_path / side / "0").mkdir(parents=True)
        for name, content in {"version": side, "0/status": str(code), "0/log": text}.items():
            (tmp_path / side / name).write_text(content)
    wish = {"title": "", "about": "build", "failure": failure, "reason": None, "note": "", "caveat": ""}
    wish |= {"figures": {"reported failure": [0, 1]}, "watched": ["reported failure"]}
    (tmp_path / "expected.json").write_bytes(archive.as_json({"source": wish}))
    assert judge.main(str(tmp_path / "expected.json"), "source", str(tmp_path)) == verdict


def test_a_full_disk_costs_nothing_that_was_there(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "bug.zip").write_text("the earlier one")
    monkeypatch.setattr(archive.os, "fsync", full)
    with pytest.raises(WorkError, match="No space left"):
        archive.write_zip({"REPORT.md": b"new"}, tmp_path / "bug.zip")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"bug.zip": "the earlier one"}


def test_run_times_without_source_quote_no_edit():
    labels = "nvcc 12.9.86 (as it is)", "__launch_bounds__(SECRET * 2) on k (closed.cu:7)", "compile with -Xptxas -O1"
    rows = [{"label": label, "toolkit": "nvcc 12.9.86", "error": "it did not end"} for label in labels]
    shape = {"grid": (1, 1, 1), "block": (32, 1, 1), "arch": "sm_90"}
    comparison = {"kind": "workarounds", "kernel": "k", "launch": "k", "rows": rows, **shape}
    device = {"name": "card", "arch": "sm_90", "sms": 1, "cuda": "12.9"}
    timing = Timing(runs=[{"device": device, "time": "2026-01-01", "pack": "", "comparisons": [comparison]}])
    shown = str(timing_blocks(without_edits(timing)))
    assert [label in shown for label in labels] == [True, False, True]
