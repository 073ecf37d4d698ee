"""The jobs that wait, and which of them a worker should take or install a toolkit for. Nothing here talks to Dask."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..build.plan import BuildJob


@dataclass(eq=False)
class Member:
    """A worker, as the coordinator knows it. Toolkits go by their ids."""

    address: str
    threads: int
    greeted: bool = False
    unfit: str | None = None
    """Why it gets no more work."""
    cached: set[int] = field(default_factory=set)
    """The toolkits that it need not download."""
    equipping: int | None = None
    ready: set[int] = field(default_factory=set)
    refused: dict[int, str] = field(default_factory=dict)
    jobs: dict[str, "Assignment"] = field(default_factory=dict)
    """By their slots' keys."""
    revisions: set[str] = field(default_factory=set)
    faults_in_a_row: int = 0

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0]

    @property
    def free(self) -> int:
        return max(0, self.threads - len(self.jobs))


class QueueKey(NamedTuple):
    """Jobs that the same workers can do wait together, so that a choice costs the same however many there are."""

    toolkit: int
    alone: bool
    failed_on: frozenset[str] = frozenset()


class Assignment(NamedTuple):
    job: BuildJob
    queue: QueueKey


class Backlog:
    def __init__(self, jobs: Iterable[BuildJob]) -> None:
        self._queues: defaultdict[QueueKey, deque[BuildJob]] = defaultdict(deque)
        for job in jobs:
            self._queues[QueueKey(job.slot.toolkit_id, job.alone)].append(job)

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def take(self, member: Member, serving: Counter[int], may_be_alone: bool) -> Assignment | None:
        """From the queue with most jobs for each thread `serving` its toolkit: the one that others can help least."""
        queues = [
            queue
            for queue in self._open_to(member)
            if queue.toolkit in member.ready and (may_be_alone or not queue.alone)
        ]
        if not queues:
            return None
        queue = max(queues, key=lambda queue: (not queue.alone, len(self._queues[queue]) / serving[queue.toolkit]))
        job = self._queues[queue].popleft()
        if not self._queues[queue]:
            del self._queues[queue]
        return Assignment(job, queue)

    def put_back(self, assignment: Assignment, failed_on: Member | None = None) -> None:
        job, queue = assignment
        if failed_on:
            queue = queue._replace(failed_on=queue.failed_on | {failed_on.address})
        self._queues[queue].appendleft(job)

    def to_check(self, member: Member) -> int | None:
        """A toolkit that it has already, and that has jobs."""
        waiting = member.cached - member.ready
        return next((queue.toolkit for queue in self._open_to(member) if queue.toolkit in waiting), None)

    def to_download(self, member: Member, members: Collection[Member]) -> int | None:
        """A toolkit with more jobs than there are free threads on the workers that are about to have it."""
        needs: dict[int, float] = {}
        for queue in self._open_to(member):
            if queue.toolkit in member.ready:
                continue
            able = [other for other in members if _can_do(other, queue)]
            having = [other for other in able if queue.toolkit in other.ready]
            coming = [
                other
                for other in able
                if queue.toolkit == other.equipping
                or (queue.toolkit in other.cached and queue.toolkit not in other.ready)
            ]
            if (uncovered := len(self._queues[queue]) - sum(other.free for other in coming)) > 0:
                share = uncovered / (1 + sum(other.threads for other in having + coming))
                needs[queue.toolkit] = needs.get(queue.toolkit, 0) + share
        return max(needs, key=needs.__getitem__, default=None)

    def drain(self) -> Iterator[BuildJob]:
        while self._queues:
            yield from self._queues.pop(next(iter(self._queues)))

    def _open_to(self, member: Member) -> Iterator[QueueKey]:
        return (queue for queue in self._queues if _can_do(member, queue))


def _can_do(member: Member, queue: QueueKey) -> bool:
    return not (member.unfit or queue.toolkit in member.refused or member.address in queue.failed_on)
