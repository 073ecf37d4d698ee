import shutil
from collections import Counter
from itertools import product

import pytest
from command_line import ptxwatch
from made_up import History, kernel
from nights import SOURCE, contents, dump, request, run
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.analysis.findings.triage_history import triage_history
from ptxwatch.collector.build.shard import Shard
from ptxwatch.common.errors import InputError
from ptxwatch.db.blobs import content_hash, load_blob
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.changes import half_built_cases
from ptxwatch.db.database import Database
from ptxwatch.db.merge import DERIVED, has_own_ids, identity
from ptxwatch.db.schema import builds, metadata, source_lines
from ptxwatch.jobs.merge import merge
from ptxwatch.jobs.nightly.night import build_night, close_night, report_news
from sqlalchemy import select


@pytest.mark.parametrize("table", [table for table in metadata.tables.values() if table not in DERIVED], ids=str)
def test_merge_covers_the_table(table):
    assert identity(table), "it needs a unique key that is the same in every database"
    assert [c.name for c in table.c if c.name.endswith("_id") and not c.foreign_keys] == [], "ids need a foreign key"
    for key in table.foreign_keys:
        parent = key.column.table
        assert parent not in (*DERIVED, table), "no row may hang off a finding, or off its own table"
        assert parent is not builds or key.ondelete == "CASCADE", "builds get replaced"
        assert not has_own_ids(parent) or key.column is parent.autoincrement_column


def test_every_build_is_in_one_shard_and_shards_are_even():
    places = list(product(map(str, range(40)), ["default"], ["11.8", "12.0", "12.4", "13.0"], ["nvcc"], range(4)))
    for count in (2, 3, 4, 7):
        owners = [[i for i in range(1, count + 1) if Shard(i, count).has(*place)] for place in places]
        sizes = Counter(owner for (owner,) in owners)
        assert len(sizes) == count
        assert max(sizes.values()) <= 1.2 * len(places) / count


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "a/b", ""])
def test_a_bad_shard_is_refused(project, text):
    with pytest.raises(InputError, match="as in 2/4"):
        run(project, shard=text)


def news_after_merge(path):
    with Database(path) as database:
        close_night(database)
        return [change.change for change in report_news(database, lambda _: None)]


def test_shards_merge_into_what_one_run_gives_and_one_alone_makes_no_news(project, undisturbed, hook):
    night = ptxwatch("nightly", "--shard=1/2", "--db=1.db", cwd=project, env={"PTXWATCH_WEBHOOK": hook.url})
    assert (night.stdout, hook.received) == ("", [])
    assert build_night(request(project, "2.db", shard="2/2")).compiled == 2
    target, first, second = (project / name for name in ("ptxwatch.db", "1.db", "2.db"))
    before = {path: path.read_bytes() for path in project.iterdir()}

    merge(target, [first])
    assert news_after_merge(target) == ["problem"]
    assert "2 builds" in ptxwatch("merge", *project.glob("*.db"), cwd=project).stderr
    assert news_after_merge(target) == ["new"]
    assert contents(target) == undisturbed
    with Database(target) as database, database.read() as connection:
        assert load_blob(connection, content_hash(SOURCE.encode())) == SOURCE.encode()

    once = dump(target)
    assert merge(target, [second, first, first]) == {}
    assert dump(target) == once
    assert {path: path.read_bytes() for path in project.glob("[!p]*")}.items() <= before.items()
    assert run(project).compiled == 0


def test_ids_are_translated_and_triage_is_joined(built, undisturbed, history, tmp_path):
    with Database(tmp_path / "other.db", create=True) as other:
        theirs = History(other).add({"12.9": kernel("a")}, case="first").add({"12.0": 32, "12.4": 128})
        triage(other, theirs.finding().id, bug="5")
        with other.write() as connection:
            connection.execute(source_lines.insert().values(build_id=3, kernel_id=2, report={"of": "12.4"}))
        # It is open, so its last rows are still in its write-ahead log.
        merge(built / "ptxwatch.db", [other.path])
    results, findings = contents(built / "ptxwatch.db")
    assert results == sorted(undisturbed[0] + contents(other.path)[0], key=repr)
    assert [state for *_, state in findings] == ["new", "reported"]

    merge(other.path, [built / "ptxwatch.db"])
    assert contents(other.path) == (results, findings)
    with Database(other.path) as database, database.read() as connection:
        assert half_built_cases(connection) == set()
        assert [row.by for row in triage_history(connection, findings[1][0])] == ["person", "data"]
    with history.database.read() as connection:
        assert connection.execute(select(source_lines.c.build_id, source_lines.c.kernel_id)).all() == [(7, 3)]


def test_the_better_build_wins_in_either_order(tmp_path):
    timeout = BuildResult("timeout", "slow", command="", stopped_by="time", provisional=True)
    sides = {"a": {"12.0": 32, "12.4": timeout, "12.6": 40}, "b": {"12.0": timeout, "12.4": 48, "12.6": 56}}
    for name, series in sides.items():
        with Database(tmp_path / name, create=True) as database:
            History(database).add(series)
    for order in ("ab", "ba"):
        merge(tmp_path / order, [tmp_path / name for name in order])
        figures = sorted((row["toolkit"], row["registers"]) for row in contents(tmp_path / order)[0])
        assert figures == [("12.0", 32), ("12.4", 48), ("12.6", 56)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no database at"),
        (lambda path: path.write_text("a,b\n"), "not a ptxwatch database"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged or cut short"),
    ],
)
def test_one_bad_input_merges_nothing(built, spoil, message):
    spoil(shutil.copy(built / "ptxwatch.db", built / "bad.db"))
    with pytest.raises(InputError, match=message):
        merge(built / "new.db", [built / "ptxwatch.db", built / "bad.db"])
    assert not (built / "new.db").exists()
