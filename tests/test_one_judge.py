"""Every surface says of a step what the judge says. The steps are random, from fixed seeds."""

import random
import time
from collections import Counter
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
from made_up import kernel, toolkit_record
from ptxwatch.analysis.compare.best_toolkit import best_toolkits
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.rows import records
from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.analysis.kernels.commits import over_commits
from ptxwatch.analysis.kernels.heat import heat_map
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.analysis.kernels.lookup import look_up
from ptxwatch.analysis.rules import CRITICAL, MAJOR, MINOR, Context, judge_launch, judge_step
from ptxwatch.collector.names import kernel_name
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, Slot, build_key, load_builds, store_build
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.commits import Checkout, Commit, store_checkouts
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.db.kernels import load_kernels
from ptxwatch.db.measurements import kernel_figures
from ptxwatch.db.metrics import METRICS
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.db.records import IMPORTED, Figures, Module
from ptxwatch.db.runs import Matrix, start_run
from ptxwatch.db.schema import cases, revisions
from ptxwatch.db.toolkits import load_toolkits, store_toolkit, toolkit_key
from ptxwatch.evidence.rebuild.regression import load_regression
from ptxwatch.evidence.rebuild.session import Trial
from ptxwatch.evidence.reduce import check as reducer
from ptxwatch.evidence.workarounds.judge import judge as judge_workaround
from ptxwatch.jobs.check.baseline import Baseline, read_baseline, write_baseline
from ptxwatch.jobs.check.state import load_state
from ptxwatch.jobs.check.verdicts import Gate, Policy

KERNELS = 120
ARCH = "sm_90"
SETTINGS = {
    "no block size": CaseSettings(),
    "block sizes": CaseSettings(block_size=256, kernels={"*1": {"block_size": 1024, "dynamic_smem": 8192}}),
}
CHOICES = {
    "registers": (24, 32, 40, 41, 64, 65, 72, 80, 108, 168, 255),
    "stack": (0, 0, 32, 288, 300, 4400),
    "spill_stores": (0, 0, 8, 64, 100),
    "callee_spill_stores": (0, 0, 0, 16),
    "smem": (0, 0, 1024, 20_000, 48_000),
    "barriers": (0, 1, 1, 16),
    "max_threads": (None, None, 128, 256, 1024),
    "code_size": (1000, 2000),
}


def random_step(rng, number, imported):
    """A quarter are a library's kernels. A log shows no launch bounds."""
    name = f"k{number}"
    symbol = f"_ZN3cub{len(name)}{name}Ev" if number % 4 == 0 else f"_Z{len(name)}{name}v"
    choices = CHOICES | {"max_threads": (None,)} if imported else CHOICES
    before = {figure: rng.choice(values) for figure, values in choices.items()}
    moved = ["registers", *rng.sample(list(choices), rng.randint(0, 3))]
    after = before | {figure: rng.choice(choices[figure]) for figure in moved}
    return kernel(symbol, **before), kernel(symbol, **after)


def build_of(kernels):
    names = tuple(kernel_name(each.symbol) for each in kernels)
    return BuildResult("ok", None, Figures(tuple(kernels), (Module("k.cu"),)), names, command="")


@dataclass
class World:
    """The case `toolkits` takes each step from 12.0 to 12.9, and the case `edits` from one commit to the next."""

    database: Database
    settings: CaseSettings
    imported: bool
    sides: dict

    def step(self, name, *, edited=False, backwards=False):
        before, after = (kernel_figures(side)._replace(from_log=self.imported) for side in self.sides[name])
        context = Context.of(self.settings, name, ARCH, edited=edited)
        return judge_step(after, before, context) if backwards else judge_step(before, after, context)

    def refusal(self, name, side):
        """As `costs` has it. `side` is 0 before the step, and 1 after it."""
        verdict = judge_launch(kernel_figures(self.sides[name][side]), Context.of(self.settings, name, ARCH))
        return costs([verdict] if verdict else [])

    def store(self, case, revision, version, kernels):
        record = toolkit_record(version, **{"source": IMPORTED} if self.imported else {})
        with self.database.write() as connection:
            case_id = store_case(connection, case, "default", self.settings)
            recipe = None if self.imported else Recipe((Unit("k.cu", ()),), {})
            revision_id = store_revision(connection, case_id, revision, recipe, {})
            store_checkouts(connection, [(revision_id, Checkout(Commit(revision, revision, revision, ""), False))])
            key = build_key(case, "default", revision, toolkit_key(record), ARCH)
            origin = IMPORTED if self.imported else "built"
            slot = Slot(key, case, revision_id, store_toolkit(connection, record), ARCH, origin)
            store_build(connection, start_run(connection, "run", Matrix()), slot, build_of(kernels))
        analyse(self.database, [case])

    def ask(self, question):
        with self.database.read() as connection:
            return question(connection)

    def findings(self, case):
        found = self.ask(lambda connection: load_findings(connection, everything=True))
        return [finding for finding in found if finding.case == case]


def make_world(folder, seed, settings, imported):
    rng = random.Random(f"{seed} {settings} {imported}")
    steps = [random_step(rng, number, imported) for number in range(KERNELS)]
    with Database(folder / "ptxwatch.db", create=True) as database:
        world = World(database, SETTINGS[settings], imported, {kernel_name(s[0].symbol).brief: s for s in steps})
        before, after = zip(*steps, strict=True)
        world.store("toolkits", "r1", "12.0", before)
        world.store("toolkits", "r1", "12.9", after)
        world.store("edits", "r1", "12.9", before)
        world.store("edits", "r2", "12.9", after)
        yield world


@pytest.fixture(
    scope="module",
    params=[(settings, origin) for settings in SETTINGS for origin in ("built", IMPORTED)],
    ids=", ".join,
)
def world(request, tmp_path_factory):
    settings, origin = request.param
    yield from make_world(tmp_path_factory.mktemp("world"), 1, settings, origin == IMPORTED)


def costs(verdicts):
    return {verdict.kind: str(verdict.severity) for verdict in verdicts if verdict.is_cost}


def test_the_steps_are_of_every_sort(world):
    steps = [world.step(name) for name in world.sides]
    assert {step.outcome for step in steps} >= {"hurt", "helped", "mixed", "same"}
    assert {step.loss() for step in steps} >= {MINOR, MAJOR}


def test_findings(world):
    found = {name: {} for name in world.sides}
    for finding in world.findings("toolkits"):
        if finding.is_improvement:
            assert world.step(finding.kernel).gain(finding.kind), finding.summary
        else:
            found[finding.kernel][finding.kind] = finding.severity
    losses = {name: {loss.kind: str(loss.severity) for loss in world.step(name).losses} for name in world.sides}
    assert found == {name: losses[name] | world.refusal(name, 0) for name in world.sides}


def test_compare(world):
    found = world.ask(lambda c: records(c, compare(c, "12.0", "12.9", select(c, ["toolkits"]))))
    rows = {row["kernel"]: row for row in found if row["record"] == "kernel"}
    steps = {name: world.step(name) for name in world.sides}
    assert rows.keys() == {name for name, step in steps.items() if step.outcome != "same"}
    for name, row in rows.items():
        step = steps[name]
        severity = str(step.lead.severity) if step.lead.is_cost else None
        assert (row["outcome"], row["severity"], row["change"]) == (step.outcome, severity, step.sentence())
    counts = Counter(step.outcome.replace(" ", "_") for step in steps.values())
    assert {outcome: found[0][outcome] for outcome in counts} == counts


def test_the_ranking(world):
    (ranking,) = world.ask(lambda connection: best_toolkits(connection, select(connection, ["toolkits"])))
    assert len(ranking.rows) == 2
    for row in ranking.rows:
        hurt = Counter()
        for name in world.sides:
            step = world.step(name, backwards=row.toolkit == "12.0")
            if world.refusal(name, int(row.toolkit == "12.9")):
                hurt[CRITICAL] += 1
            elif step.outcome == "hurt":
                hurt[step.loss()] += 1
        assert (row.critical, row.major, row.minor) == (hurt[CRITICAL], hurt[MAJOR], hurt[MINOR])


@pytest.mark.parametrize("against", ["toolkit", "commit", "file"])
def test_check(world, against, tmp_path):
    case = "toolkits" if against == "toolkit" else "edits"
    with world.database.read() as connection:
        of_case = revisions.c.case_id.in_(cases.select().with_only_columns(cases.c.id).filter_by(name=case))
        builds, kernels = load_builds(connection, load_toolkits(connection), of_case), load_kernels(connection, case)
        before, after = (load_state(connection, case, world.settings, [build], kernels) for build in builds)
    before = dict(zip(after, before.values(), strict=True))
    if against == "file":
        write_baseline(tmp_path / "baseline.toml", Baseline(before))
        before = read_baseline(tmp_path / "baseline.toml").state
    losses = {name: {} for name in world.sides}
    for item in Gate({case: Policy(world.settings)}, against).judge(before, after).items:
        if item.outcome in ("better", "leaner"):
            assert world.step(item.kernel, edited=against != "toolkit").gain(item.kind)
        else:
            assert item.outcome == "known" or item.outcome == ("minor" if item.severity == MINOR else "regression")
            losses[item.kernel][item.kind] = str(item.severity)
    for name in world.sides:
        step = world.step(name, edited=against != "toolkit")
        assert losses[name] == costs(step.losses) | ({} if step.loss() == CRITICAL else world.refusal(name, 1))


@pytest.mark.parametrize("metric", ["registers", "smem", "barriers", "stack"])
def test_the_heat_map(world, metric):
    with world.database.read() as connection:
        rows = [row for row in heat_map(connection, ARCH, metric)[1] if row.case == "toolkits"]
    assert len(rows) == KERNELS
    for row in rows:
        (was, value), step = (getattr(side, metric) for side in world.sides[row.kernel]), world.step(row.kernel)
        severity = (step.loss if value > was else step.gain)(METRICS[metric].kind)
        direction = "neither" if not severity else "worse" if value > was else "better"
        shown = [(cell.step.direction, cell.step.serious) for cell in row.cells.values() if cell.step]
        assert shown == ([] if value == was else [(direction, severity >= MAJOR)]), row.kernel


def test_commits(world):
    with world.database.read() as connection:
        for name in list(world.sides)[:24]:
            _, row = over_commits(connection, look_up(connection, f"edits/{name}"), select(connection))
            step = world.step(name, edited=True)
            assert row["severity"] == (str(step.losses[0].severity) if step.losses else None)
            assert row["change"] == (step.sentence() or None)


def test_triage(world):
    """An accepted finding comes back when the step from what was accepted is major in itself."""
    before, after = zip(*list(world.sides.values())[:32], strict=True)
    world.store("triaged", "r1", "11.8", [kernel(side.symbol, 16, max_threads=side.max_threads) for side in before])
    world.store("triaged", "r1", "12.0", before)
    accepted = {finding.id: finding.severity for finding in world.findings("triaged") if finding.is_serious}
    for finding_id in accepted:
        triage(world.database, finding_id, "accepted")
    world.store("triaged", "r1", "12.9", after)
    states = Counter()
    for finding in world.findings("triaged"):
        if finding.status == "open" and accepted.get(finding.id) == finding.severity:
            is_worse = world.step(finding.kernel).loss(finding.kind) >= MAJOR
            assert finding.state == ("new" if is_worse else "accepted"), finding.summary
            states[finding.state] += 1
    assert states.keys() == {"new", "accepted"}


def regressions(world):
    """For each major finding, a rebuild session whose compiles give the stored figures."""
    sessions = []
    for finding in world.findings("toolkits"):
        if finding.is_serious and finding.lead.before:
            regression = world.ask(lambda connection, finding=finding: load_regression(connection, finding))
            good, bad = world.sides[finding.kernel]
            sides = {"good": trial(regression, good, "12.0"), "bad": trial(regression, bad, "12.9")}
            sessions.append(SimpleNamespace(regression=regression, timeout=60, **sides))
    return sessions


def trial(regression, measurement, version):
    result = build_of([measurement])
    return Trial(
        SimpleNamespace(version=version), SimpleNamespace(result=result, modules=[]), regression.observe(result)
    )


built_worlds = pytest.mark.parametrize("world", [(name, "built") for name in SETTINGS], indirect=True, ids=", ".join)


@built_worlds
def test_workarounds(world):
    """A change that brings back the good figures costs what the step back costs. Its registers count in full."""
    sessions = regressions(world)
    assert sessions
    for session in sessions:
        name = session.regression.finding.kernel
        back = world.step(name, backwards=True)
        good, bad = map(kernel_figures, world.sides[name])
        registers_alone = judge_step(bad, bad._replace(registers=good.registers), session.regression.context)
        assessment = judge_workaround(session, "toolkit", session.good)
        assert assessment.outcome == ("trades" if max(back.loss(), registers_alone.loss()) >= MAJOR else "fixes")
        assert assessment.costs == tuple(loss.change.sentence() for loss in back.losses if loss.is_cost)


@built_worlds
def test_the_reducer(world, monkeypatch):
    """It keeps files that show the finding's own step, and none whose step is less severe."""
    drafts, kept = {}, Counter()
    monkeypatch.setattr(reducer, "build_draft", lambda session, toolkit, files, **how: drafts[toolkit.version])
    for session in regressions(world):
        regression, finding = session.regression, session.regression.finding
        still_shows = reducer.Check(session, {}, time.monotonic() + 600)
        own = world.sides[finding.kernel]
        for sides in [own, *list(world.sides.values())[:10]]:
            good, bad = (replace(side, symbol=own[0].symbol) for side in sides)
            drafts |= {"12.0": trial(regression, good, "12.0"), "12.9": trial(regression, bad, "12.9")}
            context = Context.of(world.settings, finding.kernel, ARCH)
            loss = judge_step(kernel_figures(good), kernel_figures(bad), context).loss(finding.kind)
            is_kept = still_shows({}) is not None
            kept[is_kept] += 1
            if sides is own:
                assert (is_kept, str(loss)) == (True, finding.severity)
            elif is_kept:
                assert loss >= world.step(finding.kernel).loss(finding.kind)
    assert kept.keys() == {True, False}
