"""`ptxwatch replay` and `time --import` as a user types them, on the stand-in driver."""

import json
import sqlite3
from contextlib import closing

from command_line import ptxwatch


def stored_timings(folder):
    with closing(sqlite3.connect(folder / "ptxwatch.db")) as connection:
        return [result for (result,) in connection.execute("select result from timings")]


def test_one_command_runs_the_program_and_stores_nothing_private(stand_in):
    program = [*stand_in.program, "slow:2", "status:7"]
    environment = stand_in.environment | {"MY_SECRET": "hunter2"}
    done = ptxwatch("replay", *stand_in.BUILD, "--", *program, cwd=stand_in.folder, env=environment, status=7)
    assert done.stdout.startswith("2\n")
    assert "x, faster" in done.stdout
    (stored,) = stored_timings(stand_in.folder)
    assert not [word for word in ("hunter2", "status:7", "scripted_program") if word in stored]


def test_a_result_is_imported_once_and_a_changed_one_is_refused(stand_in):
    stand_in.run_pack("slow")
    importing = ("time", "--import=app.result.json")
    assert "Stored." in ptxwatch(*importing, cwd=stand_in.folder).stderr
    assert "already" in ptxwatch(*importing, cwd=stand_in.folder).stderr
    path = stand_in.folder / "app.result.json"
    result = json.loads(path.read_text())
    next(iter(result["kernels"].values()))["replays"][0]["rows"].pop()
    path.write_text(json.dumps(result))
    assert "does not belong to its pack" in ptxwatch(*importing, cwd=stand_in.folder, status=2).stderr
    assert len(stored_timings(stand_in.folder)) == 1


def test_with_no_gpu_the_status_is_3_and_nothing_is_run_or_stored(stand_in):
    (stand_in.folder / "ptxwatch.db").unlink()
    environment = stand_in.environment | {"STAND_IN_NO_DEVICE": "1"}
    here = ptxwatch("replay", *stand_in.BUILD, "--", "echo", "ran", cwd=stand_in.folder, env=environment, status=3)
    there = stand_in.run_pack("steady", STAND_IN_NO_DEVICE="1")
    for done in (here, there):
        assert (done.returncode, done.stdout) == (3, "")
        assert "no GPU can be used here" in done.stderr
    assert not [*stand_in.folder.glob("ptxwatch.db"), *stand_in.folder.glob("*.result.json")]
