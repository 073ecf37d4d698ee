"""Packing, running and importing, with real cubins and a pretend driver."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from command_line import ptxwatch, rows
from pretend_gpu import pretend_run
from ptxwatch.common.blocks import to_markdown
from ptxwatch.common.errors import InputError
from ptxwatch.db.database import Database
from ptxwatch.evidence.timing import Timing, timing_blocks
from ptxwatch.evidence.timing.program.supervise import Stopped
from ptxwatch.evidence.timing.results import read_result
from ptxwatch.evidence.timing.stored import import_result, stored_timing
from ptxwatch.jobs.timing import write_pack

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def saved(result, name="result.json"):
    Path(name).write_text(json.dumps(result))
    return Path(name)


def variants(scripts, **options):
    _, run = read_result(saved(pretend_run(Path("probe.zip"), scripts, **options)))
    return {row.label: row for row in run.comparisons[-1].rows}, to_markdown(timing_blocks(Timing(runs=(run,))))


def test_with_no_gpu_nothing_is_measured(probe):
    done = ptxwatch("time", "probe", cwd=probe, env=NO_GPU, status=3)
    assert "no GPU can be used here" in done.stderr
    assert "--pack" in done.stderr
    with Database(probe / "ptxwatch.db") as database, database.read() as connection:
        assert stored_timing(connection, "probe") is None


def test_a_pack_needs_only_the_standard_library(probe):
    command = [sys.executable, "-I", "-S", "probe.zip"]
    done = subprocess.run(command, env=os.environ | NO_GPU, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(":")[0]) == (3, "no GPU can be used here")
    assert not list(probe.glob("*.json"))


def test_times_outputs_and_the_drivers_figures_are_compared(probe):
    found, text = variants({"slow": {"ms": 2}, "off": {"adds": 1.5}, "trap": {"registers": 99}})
    assert (found["slow"].verdict, round(found["slow"].ratio, 1), found["slow"].time.launches) == ("slower", 2, 10)
    # Each launch adds to the output, so only restored inputs give the same again.
    assert found["slow"].differences == ()
    assert (found["off"].verdict, found["off"].differences[0].largest) == ("no difference", 0.5)
    assert "The driver DISAGREES with the figures above. trap: 99 registers" in text


def test_cubins_that_fail_do_not_spoil_the_others(probe):
    failures = {"trap": "fault", "off": "load", "linked": "die"}
    found, text = variants({"narrow": {"largest_block": 32}} | {name: {"fails": how} for name, how in failures.items()})
    assert {label: row.error for label, row in found.items()} == {
        "default": None,
        "linked": "its process died with status 9",
        "narrow": "it launches at most 32 threads a block, not 64",
        "off": "invalid image",
        "slow": None,
        "trap": "an illegal memory access",
    }
    assert [label for label, row in found.items() if row.time] == ["default", "slow"]
    assert "The driver agrees" in text


def test_after_the_baseline_hangs_no_other_stands_in_for_it(probe):
    found, _ = variants({"default": {"fails": "hang"}}, timeout=1.5)
    assert found["default"].error == "it did not end within 1.5 s"
    assert found["slow"].time
    assert (found["slow"].ratio, found["slow"].verdict, found["slow"].differences) == (None, None, None)


def test_a_launch_that_does_no_work_is_pointed_out(probe):
    assert "left every output as it was" in variants({"default": {"adds": 0}})[1]


def test_a_pack_refuses_another_card_and_a_changed_cubin(probe):
    with pytest.raises(Stopped, match="Pack again with --arch sm_86"):
        pretend_run(Path("probe.zip"), arch="sm_86")
    with zipfile.ZipFile("probe.zip") as whole, zipfile.ZipFile("changed.zip", "w") as changed:
        for name in whole.namelist():
            changed.writestr(name, whole.read(name) + b"\0" * name.endswith(".cubin"))
    with pytest.raises(Stopped, match="damaged"):
        pretend_run(Path("changed.zip"))


def test_importing_twice_changes_nothing(probe):
    path = saved(pretend_run(Path("probe.zip")))
    assert "Pretend sm_90" in ptxwatch("time", "--import", path, cwd=probe).stdout
    with Database(probe / "ptxwatch.db") as database:
        again = import_result(database, path)
    assert not again.is_new
    assert rows("time", "probe", "--stored", cwd=probe) == [again.run.model_dump(mode="json")]


def test_a_result_must_belong_to_its_pack_and_database(probe):
    text = json.dumps(pretend_run(Path("probe.zip")))
    changes = [
        (lambda r: r.update(manifest=r["manifest"].replace("slow", "fast")), "manifest in it has been changed"),
        (lambda r: r["groups"]["1"]["rows"].reverse(), "other cubins"),
        (lambda r: r["groups"].pop("1"), "other cubins"),
        (lambda r: r["device"].update(arch="sm_80"), "other cubins"),
        (lambda r: r["groups"]["0"]["rows"][0].update(samples=[1.0]), "not the whole result of a pack: groups.0"),
    ]
    for change, message in changes:
        change(result := json.loads(text))
        with pytest.raises(InputError, match=message):
            read_result(saved(result))
    with pytest.raises(InputError, match="is not a result"):
        read_result(Path("probe.zip"))
    with Database(probe / "other.db", create=True) as other, pytest.raises(InputError, match="not belong to this data"):
        import_result(other, saved(json.loads(text)))


def test_an_edited_launch_is_checked_with_no_new_run(probe):
    manifest = probe / "probe" / "case.toml"
    manifest.write_text(manifest.read_text().replace('"f64 2"', '"f32 2"'))
    with Database(probe / "ptxwatch.db") as database:
        with pytest.raises(InputError, match=r"launch line: argument 1 of line.* takes 32 bytes, .* has 24"):
            write_pack(database, "probe:default", Path("new.zip"))
        manifest.write_text("")
        with pytest.raises(InputError, match="does not say how to launch its kernels"):
            write_pack(database, "probe", Path("new.zip"))
        with pytest.raises(InputError, match="is not a pack"):
            write_pack(database, "probe", Path("probe/probe.cu"))
    assert not Path("new.zip").exists()
