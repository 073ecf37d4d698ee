"""Hands a plan's jobs to a cluster's workers, a few at a time, and takes back what a worker could not do.

The coordinator places each task, since Dask knows nothing of toolkits or of which worker is sound.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

from ...common.errors import WorkError
from ...common.text import counted
from ...db.toolkits import toolkit_key
from ..build.execute import MOST_FAULTS_IN_A_ROW, Abandoned, Finished, Started
from ..build.plan import BuildJob
from ..compilers import Toolkit
from . import worker
from .backlog import Assignment, Backlog, Member
from .link import Key, Link
from .session import Ended, RunnerSettings, Session, Unlike
from .worker_fingerprint import PROGRAM, library_versions, outside_digests

_SECONDS_A_TURN = 0.2
_SECONDS_TO_ANSWER_GREETINGS = 10
_SECONDS_FOR_A_BETTER_WORKER = 60
_MOST_WORKERS_LOST_TO_A_JOB = 5


class Dispatcher:
    def __init__(
        self,
        link: Link,
        settings: RunnerSettings,
        notify: Callable[[str], None],
        most_jobs: int | None = None,
        worker_wait: float | None = None,
    ) -> None:
        """It takes over `link`. `worker_wait` is how long it may go without a worker that can do what is left."""
        self._link, self._settings, self._notify = link, settings, notify
        self._most_jobs, self._worker_wait = most_jobs or math.inf, worker_wait
        self._members: dict[str, Member] = {}
        self._sessions: dict[Member, Key] = {}
        self._expected: dict[Key, tuple[Member, Callable[[Any], None]]] = {}
        self._toolkits: dict[int, Toolkit] = {}
        self._finished: list[Finished] = []
        self._causes: dict[str, str] = {}
        self._losses: Counter[str] = Counter()
        self._told: set[str] = set()

    def execute(self, jobs: Sequence[BuildJob], started: Started) -> Generator[Finished, None, None]:
        """Yields each job as it ends. A job ends in a WorkError only when no worker is left to try it."""
        self._backlog, self._tell_start = Backlog(jobs), started
        self._toolkits |= {job.slot.toolkit_id: job.toolkit for job in jobs}
        self._started = last_busy = time.monotonic()
        said_waiting = False
        while len(self._backlog) or any(member.jobs for member in self._members.values()):
            for key, answer in self._link.answers(_SECONDS_A_TURN):
                self._handle(key, answer)
            self._update_members()
            self._assign()
            finished, self._finished = self._finished, []
            yield from finished
            if self._expected or finished:
                last_busy, said_waiting = time.monotonic(), False
            elif (idle := time.monotonic() - last_busy) > self._longest_wait():
                yield from self._give_up(idle)
            elif idle > 1 and not said_waiting:
                kind = "a worker that can do the rest" if self._members else "workers"
                self._notify(f"Waiting for {kind} to join {self._link.address}")
                said_waiting = True

    def close(self) -> None:
        """Stops this run's compilers on every worker, and removes their containers and scratch folders."""
        greeted = {member.address: key for member, key in self._sessions.items() if member.greeted}
        self._link.close(greeted, worker.dismiss, list(greeted.values()))

    def _longest_wait(self) -> float:
        if self._worker_wait is None:
            return _SECONDS_FOR_A_BETTER_WORKER if self._members else math.inf
        return max(self._worker_wait, 1)

    def _give_up(self, seconds: float) -> Iterator[Finished]:
        if not self._members:
            raise Abandoned(f"the scheduler at {self._link.address} had no worker for {seconds:.0f} s")
        member = next((each for each in self._members.values() if not each.unfit), next(iter(self._members.values())))
        for job in self._backlog.drain():
            cause = self._causes.get(job.slot.key) or member.refused.get(job.slot.toolkit_id) or member.unfit
            yield job, WorkError(f"no worker could build it. {cause}")

    def _update_members(self) -> None:
        present = self._link.threads
        for member in [member for member in self._members.values() if member.address not in present]:
            self._drop(member)
        for address in present.keys() - self._members.keys():
            member = self._members[address] = Member(address, present[address])
            key = self._sessions[member] = self._link.new_key()
            self._link.call(key, address, worker.greet, key, PROGRAM, astuple(self._settings))
            self._expected[key] = member, partial(self._greeted, member)

    def _drop(self, member: Member) -> None:
        del self._members[member.address]
        calls = {key for key, (asked, _) in self._expected.items() if asked is member}
        for key in calls | {self._sessions.pop(member)}:
            self._expected.pop(key, None)
            self._link.release(key)
        if member.jobs:
            self._notify(f"Lost worker {member.address}. Others take its {counted(len(member.jobs), 'build')}.")
        for key, assignment in member.jobs.items():
            self._losses[key] += 1
            if self._losses[key] < _MOST_WORKERS_LOST_TO_A_JOB:
                # From the second time on it runs alone, so that its neighbours do not share the blame.
                queue = assignment.queue._replace(alone=assignment.job.alone or self._losses[key] > 1)
                self._backlog.put_back(Assignment(assignment.job, queue))
            else:
                self._finished.append(
                    (assignment.job, WorkError(f"{self._losses[key]} workers died while they built it"))
                )

    def _assign(self) -> None:
        members = [member for member in self._members.values() if member.greeted and not member.unfit]
        self._hand_out(members)
        for member in members:
            if member.equipping is None:
                self._equip(member, self._backlog.to_check(member))
        # One that has yet to answer may have the toolkit.
        all_heard = all(member.greeted or member.unfit for member in self._members.values())
        if all_heard or time.monotonic() - self._started > _SECONDS_TO_ANSWER_GREETINGS:
            for member in members:
                if member.equipping is None and member.free and self._room():
                    self._equip(member, self._backlog.to_download(member, members))

    def _room(self) -> float:
        return self._most_jobs - sum(len(member.jobs) for member in self._members.values())

    def _hand_out(self, members: Sequence[Member]) -> None:
        serving: Counter[int] = Counter()
        for member in members:
            serving.update(dict.fromkeys(member.ready, member.threads))
        at_work = [(member.host, assignment.queue.alone) for member in members for assignment in member.jobs.values()]
        busy, reserved = {host for host, _ in at_work}, {host for host, alone in at_work if alone}
        # A spare job hides the round trip. Near the end it would only wait while another worker is free.
        spare = 1 if len(self._backlog) > 2 * sum(member.threads for member in members) else 0
        room = self._room()
        for member in sorted(members, key=lambda member: len(member.ready)):
            while room and member.host not in reserved and len(member.jobs) < member.threads + spare:
                assignment = self._backlog.take(member, serving, may_be_alone=member.host not in busy)
                if assignment is None:
                    break
                room -= 1
                if assignment.queue.alone:
                    reserved.add(member.host)
                else:
                    busy.add(member.host)
                self._begin(member, assignment)

    def _begin(self, member: Member, assignment: Assignment) -> None:
        revision = assignment.job.revision
        on_its_way = bool(self._jobs_of(member, revision.recipe.hash))
        member.jobs[assignment.job.slot.key] = assignment
        self._tell_start(assignment.job)
        if revision.recipe.hash in member.revisions:
            self._build(member, assignment.job)
        elif not on_its_way:
            sources = revision.recipe, revision.contents, outside_digests(revision)
            self._ask(member, partial(self._received, member, revision.recipe.hash), Session.receive, *sources)

    def _jobs_of(self, member: Member, revision: str) -> list[BuildJob]:
        return [job for job, _ in member.jobs.values() if job.revision.recipe.hash == revision]

    def _equip(self, member: Member, id_: int | None) -> None:
        if id_ is not None:
            member.equipping, toolkit = id_, self._toolkits[id_]
            if id_ not in member.cached:
                self._notify(f"Worker {member.address} is getting {toolkit.title}")
            which = id_, toolkit.record, toolkit.program
            self._ask(member, partial(self._equipped, member, id_), Session.equip, *which)

    def _build(self, member: Member, job: BuildJob) -> None:
        recipe = job.revision.recipe
        what = job.slot, recipe.hash, job.timeout, job.alone, library_versions(job.toolkit, recipe), job.known_texts
        self._ask(member, partial(self._built, member, job), Session.build, *what)

    def _ask(self, member: Member, then: Callable[[Any], None], method: Callable[..., Any], *arguments: Any) -> None:
        key = self._link.new_key()
        self._link.call(key, member.address, worker.perform, self._sessions[member], method, *arguments)
        self._expected[key] = member, then

    def _handle(self, key: Key, answer: Any) -> None:
        if key not in self._expected:
            return
        member, then = self._expected.pop(key)
        if key != self._sessions[member]:
            self._link.release(key)
        if isinstance(answer, Ended):
            self._drop(member)
        elif isinstance(answer, Exception) and not isinstance(answer, WorkError):
            then(WorkError(f"{type(answer).__name__}: {answer}"))
        else:
            then(answer)

    def _greeted(self, member: Member, answer: set[str] | WorkError) -> None:
        if isinstance(answer, WorkError):
            self._retire(member, str(answer))
            return
        member.greeted = True
        member.cached = {
            id_ for id_, each in self._toolkits.items() if each.source == "path" or toolkit_key(each.record) in answer
        }
        self._notify(f"Worker {member.address} joined, with {counted(member.threads, 'thread')}")

    def _equipped(self, member: Member, id_: int, answer: list[str] | WorkError) -> None:
        member.equipping, toolkit = None, self._toolkits[id_]
        if isinstance(answer, WorkError):
            member.refused[id_] = f"Worker {member.address} cannot use {toolkit.title}: {answer}"
            self._notify(member.refused[id_])
            return
        member.ready.add(id_)
        for notice in answer:
            self._tell_once(notice, f"Worker {member.address}: {notice}")

    def _received(self, member: Member, revision: str, answer: WorkError | None) -> None:
        if answer is None:
            member.revisions.add(revision)
        for job in self._jobs_of(member, revision):
            if answer is None:
                self._build(member, job)
            else:
                self._built(member, job, answer)

    def _built(self, member: Member, job: BuildJob, answer: Any) -> None:
        assignment = member.jobs.pop(job.slot.key)
        if not isinstance(answer, WorkError):
            member.faults_in_a_row = 0
            self._causes.pop(job.slot.key, None)
            self._finished.append((job, answer))
            return
        self._backlog.put_back(assignment, failed_on=member)
        cause = self._causes[job.slot.key] = f"Worker {member.address}: {answer}"
        self._tell_once(cause, cause)
        # A job that failed elsewhere too is more likely to blame than the worker.
        if not isinstance(answer, Unlike) and not assignment.queue.failed_on:
            member.faults_in_a_row += 1
        if member.faults_in_a_row >= MOST_FAULTS_IN_A_ROW and not member.unfit:
            self._retire(member, str(answer))

    def _retire(self, member: Member, cause: str) -> None:
        member.unfit = f"Worker {member.address} is not used: {cause}"
        self._notify(member.unfit)

    def _tell_once(self, subject: str, text: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            self._notify(text)
