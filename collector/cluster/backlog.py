"""The jobs that wait, and which of them a worker should take or install a toolkit for. Nothing here talks to Dask."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..build.plan import Job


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
    jobs: dict[str, "Taken"] = field(default_factory=dict)
    """By their slots' keys."""
    revisions: set[str] = field(default_factory=set)
    faults_in_a_row: int = 0

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0]

    @property
    def free(self) -> int:
        return max(0, self.threads - len(self.jobs))


class Line(NamedTuple):
    """Jobs that the same workers can do wait together, so that a choice costs the same however many there are."""

    toolkit: int
    alone: bool
    failed_on: frozenset[str] = frozenset()


class Taken(NamedTuple):
    job: Job
    line: Line


class Backlog:
    def __init__(self, jobs: Iterable[Job]) -> None:
        self._lines: defaultdict[Line, deque[Job]] = defaultdict(deque)
        for job in jobs:
            self._lines[Line(job.slot.toolkit_id, job.alone)].append(job)

    def __len__(self) -> int:
        return sum(map(len, self._lines.values()))

    def take(self, member: Member, serving: Counter[int], may_be_alone: bool) -> Taken | None:
        """From the line with most jobs for each thread `serving` its toolkit: the one that others can help least."""
        lines = [
            line for line in self._open_to(member) if line.toolkit in member.ready and (may_be_alone or not line.alone)
        ]
        if not lines:
            return None
        line = max(lines, key=lambda line: (not line.alone, len(self._lines[line]) / serving[line.toolkit]))
        job = self._lines[line].popleft()
        if not self._lines[line]:
            del self._lines[line]
        return Taken(job, line)

    def put_back(self, taken: Taken, failed_on: Member | None = None) -> None:
        job, line = taken
        if failed_on:
            line = line._replace(failed_on=line.failed_on | {failed_on.address})
        self._lines[line].appendleft(job)

    def to_check(self, member: Member) -> int | None:
        """A toolkit that it has already, and that has jobs."""
        waiting = member.cached - member.ready
        return next((line.toolkit for line in self._open_to(member) if line.toolkit in waiting), None)

    def to_download(self, member: Member, members: Collection[Member]) -> int | None:
        """A toolkit with more jobs than there are free threads on the workers that are about to have it."""
        needs: dict[int, float] = {}
        for line in self._open_to(member):
            if line.toolkit in member.ready:
                continue
            able = [other for other in members if _can_do(other, line)]
            having = [other for other in able if line.toolkit in other.ready]
            coming = [
                other
                for other in able
                if line.toolkit == other.equipping or (line.toolkit in other.cached and line.toolkit not in other.ready)
            ]
            if (uncovered := len(self._lines[line]) - sum(other.free for other in coming)) > 0:
                share = uncovered / (1 + sum(other.threads for other in having + coming))
                needs[line.toolkit] = needs.get(line.toolkit, 0) + share
        return max(needs, key=needs.__getitem__, default=None)

    def drain(self) -> Iterator[Job]:
        while self._lines:
            yield from self._lines.pop(next(iter(self._lines)))

    def _open_to(self, member: Member) -> Iterator[Line]:
        return (line for line in self._lines if _can_do(member, line))


def _can_do(member: Member, line: Line) -> bool:
    return not (member.unfit or line.toolkit in member.refused or member.address in line.failed_on)
