"""Investigates a finding: runs the steps that are missing, and stores each as it ends."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from sqlalchemy import Connection

from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import Toolkit, Wanted, installed, obtain
from ...collector.toolkits.package import Source
from ...collector.toolkits.specs import on_offer
from ...common.errors import WorkError
from ...common.machine import usable_cores
from ...common.versions import version_order
from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...db.database import Database
from ...db.evidence import load_steps, store_step
from ...db.findings import load_finding
from ...db.toolkits import load_toolkits
from ..blame.search import blame
from ..diff.find import find_differences
from ..rebuild.regression import Problem, evidence_key, load_problem, sides_of
from ..rebuild.samples import toolkit_label
from ..rebuild.session import Bench
from ..rebuild.stored_build import same_toolkit
from ..reduce import reduce as reduce_source
from ..workarounds import find_workarounds
from .bisection import bisect
from .confirm import confirm
from .investigation import TITLES, Investigation

DEFAULT_BUDGET = 300

_DOING = {
    "confirmation": "Building both sides again, and the newest toolkit",
    "bisection": "Looking for the first bad version",
    "blame": "Crossing front ends and assemblers",
    "differences": "Comparing the code",
    "workarounds": "Trying workarounds",
    "reduction": "Reducing the source",
}


def stored_investigation(connection: Connection, finding: Mapping[str, Any], arch: str | None = None) -> Investigation:
    """Never compiles, and needs no network. `finding` is a row of db.findings."""
    steps = load_steps(connection, evidence_key(finding, arch))
    stored = Investigation.from_steps(finding["id"], sides_of(finding, arch)["arch"], steps)
    published = [each for each in load_toolkits(connection).values() if each.source in get_args(Source)]
    known = [(toolkit.version, toolkit.compiler) for toolkit in published]
    return stored.model_copy(update={"outdated": _outdated(stored, known)})


@contextmanager
def open_bench(
    database: Database,
    finding: str,
    *,
    arch: str | None = None,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> Iterator[Bench]:
    """Compiles nothing yet. Raises WorkError if the figures were imported, or a side's toolkit cannot be had."""
    with database.read() as connection:
        problem = load_problem(connection, load_finding(connection, finding), arch)
    project, _ = load_project(config)
    toolkits = [same_toolkit(side, progress.downloading) for side in (problem.good, problem.bad)]
    # Sides that are images need no base image, but the other toolkits that the steps try do.
    named = [toolkit for toolkit in toolkits if not toolkit.image]
    with closing(configured_runner(progress, named, config=config, choice=runner)) as opened:
        workers = jobs or usable_cores()
        yield Bench(problem, opened, workers, project.timeout, progress.notice, progress.downloading)


def investigate(
    database: Database,
    finding: str,
    *,
    arch: str | None = None,
    reduce: bool = False,
    budget: float = DEFAULT_BUDGET,
    again: bool = False,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> Investigation:
    """`finding` is an id or the start of one, and `budget` the seconds for `reduce`. `again` redoes stored steps.

    A step that the machine or the network prevents is named in the result's `problems`, and the others go on.
    """
    with database.read() as connection:
        row = load_finding(connection, finding)
        problem = load_problem(connection, row, arch)
        known = stored_investigation(connection, row, arch)
    offered, answered = on_offer()
    steps = _due(known, problem, offered, answered, reduce, again)
    if not steps:
        return known.model_copy(update={"outdated": {}})
    work = _Work(database, known, offered, answered, budget, again)
    try:
        with open_bench(
            database, row["id"], arch=arch, jobs=jobs, config=config, runner=runner, progress=progress
        ) as bench:
            work.run(bench, steps)
    except WorkError as error:
        if known.confirmation is None:
            raise
        return known.model_copy(update={"problems": dict.fromkeys(steps, str(error))})
    return work.result


def _due(
    known: Investigation, problem: Problem, offered: Sequence[Wanted], answered: bool, reduce: bool, again: bool
) -> list[str]:
    done = {
        "confirmation": known.confirmation and known.confirmation.is_current(offered, answered),
        "bisection": known.bisection and known.bisection.is_current(problem, offered, answered),
        "blame": known.blame,
        "differences": known.differences,
        "workarounds": known.workarounds and not known.new_destinations,
        "reduction": known.reduction and not known.reduction.out_of_time,
    }
    return [step for step in _DOING if (again or not done[step]) and (reduce or step != "reduction")]


def _outdated(stored: Investigation, known: Sequence[tuple[str, str]]) -> dict[str, str]:
    """`known` holds the version and compiler of each published toolkit in the database."""
    advice = f"`ptxwatch investigate {stored.finding}` takes it in."
    outdated = {}
    if untried := stored.new_destinations:
        outdated["workarounds"] = f"they do not include a move to {untried[0]}. {advice}"
    for version, compiler in known:
        order, label = version_order(version), toolkit_label(version, compiler)
        if stored.confirmation and order > version_order(stored.confirmation.newest_known):
            outdated["confirmation"] = f"{label} has appeared since. {advice}"
        if (span := stored.bisection) and compiler == span.first_bad.compiler and version not in span.candidates:
            low, high = (version_order(end.version) for end in (span.last_good, span.first_bad))
            if low < order < high:
                outdated["bisection"] = f"{label} has appeared since. {advice}"
    return outdated


class _Work:
    def __init__(
        self,
        database: Database,
        known: Investigation,
        offered: Sequence[Wanted],
        answered: bool,
        budget: float,
        again: bool,
    ) -> None:
        self.result = known.model_copy(update={"outdated": {}})
        self._database, self._budget, self._again = database, budget, again
        self._offered, self._answered = offered, answered

    def run(self, bench: Bench, steps: Sequence[str]) -> None:
        """Raises WorkError if the two sides cannot be built."""
        actions: dict[str, Callable[[], BaseModel]] = {
            "confirmation": lambda: confirm(bench, self._offered, self._answered),
            "bisection": lambda: bisect(bench, self._offered, self._answered),
            "blame": lambda: blame(bench, self._offered),
            "differences": lambda: self._differences(bench),
            "workarounds": lambda: self._workarounds(bench),
            "reduction": lambda: reduce_source(
                bench,
                self._budget,
                lambda best: self._keep(bench, "reduction", best),
                None if self._again else self.result.reduction,
            ),
        }
        for step in _DOING:
            # An earlier step may just have found a toolkit to move to.
            if step not in steps and not (step == "workarounds" and self.result.new_destinations):
                continue
            bench.notice(_DOING[step])
            good, bad = bench.sides()
            if not bench.problem.regressed(good.observation, bad.observation):
                self._keep(bench, "confirmation", confirm(bench, self._offered, self._answered))
                return
            try:
                self._keep(bench, step, actions[step]())
            except WorkError as error:
                self._update(problems=self.result.problems | {step: str(error)})

    def _differences(self, bench: Bench) -> BaseModel:
        differences, lack = find_differences(bench)
        if lack:
            # Worth showing, but not keeping: the next call tries again.
            self._update(differences=self.result.differences or differences)
            raise lack
        return differences

    def _workarounds(self, bench: Bench) -> BaseModel:
        labels = tuple(sample.label for sample in self.result.destinations)
        return find_workarounds(bench, self._other_toolkits(bench)).model_copy(update={"destinations": labels})

    def _other_toolkits(self, bench: Bench) -> list[Toolkit]:
        """They are installed by now."""
        names = {(each.version, each.compiler) for each in self.result.destinations}
        if fixed := sides_of(bench.problem.finding, bench.problem.arch).get("fixed"):
            names.add((fixed["version"], fixed["compiler"]))
        names -= {(side.toolkit.version, side.toolkit.compiler) for side in (bench.good, bench.bad)}
        others = [Wanted(t.version, t.compiler, t.version) for t in installed() if (t.version, t.compiler) in names]
        return [bench.good.toolkit, *map(obtain, others)]

    def _keep(self, bench: Bench, step: str, result: BaseModel) -> None:
        self._update(**{step: result})
        try:
            with self._database.write() as connection:
                store_step(connection, bench.problem.key, step, result.model_dump(mode="json"))
        except WorkError as error:
            bench.notice(f"{TITLES[step]} was not stored: {error}")

    def _update(self, **fields: Any) -> None:
        self.result = self.result.model_copy(update=fields)
