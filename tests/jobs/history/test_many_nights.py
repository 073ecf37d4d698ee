"""Seeded random months of a project, through the real jobs, against a fresh database of the same tree."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from pretend_compiler import ARCHS, source
from ptxwatch.analysis.findings.news import OPENING
from ptxwatch.db import same_text
from ptxwatch.db.database import Database
from ptxwatch.db.logs import prune_logs
from ptxwatch.jobs.merge import merge
from sqlalchemy import Engine, event

FACTS = ("SELECT key FROM builds", "SELECT key FROM triage", "SELECT key FROM changes", "SELECT hash FROM revisions")
RELEASES = [f"12.{minor}" for minor in range(7)]


def comparable(fields):
    """Less row ids and triage, which a fresh database cannot have."""
    if isinstance(fields, dict):
        return {
            name: comparable(each)
            for name, each in fields.items()
            if name not in ("build", "state", "bug", "came_back")
        }
    return [comparable(each) for each in fields] if isinstance(fields, list) else fields


class Months:
    """Each kernel has a file of its own. The methods in STEPS are what can happen next."""

    STEPS = (
        *("edit", "edit", "comment", "revert", "rename", "delete_or_add", "new_toolkit", "clock_jump"),
        *("experiment", "check", "narrowed", "narrowed", "rebuild", "prune", "triage", "merge_old_copy"),
        *("night", "night", "sharded_night"),
    )

    def __init__(self, app, clock, empty, seed):
        self.app, self.clock, self.empty, self.random = app, clock, empty, random.Random(seed)
        self.files = {name: f"{name}.cu" for name in ("a", "b")}
        self.frames = {name: {} for name in self.files}
        self.past = {name: [] for name in self.files}
        self.believed_open, self.told, self.facts, self.bugs, self.copies = set(), set(), set(), {}, []
        self.changed = True
        for name in self.files:
            self.write(name, self.random_frames())

    def random_frames(self):
        def span():
            bad = self.random.randrange(1, 4)
            return RELEASES[bad], self.random.choice([RELEASES[bad + 1], "99", "99"])

        return {arch: span() for arch in ARCHS if self.random.random() < 0.6}

    def any_kernel(self):
        return self.random.choice(sorted(self.files))

    def write(self, name, frames, remark=""):
        if frames != self.frames[name]:
            self.changed = True
            self.bugs.pop(name, None)
        self.frames[name] = frames
        self.past[name].append((frames, remark))
        self.app.write(self.files[name], source(name, remark, **frames))

    def edit(self):
        self.write(self.any_kernel(), self.random_frames())

    def comment(self):
        name = self.any_kernel()
        self.write(name, self.frames[name], self.random.random())

    def revert(self):
        name = self.any_kernel()
        self.write(name, *self.random.choice(self.past[name]))

    def rename(self):
        self.night()
        name = self.any_kernel()
        old, self.files[name] = self.files[name], f"{name}{self.random.randrange(3)}.cu"
        self.app.rename(old, self.files[name])
        self.random.choice([self.comment, self.experiment, self.clock_jump])()
        self.random.choice([self.night, self.sharded_night])()

    def delete_or_add(self):
        self.night()
        if "b" in self.files:
            (self.app.folder / self.files.pop("b")).unlink()
            self.bugs.pop("b", None)
        else:
            self.files["b"] = "b.cu"
            self.write("b", self.random_frames())
        self.changed = True

    def new_toolkit(self):
        self.app.configure(RELEASES[: len(self.app.toolkits) + 1])
        self.changed, self.bugs = True, {}

    def clock_jump(self):
        self.clock.days_ahead = self.random.choice([-365, -1, 0, 1, 365])

    def experiment(self):
        before = self.app.findings(everything=True)
        self.app.run(**self.random.choice([{"flags": ["-DMENDED"]}, {"block_size": 64}]))
        assert self.app.findings(everything=True) == before

    def check(self):
        before, name = self.app.findings(everything=True), self.any_kernel()
        kept = (self.app.folder / self.files[name]).read_text()
        self.app.write(self.files[name], source(name, **self.random_frames()))
        self.app.run(kind="check")
        self.app.write(self.files[name], kept)
        assert self.app.findings(everything=True) == before

    def narrowed(self):
        built, other = self.random.sample(ARCHS, 2)
        toolkits = sorted(self.random.sample(self.app.toolkits, self.random.randint(1, len(self.app.toolkits))))
        before = self.app.findings()
        self.app.run(archs=[built], toolkits=self.random.choice([toolkits, []]))
        after = {finding.id: finding.status for finding in self.app.findings()}
        for finding in before:
            if not self.changed or any((each.arch, each.status) == (other, "open") for each in finding.regressed):
                assert after.get(finding.id) == finding.status

    def rebuild(self):
        self.app.run(rebuild=True)

    def prune(self):
        with Database(self.app.db) as database, database.write() as connection:
            prune_logs(connection, 10**9)

    def triage(self):
        self.night()
        if found := [finding for finding in self.app.findings() if finding.status == "open"]:
            finding = self.random.choice(found)
            self.bugs[finding.kernel] = str(self.random.randrange(10**6))
            assert self.app.triage(finding, bug=self.bugs[finding.kernel]).bug == self.bugs[finding.kernel]

    def merge_old_copy(self):
        before = self.app.findings()
        merge(self.app.db, self.random.sample(self.copies, min(2, len(self.copies))))
        assert self.app.findings() == before

    def night(self):
        self.app.run(kind="nightly")
        self.morning()

    def sharded_night(self):
        shards = [self.app.folder / f"shard-{len(self.copies) + index}.db" for index in range(2)]
        for index, path in enumerate(shards, 1):
            shutil.copy(self.app.db, path)
            self.clock_jump()
            self.app.run(path, kind="nightly", shard=f"{index}/2")
        self.clock_jump()
        merge(self.app.db, self.random.sample(shards, 2))
        self.copies += shards
        self.morning()

    def morning(self):
        fresh = shutil.copy(self.empty, self.app.folder / "fresh.db")
        self.app.run(fresh)
        found = self.app.findings()
        assert [comparable(each.as_json()) for each in found] == [
            comparable(each.as_json()) for each in self.app.findings(fresh)
        ]
        still_open = {finding.kernel: finding.bug for finding in found if finding.status == "open"}
        assert self.bugs.items() <= still_open.items()
        self.read_news()
        assert self.believed_open == set(still_open)
        with closing(sqlite3.connect(self.app.db)) as connection:
            facts = {row for query in FACTS for row in connection.execute(query)}
        assert self.facts <= facts
        self.facts, self.changed = facts, False

    def read_news(self):
        for news in self.app.news():
            assert self.changed, news
            assert news.key not in self.told
            self.told.add(news.key)
            if news.change in ("new", "worse", "earlier", "fixed", "gone"):
                assert (news.kernel in self.believed_open) == (news.change != "new"), news
            if news.change in OPENING:
                self.believed_open.add(news.kernel)
            elif news.change != "past" or news.kernel in self.believed_open:
                self.believed_open.remove(news.kernel)


@pytest.mark.parametrize("seed", range(4))
def test_the_findings_are_a_fresh_databases_and_news_is_told_once(app, clock, empty, seed):
    app.split = seed % 2 == 0
    app.configure(app.toolkits)
    months = Months(app, clock, empty, seed)
    for step in months.random.sample(Months.STEPS * 2, 2 * len(Months.STEPS)):
        print(step)
        getattr(months, step)()
    months.night()
    assert months.told


def test_a_night_reads_no_more_after_many_revisions(app, monkeypatch):
    monkeypatch.setattr(same_text, "_MOST_REVISIONS", 3)
    steps = []

    def count_steps(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def night(number):
        steps.clear()
        app.write("k.cu", source("solve", number, sm_80=("12.1", "99")))
        app.night()
        return len(steps)

    event.listen(Engine, "connect", count_steps)
    try:
        costs = [night(number) for number in range(30)]
    finally:
        event.remove(Engine, "connect", count_steps)
    assert 0 < costs[-1] <= 1.05 * costs[6]
