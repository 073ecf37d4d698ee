"""Builds all that the investigation of a run-time or output finding compares, for one more replay."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlalchemy import select

from ...collector.build.compile import Parts, build
from ...collector.compilers import compiler_of
from ...collector.toolkits import Toolkit, Wanted
from ...common.text import counted
from ...common.versions import version_order
from ...db.blobs import content_hash
from ...db.database import Database
from ...db.schema import builds
from ..blame.parts import ptx_of, same_ptx, with_version_of
from ..rebuild.samples import Sample, Untried, try_toolkit
from ..rebuild.session import RebuildSession, Trial
from ..replay.build_pack import packed_revision
from ..replay.pack import ReplayPack
from ..replay.packer import Candidate, ReplayPacker
from ..timing.packer import SetupCompiler
from ..workarounds.by_time import compile_workarounds
from .bisected_builds import key_of, store_trials
from .bisection import candidates_of, not_offered
from .confirm import newest_sample
from .replay_plan import PlannedCrossing, PlannedStep, PlannedVersion, PlannedWorkaround, ReplayPlan, store_plan

_MOST_VERSIONS_AT_ONCE = 8
_LEFT_FOR_LATER = "left for the next replay, which `ptxwatch investigate` makes once the span is narrower"


class _Rows:
    """The cubins of the replay. An experiment that gives known machine code is not timed again."""

    def __init__(self) -> None:
        self.trials: dict[str, Trial] = {}

    def add(self, label: str, trial: Trial) -> str:
        while label in self.trials:
            label += "'"
        self.trials[label] = trial
        return label

    def add_unless_known(self, label: str, trial: Trial) -> str:
        known = (row for row, other in self.trials.items() if _same_code(other, trial))
        return next(known, None) or self.add(label, trial)


def pack_for_finding(
    database: Database, session: RebuildSession, offered: Sequence[Wanted], answered: bool
) -> ReplayPack:
    """Stores the plan, by which the result is read, and the builds of the versions in between."""
    regression, rows = session.regression, _Rows()
    good, bad = session.sides()
    session.notice("Building the versions in between, and the newest toolkit")
    candidates = candidates_of(regression, offered)
    between, untried = _between(session, candidates)
    if answered:
        untried += not_offered(Sample.of(session, good), Sample.of(session, bad), offered)
    if between:
        store_trials(database, regression, between, session.runner.name)
    newer: list[Trial] = []
    found, newer_untried = newest_sample(session, offered, newer.append)
    trials = [good, *between, bad]
    versions = [_version(rows.add(trial.toolkit.title, trial), trial) for trial in (*trials, *newer)]
    toolkit_rows = dict(rows.trials)

    session.notice("Crossing front ends and assemblers")
    steps = [_crossed(session, rows, *pair) for pair in pairwise(trials) if not _same_code(*pair)]
    compiled = compile_workarounds(session)
    workarounds = [
        PlannedWorkaround(
            row=rows.add_unless_known(each.workaround.title, each.trial),
            workaround=each.workaround,
            has_major_cost=each.has_major_cost,
        )
        for each in compiled.tried
    ]
    plan = ReplayPlan(
        arch=regression.arch,
        versions=tuple(versions[: len(trials)]),
        untried=tuple(sorted(untried, key=lambda each: version_order(each.version))),
        candidates=tuple(each.version for each in candidates),
        newest=versions[-1] if found else None,
        newer_untried=tuple(newer_untried),
        newest_known=max([bad.toolkit.version, *(each.version for each in offered)], key=version_order),
        sources_answered=answered,
        steps=tuple(steps),
        is_linked=regression.bad.recipe.separate,
        workarounds=tuple(workarounds),
        workarounds_left_out=compiled.untried,
        notes=tuple(compiled.notes),
    )
    session.notice(f"Packing {counted(len(rows.trials), 'cubin')}")
    pack = _pack(database, session, rows, toolkit_rows)
    with database.write() as connection:
        store_plan(connection, regression.key, content_hash(pack.manifest.model_dump_json().encode()), plan)
    return pack


def _between(session: RebuildSession, candidates: Sequence[Wanted]) -> tuple[list[Trial], list[Untried]]:
    """One replay cannot halve the span, so it takes them all, or else of each release the last patch."""
    last_of_release = {each.release: each for each in candidates}.values()
    trials: list[Trial] = []
    untried = []
    for wanted in candidates:
        if len(candidates) > _MOST_VERSIONS_AT_ONCE and not (wanted.installed or wanted in last_of_release):
            untried.append(
                Untried(version=wanted.version, compiler=wanted.compiler, why=_LEFT_FOR_LATER, lasting=False)
            )
        elif isinstance(result := try_toolkit(session, wanted, trials.append), Untried):
            untried.append(result)
    return trials, untried


def _version(row: str, trial: Trial) -> PlannedVersion:
    return PlannedVersion(row=row, toolkit=trial.toolkit.record, observation=trial.observation)


def _same_code(one: Trial, other: Trial) -> bool:
    """The same instructions with other figures, such as more registers, may have another occupancy."""
    return one.observation.unjudged.code_hash is not None and one.observation == other.observation


def _crossed(session: RebuildSession, rows: _Rows, old: Trial, new: Trial) -> PlannedStep:
    step = PlannedStep(old=old.toolkit.version, new=new.toolkit.version)
    old_ptx, new_ptx = ptx_of(session, old), ptx_of(session, new)
    if old_ptx is None or new_ptx is None or "-dlto" in session.regression.bad.recipe.units[0].flags:
        return step.model_copy(update={"obstacle": "The build leaves no PTX that could be assembled on its own."})
    if same_ptx(old_ptx, new_ptx):
        return step.model_copy(update={"same_ptx": True})
    if not compiler_of(new.toolkit).takes_ptx:
        return step.model_copy(update={"obstacle": "The ptxas inside NVRTC cannot be run alone."})

    def crossing(front_end: Trial, ptx: Sequence[str], assembler: Toolkit) -> PlannedCrossing:
        stored = session.regression.bad
        compiled = build(
            session.runner, stored.recipe, stored.sources(), assembler, stored.arch, session.timeout, Parts(ptx=ptx)
        )
        trial = Trial(assembler, compiled, session.regression.observe(compiled.result))
        label = f"PTX of {front_end.toolkit.version}, ptxas {assembler.version}"
        return PlannedCrossing(row=rows.add_unless_known(label, trial), observation=trial.observation)

    crossings = {
        "old_through_new": crossing(old, old_ptx, new.toolkit),
        "new_through_old": crossing(new, with_version_of(new_ptx, old_ptx), old.toolkit),
    }
    return step.model_copy(update=crossings)


def _pack(database: Database, session: RebuildSession, rows: _Rows, toolkit_rows: dict[str, Trial]) -> ReplayPack:
    regression = session.regression
    with database.read() as connection:
        keys = {row: key_of(connection, regression, trial) for row, trial in toolkit_rows.items()}
        query = select(builds.c.key, builds.c.id).where(builds.c.key.in_(keys.values()))
        stored = {row.key: row.id for row in connection.execute(query)}
        revision = packed_revision(connection, regression.finding.revision_id, list(stored.values()))

    def candidates() -> Iterator[Candidate]:
        for row, trial in rows.trials.items():
            key = keys.get(row)
            yield Candidate(row, trial.toolkit, trial.compiled, key if key in stored else None)

    packer, setup = ReplayPacker(), SetupCompiler(session.runner, session.good.toolkit, session.timeout)
    packer.add(revision, regression.arch, list(candidates()), setup, regression.kernel_keys)
    return packer.pack(session.downloading, regression.finding.id)
