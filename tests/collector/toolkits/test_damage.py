"""A damaged toolkit is repaired or refused, and is never a build's result."""

import json
import os
import shutil
import time

import pytest
from ptxwatch.collector.build.compile import build
from ptxwatch.collector.toolkits import Wanted, inventory, local, obtain, resolve, store
from ptxwatch.common.errors import WorkError
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.db.toolkits import toolkit_key
from real_toolkits import toolkit

HEADER = "targets/x86_64-linux/include/vector_types.h"


def built(runner, folder, compiler, text="__global__ void k() {}"):
    (folder / "k.cu").write_text(text)
    return build(runner, Recipe(files={}, directory=".", units=(Unit("k.cu", ()),)), folder, compiler, "sm_80").result


def replace_file(path, content):
    """Never written through, as it is a link to the real toolkit's file."""
    path.unlink()
    if content is not None:
        path.write_bytes(content)


@pytest.fixture
def copy(runner, tmp_path, monkeypatch):
    """nvcc 12.0, as links, in a cache of its own that no source can refill."""
    real, gcc = toolkit("12.0"), store.shared_folder("gcc")
    monkeypatch.setenv("PTXWATCH_CACHE", str(tmp_path / "cache"))
    wanted = Wanted(real.version, "nvcc", "12.0")
    leave_out = shutil.ignore_patterns("on-demand", "lib64", ".*")
    shutil.copytree(real.folders[0], wanted.folder, symlinks=True, copy_function=os.symlink, ignore=leave_out)
    (wanted.folder / "bin/nvcc").unlink()
    shutil.copy(real.program, wanted.folder / "bin/nvcc")
    gcc_here = store.shared_folder("gcc")
    gcc_here.parent.mkdir()
    gcc_here.symlink_to(gcc)
    inventory.take(wanted.folder)
    return wanted


@pytest.mark.parametrize(("name", "content"), [("bin/ptxas", None), ("nvvm/bin/cicc", b""), (HEADER, b"#if")])
def test_damage_is_no_result_and_no_other_cuda_stands_in(copy, runner, tmp_path, name, content):
    in_use = obtain(copy)
    replace_file(copy.folder / name, content)
    with pytest.raises(WorkError, match=f"is damaged: .*{name}"):
        built(runner, tmp_path, in_use)
    with pytest.raises(WorkError, match="is damaged, and could not be fetched again"):
        obtain(copy)


def test_the_sources_own_error_is_a_result(copy, runner, tmp_path):
    assert built(runner, tmp_path, obtain(copy), "nonsense").status == "failed"


def test_a_damaged_toolkit_is_fetched_again_and_a_copied_one_is_not(server, cache, monkeypatch):
    (wanted,) = resolve(["11.2"])
    library = obtain(wanted).program
    library.unlink()
    library.write_bytes(b"cut")
    assert obtain(wanted).program.stat().st_size > 10**6
    assert server.downloads["cuda-nvrtc-11.2.152-0.tar.bz2"] == 2

    (wanted.folder / inventory.INVENTORY).unlink()
    monkeypatch.setenv("PTXWATCH_CACHE", str(shutil.copytree(cache, cache.with_name("copy"), symlinks=True)))
    obtain(wanted)
    assert (inventory.exists(wanted.folder), server.downloads["cuda-nvrtc-11.2.152-0.tar.bz2"]) == (True, 2)


def test_the_full_check_finds_what_left_no_trace_and_hands_it_on(tmp_path):
    (tmp_path / "ptxas").write_text("whole")
    inventory.take(tmp_path)
    files = json.loads((tmp_path / inventory.INVENTORY).read_text())
    files["ptxas"][2] = "the hash before a bit flipped"
    (tmp_path / inventory.INVENTORY).write_text(json.dumps(files))
    assert inventory.damage(tmp_path) is None
    assert "not as it was installed" in inventory.damage_since_check(tmp_path)
    assert inventory.damage(tmp_path) == "ptxas has changed"


def test_without_an_inventory_a_later_deletion_shows_in_the_dates(tmp_path):
    (tmp_path / "include").mkdir()
    for name in ("include/a.h", "include/b.h", "toolkit.json"):
        (tmp_path / name).touch()
    for path in tmp_path.rglob("*"):
        os.utime(path, (time.time() - 86400,) * 2)
    (tmp_path / "include/a.h").unlink()
    assert inventory.damage(tmp_path) == "include was changed after the install"


def test_a_toolkit_by_path_is_another_when_it_changes(copy, runner, tmp_path):
    home = copy.folder.rename(tmp_path / "mycuda")
    first = obtain(local.wanted_at(str(home)))
    (home / HEADER).with_name("site_header.h").touch()
    with pytest.raises(WorkError, match="changed during the run"):
        built(runner, tmp_path, first, "nonsense")
    assert toolkit_key(obtain(local.wanted_at(str(home))).record) != toolkit_key(first.record)
    (home / "bin/ptxas").unlink()
    with pytest.raises(WorkError, match="no ptxas of its own"):
        obtain(local.wanted_at(str(home)))
