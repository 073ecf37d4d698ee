import os
import subprocess
import sys
from dataclasses import replace

import pytest
from command_line import ptxwatch, rows
from made_up import built, kernel
from nights import contents, make_project, request
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.collector.toolkits import Wanted, installed, remove, store
from ptxwatch.collector.toolkits.interpreter import container_python
from ptxwatch.common.errors import WorkError
from ptxwatch.common.locations import cache_folder
from ptxwatch.common.sizes import parse_size
from ptxwatch.containers.scratch import Scratch
from ptxwatch.db.blobs import content_hash, load_blob
from ptxwatch.db.builds import load_log
from ptxwatch.db.cases import store_revision
from ptxwatch.db.recipe import Recipe
from ptxwatch.jobs.disk import prune, usage
from ptxwatch.jobs.merge import merge
from ptxwatch.jobs.nightly.night import build_night
from real_toolkits import toolkit

OLD, NEW, DEAD = "0" * 24, "f" * 24, "ptxwatch-0123456789ab"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Its toolkits are manifests that point at the real ones, which pruning therefore cannot reach."""
    real, catalogue = [toolkit("11.2"), toolkit("11.3")], cache_folder() / "catalogue"
    monkeypatch.setenv("PTXWATCH_CACHE", str(tmp_path / "cache"))
    for each in real:
        store.save(each, store.toolkit_folder(each.compiler, each.version))
    (cache_folder() / "catalogue").symlink_to(catalogue)
    return cache_folder()


def fill(folder, used=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data").write_bytes(bytes(100_000))
    if used:
        os.utime(folder, (used, used))


def names(pruned):
    return [kept.folder.name for kept in pruned.folders]


def test_leftovers_go_first_then_the_least_recently_used(cache):
    for age, name in enumerate(["shared/gcc", f"sources/{OLD}", "toolkits/nvrtc-11.3.109", f"sources/{NEW}"], 1):
        fill(cache / name, used=age)
    fill(cache / "scratch" / DEAD)
    (cache / "shared/.gcc.lock").touch()
    fill(cache / "toolkits/.nvcc-12.9.86.draft")
    user = replace(installed()[0], folders=(cache / "toolkits/nvrtc-11.2.152", cache / "shared/gcc"))
    store.save(user, user.folders[0])
    assert sum(row["size"] for row in usage(None)) // 100_000 == 6

    assert prune(10**6, None).folders == []
    gone = names(prune(250_000, None))
    assert (set(gone[:2]), gone[2:]) == ({DEAD, ".nvcc-12.9.86.draft"}, [OLD, "nvrtc-11.3.109"])
    assert names(prune(0, None)) == [NEW, "nvrtc-11.2.152", "gcc"]
    assert list(cache.glob("[st]*/*/")) == []


def test_what_replays_need_is_counted_and_can_go(cache):
    made = {"cupti", "linker", "replay-0123456789ab"}
    for name in made:
        store.ensure(store.shared_folder(name), fill)
    assert sum(row["size"] for row in usage(None)) // 100_000 == 3
    assert made <= set(names(prune(0, None)))


def test_the_users_own_folders_in_the_cache_are_never_touched(cache):
    own = "scratch/thesis42 sources/solver sources/.x.draft toolkits/nvcc-12.9.86 shared/python shared/gcc shared/data"
    for name in own.split():
        fill(cache / name)
    Scratch().remove()
    assert sum(row["size"] for row in usage(None)) < 100_000
    with pytest.raises(WorkError, match="shared/python was not made by ptxwatch"):
        container_python(print)
    remove(Wanted("11.2.152", "nvrtc", "11.2"))
    assert names(prune(0, None)) == ["nvrtc-11.3.109"]
    assert [[path.name for path in (cache / name).iterdir()] for name in own.split()] == [["data"]] * 7


def test_what_another_process_uses_stays_until_it_dies(cache):
    program = "from ptxwatch.collector.toolkits import *; obtain(resolve(['11.2'])[0]); print(flush=True); input()"
    scratch = Scratch()
    fill(scratch.path)
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        user.stdout.readline()
        pruned = prune(0, None)
        user.kill()
    assert names(pruned) == ["nvrtc-11.3.109"]
    assert "The rest is in use" in pruned.sentence()
    scratch.remove()
    assert names(prune(0, None)) == ["nvrtc-11.2.152"]


def test_the_nightly_applies_the_limit_but_keeps_what_it_needs(cache, tmp_path):
    fill(cache / "sources" / OLD)
    project = make_project(tmp_path, toolkits=["11.2"], archs=["sm_80"], more="disk_limit = '1kB'")
    assert build_night(request(project)).compiled == 1
    assert [each.release for each in installed()] == ["11.2"]
    assert len(list(cache.glob("sources/*"))) == 1


def test_pruning_takes_logs_and_leaves_figures_sources_and_triage(cache, history, tmp_path):
    series = {"11.8": 32, "12.0": 32, "12.4": 128, "12.6": 128, "12.7": 128, "12.9": 128}
    history.add({name: replace(built(kernel(registers=count)), log=name) for name, count in series.items()})
    key = content_hash(b"12.6")
    with history.database.write() as connection:
        recipe = Recipe.from_json({"files": {"k.cu": key}, "units": [], "directory": ".", "folders": [], "outside": []})
        store_revision(connection, 1, "a source that equals a log", recipe, {key: b"12.6"})
    triage(history.database, history.finding().id, "accepted")
    merge(tmp_path / "copy.db", [history.database.path])
    results, findings = contents(history.database.path)

    assert "3 logs" in ptxwatch("prune", "0", cwd=tmp_path).stderr
    assert "blobs" not in merge(history.database.path, [tmp_path / "copy.db"])
    assert rows("disk", cwd=tmp_path)[-1]["name"] == "3 logs"
    kept = ("12.0", "12.4", "12.9")
    assert contents(history.database.path) == ([r | {"has_log": r["toolkit"] in kept} for r in results], findings)
    with history.database.read() as connection:
        assert (load_log(connection, 3), load_blob(connection, key)) == ("12.4", b"12.6")


def test_sizes():
    assert [parse_size(text) for text in ("0", "500MB", "2.5 GB", "1GiB", "2gb", "5G")] == [
        *(0, 500 * 10**6, 25 * 10**8, 2**30, 2 * 10**9, 5 * 10**9)
    ]
    for text in (20, "1.5", "-1GB", "GB", "1,5GB", "5 GB or so", ""):
        with pytest.raises(ValueError, match="not a size"):
            parse_size(text)
