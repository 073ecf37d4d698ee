"""Investigates a finding: runs the steps that are missing, and stores each as it ends."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from sqlalchemy import Connection

from ...analysis.rules import REPLAYED_KINDS
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import Toolkit, Wanted, installed, obtain
from ...collector.toolkits.package import PackageSource
from ...collector.toolkits.specs import on_offer
from ...common.compilers import toolkit_title
from ...common.errors import InputError, WorkError
from ...common.versions import version_order
from ...config.runners import RunnerChoice
from ...db.database import Database
from ...db.evidence import EvidenceKey, load_steps, store_step
from ...db.finding_record import Finding
from ...db.findings import findings_by_id, load_finding
from ...db.toolkits import load_toolkits
from ..blame.search import blame
from ..diff.find import find_differences
from ..rebuild.regression import Regression, evidence_key, load_regression, sides_of
from ..rebuild.session import RebuildSession, Trial, open_session
from ..reduce import reduce as reduce_source
from ..replay.here import Program
from ..replay.stored import replays_of_finding
from ..workarounds import find_workarounds
from .bisected_builds import has_builds_of, store_trials
from .bisection import bisect
from .confirm import confirm
from .investigation import TITLES, Investigation
from .replay_answers import REPLAYED_STEPS, replayed_steps
from .replaying import program_to_replay, replay_finding, require_replayed_kind

DEFAULT_BUDGET = 300

_Opening = Callable[[str], contextlib.AbstractContextManager[RebuildSession]]
"""Opens a session for a finding's id."""

_DOING = {
    # First, since the others then compare the two builds that it ends with.
    "bisection": "Looking for the first bad version",
    "confirmation": "Building both sides again, and the newest toolkit",
    "blame": "Crossing front ends and assemblers",
    "differences": "Comparing the code",
    "workarounds": "Trying workarounds",
    "reduction": "Reducing the source",
}


def stored_investigation(connection: Connection, finding: Finding, arch: str | None = None) -> Investigation:
    """Reads the stored steps. It never compiles, and needs no network."""
    steps, arch = load_steps(connection, evidence_key(finding, arch)), sides_of(finding, arch).arch
    if finding.kind in REPLAYED_KINDS:
        steps |= replayed_steps(connection, finding, arch)
    stored = Investigation.from_steps(finding.id, arch, steps)
    replays = tuple(each for each in replays_of_finding(connection, finding) if each.finding is None)
    published = [each for each in load_toolkits(connection).values() if each.source in get_args(PackageSource)]
    known = [(toolkit.version, toolkit.compiler) for toolkit in published]
    return stored.model_copy(update={"outdated": _outdated(stored, known), "replays": replays})


def investigate(
    database: Database,
    finding: str,
    *,
    arch: str | None = None,
    reduce: bool = False,
    budget: float = DEFAULT_BUDGET,
    again: bool = False,
    program: Program | None = None,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> Investigation:
    """`finding` is an id or the start of one, and `budget` the seconds for `reduce`. `again` redoes stored steps.

    A step that the machine or the network prevents is named in the result's `problems`, and the others go on.
    `program` is replayed for a finding about run time or output. By default it is the one in ptxwatch.toml.
    """
    with database.read() as connection:
        row = load_finding(connection, finding)
    opening = partial(open_session, database, arch=arch, jobs=jobs, config=config, runner=runner, progress=progress)
    if program:
        require_replayed_kind(row)
    if row.kind not in REPLAYED_KINDS:
        return _by_compiling(database, row.id, arch, reduce, budget, again, opening)
    if reduce:
        raise InputError(f"{row.id} is about {row.kind}. It is not reduced, as each cut would take a replay")
    problems = _by_replaying(database, row, arch, again, program, config, opening)
    with database.read() as connection:
        if not any(each.status != "superseded" for each in findings_by_id(connection, [row.id])):
            return stored_investigation(connection, row, arch)
    result = _by_compiling(database, row.id, arch, reduce, budget, again, opening)
    return result.model_copy(update={"problems": problems | result.problems})


def _by_replaying(
    database: Database,
    finding: Finding,
    arch: str | None,
    again: bool,
    program: Program | None,
    config: Path | None,
    opening: _Opening,
) -> dict[str, str]:
    """One replay answers all of REPLAYED_STEPS. If it cannot be made, that is a problem of the first that is due."""
    with database.read() as connection:
        regression = load_regression(connection, finding, arch)
        known = stored_investigation(connection, finding, arch)
    offered, answered = on_offer()
    due = [step for step in REPLAYED_STEPS if step in _due(known, regression, offered, answered, False, again)]
    if not due:
        return {}
    try:
        program = program_to_replay(finding, regression.arch, program, config)
        with opening(finding.id) as session:
            replay_finding(database, session, program, offered, answered)
    except WorkError as error:
        return {due[0]: str(error)}
    return {}


def _by_compiling(
    database: Database, finding: str, arch: str | None, reduce: bool, budget: float, again: bool, opening: _Opening
) -> Investigation:
    bisected = False
    while True:
        with database.read() as connection:
            row = load_finding(connection, finding)
            regression = load_regression(connection, row, arch)
            known = stored_investigation(connection, row, arch)
            unstored = known.bisection is not None and not has_builds_of(connection, regression, known.bisection)
        offered, answered = on_offer()
        steps = _due(known, regression, offered, answered, reduce, again)
        if bisected and known.bisection:
            steps.discard("bisection")
        elif unstored:
            steps.add("bisection")
        if regression.about_a_run:
            steps.difference_update(REPLAYED_STEPS)
        if not steps:
            return known.model_copy(update={"outdated": {}})
        work = _Work(database, known, offered, answered, budget, again, arch)
        try:
            with opening(row.id) as session:
                work.run(session, steps)
        except WorkError as error:
            if known.confirmation is None:
                raise
            return known.model_copy(update={"problems": {step: str(error) for step in TITLES if step in steps}})
        if not work.sides_moved:
            return work.result
        bisected = True


def _due(
    known: Investigation, regression: Regression, offered: Sequence[Wanted], answered: bool, reduce: bool, again: bool
) -> set[str]:
    done = {
        "confirmation": known.confirmation and known.confirmation.is_current(offered, answered),
        "bisection": known.bisection and known.bisection.is_current(regression, offered, answered),
        "blame": known.blame,
        "differences": known.differences,
        "workarounds": known.workarounds and known.workarounds.costs_complete and not known.new_destinations,
        "reduction": known.reduction and not (known.reduction.out_of_time or known.reduction.earlier_build),
    }
    return {step for step in _DOING if (again or not done[step]) and (reduce or step != "reduction")}


def _outdated(stored: Investigation, known: Sequence[tuple[str, str]]) -> dict[str, str]:
    """`known` holds the version and compiler of each published toolkit in the database."""
    advice = f"`ptxwatch investigate {stored.finding}` takes it in."
    outdated = {}
    if stored.workarounds and not stored.workarounds.costs_complete:
        outdated["workarounds"] = f"their costs may be incomplete. `ptxwatch investigate {stored.finding}` redoes them."
    if untried := stored.new_destinations:
        outdated["workarounds"] = f"they do not include a move to {untried[0]}. {advice}"
    for version, compiler in known:
        order, label = version_order(version), toolkit_title(version, compiler)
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
        arch: str | None,
    ) -> None:
        self.sides_moved = False
        """Whether the bisection's builds gave the finding other sides, which the steps must then compare."""
        self._arch = arch
        self.result = known.model_copy(update={"outdated": {}})
        self._database, self._budget, self._again = database, budget, again
        self._offered, self._answered = offered, answered

    def run(self, session: RebuildSession, steps: Collection[str]) -> None:
        """Raises WorkError if the two sides cannot be built."""
        actions: dict[str, Callable[[], BaseModel]] = {
            "confirmation": lambda: confirm(session, self._offered, self._answered),
            "bisection": lambda: self._bisection(session),
            "blame": lambda: blame(session, self._offered),
            "differences": lambda: self._differences(session),
            "workarounds": lambda: self._workarounds(session),
            "reduction": lambda: self._reduction(session),
        }
        for step in _DOING:
            # An earlier step may just have found a toolkit to move to.
            if step not in steps and not (step == "workarounds" and self.result.new_destinations):
                continue
            session.notice(_DOING[step])
            good, bad = session.sides()
            if not session.regression.regressed(good.observation, bad.observation):
                self._keep(session, "confirmation", confirm(session, self._offered, self._answered))
                return
            try:
                self._keep(session, step, actions[step]())
            except WorkError as error:
                self._update(problems=self.result.problems | {step: str(error)})
            if step == "bisection" and (moved := self._moved(session.regression)):
                self.sides_moved, found = True, self.result.bisection
                same_arch = moved.arch == session.regression.arch
                if found and same_arch and found.first_bad.version == moved.bad.toolkit.version:
                    self._store(session, moved.key, step, found)
                return

    def _bisection(self, session: RebuildSession) -> BaseModel:
        trials: list[Trial] = []
        try:
            return bisect(session, self._offered, self._answered, trials.append)
        finally:
            # Also after an interrupt: the next bisection then starts from a narrower span.
            try:
                if trials:
                    store_trials(self._database, session.regression, trials, session.runner.name)
            except WorkError as error:
                session.notice(f"The bisection's builds were not stored: {error}")

    def _moved(self, regression: Regression) -> Regression | None:
        """The regression as it is now judged, if that has other sides."""
        with self._database.read() as connection, contextlib.suppress(InputError):
            now = load_regression(connection, load_finding(connection, regression.finding.id), self._arch)
            return now if now.key != regression.key else None
        return None

    def _differences(self, session: RebuildSession) -> BaseModel:
        differences, lack = find_differences(session)
        if lack:
            # Worth showing, but not keeping: the next call tries again.
            self._update(differences=self.result.differences or differences)
            raise lack
        return differences

    def _workarounds(self, session: RebuildSession) -> BaseModel:
        labels = tuple(sample.label for sample in self.result.destinations)
        return find_workarounds(session, self._other_toolkits(session)).model_copy(update={"destinations": labels})

    def _reduction(self, session: RebuildSession) -> BaseModel:
        begun = self.result.reduction
        if self._again or (begun and begun.earlier_build):
            begun = None
        return reduce_source(session, self._budget, lambda best: self._keep(session, "reduction", best), begun)

    def _other_toolkits(self, session: RebuildSession) -> list[Toolkit]:
        """The toolkits that a user could move to. The earlier steps have installed them."""
        names = {(each.version, each.compiler) for each in self.result.destinations}
        if fixed := sides_of(session.regression.finding, session.regression.arch).fixed:
            names.add((fixed.version, fixed.compiler or "nvcc"))
        names -= {(side.toolkit.version, side.toolkit.compiler) for side in (session.good, session.bad)}
        others = [Wanted(t.version, t.compiler, t.version) for t in installed() if (t.version, t.compiler) in names]
        return [session.good.toolkit, *map(obtain, others)]

    def _keep(self, session: RebuildSession, step: str, result: BaseModel) -> None:
        self._update(**{step: result})
        self._store(session, session.regression.key, step, result)

    def _store(self, session: RebuildSession, key: EvidenceKey, step: str, result: BaseModel) -> None:
        try:
            with self._database.write() as connection:
                store_step(connection, key, step, result.model_dump(mode="json"))
        except WorkError as error:
            session.notice(f"{TITLES[step]} was not stored: {error}")

    def _update(self, **fields: Any) -> None:
        self.result = self.result.model_copy(update=fields)
