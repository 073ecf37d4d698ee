"""Holds back the builds of a revision that lacks a header, and finds all that it lacks."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from ...common.errors import InputError, WorkError
from ...common.text import listed
from ...db.builds import BuildResult
from ...db.database import Database
from ..sources.asked import grown, remember
from ..sources.revision import Revision
from .execute import Finished
from .plan import BuildJob

Execute = Callable[[Sequence[BuildJob]], Generator[Finished, None, None]]


class Growth:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._newest: dict[int, Revision] = {}
        self.outgrown: dict[int, Revision] = {}
        """By the id of each revision that lacked something, the one to build in its place."""
        self.held_back: list[BuildJob] = []

    def finished(self, jobs: Sequence[BuildJob], execute: Execute) -> Generator[Finished, None, None]:
        """Yields the builds that count, and the faults."""
        self.held_back += [job for job in jobs if job.slot.revision_id in self.outgrown]
        with closing(execute([job for job in jobs if job.slot.revision_id not in self.outgrown])) as finished:
            lacking: dict[int, BuildJob] = {}
            for job, result in finished:
                outcome = self._learn_from(job, result)
                if outcome is None:
                    lacking.setdefault(job.slot.revision_id, job)
                if job.slot.revision_id in self.outgrown or outcome is None:
                    self.held_back.append(job)
                else:
                    yield job, outcome
        # A preprocessor stops at the first header that it misses. One build finds the rest, before all are begun again.
        while lacking:
            with closing(execute([replace(job, revision=self.outgrown[id_]) for id_, job in lacking.items()])) as again:
                lacking = {job.slot.revision_id: job for job, result in again if self._learn_from(job, result) is None}

    def _learn_from(self, job: BuildJob, result: BuildResult | WorkError) -> BuildResult | WorkError | None:
        """None if the job's revision lacked a file that the tree has."""
        if isinstance(result, WorkError):
            return result
        revision_id = job.slot.revision_id
        known = self._newest.get(revision_id, job.revision)
        try:
            newest = self._newest[revision_id] = grown(known, result.reads)
        except (InputError, WorkError) as error:
            return WorkError(str(error))
        if newest is not known:
            with self._database.write() as connection:
                remember(connection, newest)
        if newest.recipe.hash != job.revision.recipe.hash:
            self.outgrown[revision_id] = newest
            return None
        if foreign := sorted(result.reads.foreign):
            return WorkError(f"the compiler read {listed(foreign)}, which could not be frozen with the sources")
        return result
