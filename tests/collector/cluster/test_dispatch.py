"""Who gets which job, on pretended workers that answer at once."""

from collections import Counter
from itertools import count
from pathlib import Path

from ptxwatch.collector.build.plan import BuildJob
from ptxwatch.collector.cluster import worker
from ptxwatch.collector.cluster.dispatch import Dispatcher
from ptxwatch.collector.cluster.session import Ended, RunnerSettings, Unlike
from ptxwatch.collector.sources.revision import Revision
from ptxwatch.collector.toolkits.proof import unproved
from ptxwatch.common.errors import WorkError
from ptxwatch.db.builds import BuildResult, Slot
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.db.toolkits import toolkit_key

TOOLKITS = [unproved(f"12.{minor}.1", "nvrtc", Path("none"), (), {}, "wheels") for minor in range(10)]
OK = BuildResult("ok")


def jobs(revisions, toolkits, archs=1, alone=False):
    frozen = [Revision(Recipe((Unit(f"{number}.cu"),), {}), {}) for number in range(revisions)]
    return [
        BuildJob(
            Slot(f"{number}/{id_}/{arch}/{alone}", "k", number, id_, f"sm_{arch}"), revision, TOOLKITS[id_], 1, alone
        )
        for number, revision in enumerate(frozen)
        for id_ in range(toolkits)
        for arch in range(archs)
    ]


class PretendLink:
    address = "tcp://scheduler:1"

    def __init__(self, has, threads=2, build=lambda address, slot: OK):
        self.threads = dict.fromkeys(has, threads)
        self.calls, self.held, self.most_held, self.turns = Counter(), set(), 0, []
        self._has, self._build, self._answers, self._building = has, build, [], []
        self.new_key = count().__next__

    def call(self, key, address, function, *arguments):
        self.held.add(key)
        self.most_held = max(self.most_held, len(self.held))
        if function is worker.greet:
            answer = {toolkit_key(TOOLKITS[id_].record) for id_ in self._has[address]}
        elif (method := arguments[1].__name__) == "build":
            slot, _, _, alone, *_ = arguments[2:]
            self.calls[address, "build", slot.toolkit_id] += 1
            self._building.append((address, alone))
            answer = self._build(address, slot)
        else:
            self.calls[address, method, arguments[2] if method == "equip" else arguments[2].hash] += 1
            answer = [] if method == "equip" else None
        self._answers.append((key, answer))

    def release(self, key):
        self.held.discard(key)

    def answers(self, seconds):
        self.turns.append(self._building)
        answers, self._answers, self._building = self._answers, [], []
        return answers

    def of(self, method):
        return {(address, what): number for (address, name, what), number in self.calls.items() if name == method}


def results(link, plan, **more):
    ended = list(
        Dispatcher(link, RunnerSettings(), lambda text: None, worker_wait=0, **more).execute(plan, lambda job: None)
    )
    assert sorted(job.slot.key for job, _ in ended) == sorted(job.slot.key for job in plan)
    return {job.slot.key: result for job, result in ended}


def test_builds_go_to_the_workers_that_have_their_toolkit_and_sources_go_once():
    link = PretendLink({"tcp://a:1": [0], "tcp://b:1": [1]})
    results(link, jobs(5, 2, archs=4))
    assert link.of("build") == {("tcp://a:1", 0): 20, ("tcp://b:1", 1): 20}
    assert list(link.of("receive").values()) == [1] * 10


def test_an_idle_worker_downloads_only_if_the_others_leave_it_work():
    for revisions, downloads in ((2, False), (40, True)):
        link = PretendLink({"tcp://a:1": [], "tcp://b:1": [0]})
        results(link, jobs(revisions, 1))
        assert (("tcp://a:1", 0) in link.of("equip")) == downloads
    assert link.of("build") == {("tcp://a:1", 0): 20, ("tcp://b:1", 0): 20}


def test_empty_workers_share_the_toolkits_out():
    link = PretendLink({f"tcp://{name}:1": [] for name in "abcd"})
    results(link, jobs(20, 4))
    assert sorted(id_ for _, id_ in link.of("equip")) == [0, 1, 2, 3]


def test_the_scheduler_holds_a_few_tasks_for_each_thread_however_large_the_plan():
    link = PretendLink({f"tcp://{number}:1": range(10) for number in range(8)}, threads=16)
    assert len(results(link, jobs(100, 10, archs=4))) == 4000
    assert link.most_held <= 8 * (16 + 3)
    assert len(link.held) == 8


def test_jobs_caps_the_builds_of_the_whole_cluster():
    link = PretendLink({"tcp://a:1": [0], "tcp://b:1": [0]}, threads=8)
    results(link, jobs(1, 1, archs=30), most_jobs=3)
    assert max(map(len, link.turns)) == 3


def test_a_job_that_must_be_alone_has_its_machine_to_itself():
    link = PretendLink({"tcp://a:1": [0], "tcp://a:2": [0], "tcp://b:1": [0]})
    results(link, jobs(1, 1, archs=6, alone=True) + jobs(1, 1, archs=9))
    on_a_host = [[alone for address, alone in turn if host in address] for turn in link.turns for host in ("/a", "/b")]
    assert [builds for builds in on_a_host if any(builds)] == [[True]] * 6


def test_a_full_disk_costs_a_few_tries_and_no_build():
    full = WorkError("no space")
    has = {f"tcp://{name}:1": [0] for name in "abcde"}
    link = PretendLink(has, build=lambda address, slot: OK if address == "tcp://e:1" else full)
    assert list(results(link, jobs(200, 1)).values()) == [OK] * 200
    assert sum(link.of("build").values()) < 300


def test_a_job_that_no_worker_can_do_is_named_and_stops_no_other():
    link = PretendLink(
        {"tcp://a:1": [0], "tcp://b:1": [0]},
        build=lambda address, slot: Unlike("x.h is missing here") if slot.revision_id < 20 else OK,
    )
    ended = list(results(link, jobs(30, 1)).values())
    assert ended[:10] == [OK] * 10
    assert ["x.h is missing here" in str(error) for error in ended[10:]] == [True] * 20


def test_a_job_that_takes_its_workers_down_is_given_up():
    link = PretendLink({"tcp://a:1": [0]}, threads=1, build=lambda _, slot: OK if slot.revision_id else Ended("gone"))
    ended = results(link, jobs(20, 1))
    assert str(ended.pop("0/0/0/False")) == "5 workers died while they built it"
    assert list(ended.values()) == [OK] * 19
