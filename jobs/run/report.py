"""What a run did."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from ...analysis.findings.overview import FindingsOverview, experiment_overview, findings_overview
from ...collector.build.execute import Abandoned
from ...collector.cases import Case
from ...collector.sources.revision import Revision
from ...common.text import counted
from ...db.finding_record import Finding
from ...db.runs import matrix_of


@dataclass
class RunReport:
    cases: list[tuple[Case, Revision]]
    """As they were built, with the headers that compilers asked for."""
    run_id: int = 0
    case_ids: Sequence[int] = ()
    unchanged: int = 0
    stored: Counter[str] = field(default_factory=Counter)
    """This run's builds, by status."""
    compiled: int = 0
    reused: int = 0
    """The builds that took an earlier one's figures. They are among the `ok` ones."""
    problems: list[str] = field(default_factory=list)
    """The work that could not be done. A build that fails is a result, and is not here."""
    experiment_findings: list[Finding] = field(default_factory=list)
    """Those of the cases that were experiments, worst first. They are not stored."""

    @property
    def project_case_ids(self) -> list[int]:
        return [id_ for id_, (case, _) in zip(self.case_ids, self.cases, strict=True) if not case.is_experiment]

    def overviews(self, connection: Connection) -> Iterator[FindingsOverview]:
        """Of the project's cases, and then of the experiments."""
        own = self.project_case_ids
        revision_ids = dict(zip(self.case_ids, matrix_of(connection, self.run_id).revision_ids, strict=True))
        if own:
            yield findings_overview(connection, own, [revision_ids.pop(case_id) for case_id in own])
        if revision_ids:
            yield experiment_overview(connection, self.experiment_findings, list(revision_ids.values()))

    def summary(self) -> str:
        notes = {"ok": f" ({self.reused:,} reused)"} if self.reused else {}
        counts = [f"{count:,} {status}{notes.get(status, '')}" for status, count in self.stored.most_common()]
        counts.append(f"{self.unchanged:,} unchanged")
        text = f"{counted(self.stored.total() + self.unchanged, 'build')}: {', '.join(counts)}."
        if set(self.stored) - {"ok", "unsupported"}:
            text += " See why with `ptxwatch results`."
        return text

    def add_problems(self, problems: Iterable[str]) -> None:
        self.problems += [problem for problem in problems if problem not in self.problems]

    @contextmanager
    def noting_abandonment(self) -> Generator[None, None, None]:
        try:
            yield
        except Abandoned as error:
            self.problems.append(str(error))
