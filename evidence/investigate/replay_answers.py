"""Reads an investigation's answers off its replay. They are derived from the plan and the times, and never stored."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from sqlalchemy import Connection

from ...analysis.findings.contexts import Contexts
from ...analysis.rules import OUTPUT
from ...common.compilers import toolkit_title
from ...common.versions import version_order
from ...db.finding_record import Finding
from ...db.kernel_times import card_name
from ...db.timings import load_replays
from ..blame.result import Blame, Crossing, Culprit
from ..rebuild.samples import Sample, SampleVerdict, Untried
from ..replay.model import Replay
from ..workarounds.candidate import NO_EDIT, fit_for_a_file
from ..workarounds.judge import LEAST_HELP, Assessment
from ..workarounds.model import Kind, Outcome, Workaround, Workarounds
from .bisection import Bisection
from .confirm import Confirmation
from .replay_plan import PlannedCrossing, PlannedStep, PlannedVersion, PlannedWorkaround, ReplayPlan, load_plan
from .replay_verdicts import RowVerdicts

REPLAYED_STEPS = ("confirmation", "bisection", "blame", "workarounds")


def replayed_steps(connection: Connection, finding: Finding, arch: str) -> dict[str, Any]:
    """By step, from the latest replay that investigated it. Empty if none did, or the figures have changed since."""
    for fields in reversed(load_replays(connection, finding.revision_id, finding.id)):
        if fields["finding"] != finding.id or fields["earlier_build"]:
            continue
        replay = Replay.model_validate(fields)
        plan = load_plan(connection, finding.id, replay.pack)
        if plan and plan.arch == arch:
            kernel = max((each for each in replay.kernels if each.replayed), key=lambda each: len(each.steps))
            context = Contexts(connection).of(finding.case_id, finding.history, arch)
            sides = plan.versions[0].row, plan.versions[-1].row
            rows = RowVerdicts(kernel, card_name(replay.device.name), finding.kind, context, *sides)
            return _steps(plan, rows, replay.time[:10])
    return {}


def _steps(plan: ReplayPlan, rows: RowVerdicts, date: str) -> dict[str, Any]:
    versions = plan.versions
    if not rows.shows(rows.good, rows.bad):
        return {"confirmation": _confirmation(plan, rows, versions[0], versions[-1], date)}
    first_bad = next(each for each in versions if rows.verdict(each.row) == "bad")
    last_good = [each for each in versions[: versions.index(first_bad)] if rows.verdict(each.row) == "good"][-1]
    good = last_good if rows.shows(last_good.row, first_bad.row) else versions[0]
    confirmation = _confirmation(plan, rows, good, first_bad, date)
    bisection = _bisection(plan, rows, last_good, first_bad)
    return {
        "confirmation": confirmation,
        "bisection": bisection,
        "blame": _blame(plan, rows, versions[versions.index(first_bad) - 1], first_bad),
        "workarounds": _workarounds(plan, rows, [each for each in (plan.newest, last_good) if each]),
    }


def _sample(rows: RowVerdicts, version: PlannedVersion) -> Sample:
    return Sample(
        version=version.version,
        compiler=version.compiler,
        observation=version.observation,
        figure=rows.figure(version.row, version.observation),
        verdict=rows.verdict(version.row),
    )


def _confirmation(
    plan: ReplayPlan, rows: RowVerdicts, good: PlannedVersion, bad: PlannedVersion, date: str
) -> Confirmation:
    step = rows.judged(good.row, bad.row) if rows.shows(good.row, bad.row) else None
    change = step and step.change(rows.kind)
    return Confirmation(
        arch=plan.arch,
        good=_sample(rows, good),
        bad=_sample(rows, bad),
        reproduced=change is not None,
        change=change and change.sentence(),
        mismatches=(),
        newest=_sample(rows, plan.newest) if plan.newest and change else None,
        untried=plan.newer_untried,
        newest_known=plan.newest_known,
        date=date,
        sources_answered=plan.sources_answered,
        replayed_on=rows.card,
    )


def _bisection(plan: ReplayPlan, rows: RowVerdicts, last_good: PlannedVersion, first_bad: PlannedVersion) -> Bisection:
    samples = [_sample(rows, each) for each in plan.versions]
    unknown = [Untried(version=s.version, compiler=s.compiler, why=s.figure) for s in samples if s.verdict == "unknown"]
    low, high = version_order(last_good.version), version_order(first_bad.version)
    within = [each for each in (*plan.untried, *unknown) if low < version_order(each.version) < high]
    return Bisection(
        last_good=_sample(rows, last_good),
        first_bad=_sample(rows, first_bad),
        samples=tuple(samples),
        untried=tuple(sorted(within, key=lambda each: version_order(each.version))),
        not_needed=tuple(each.version for each in plan.untried if each not in within and not each.lasting),
        candidates=plan.candidates,
        sources_answered=plan.sources_answered,
    )


def _blame(plan: ReplayPlan, rows: RowVerdicts, old: PlannedVersion, new: PlannedVersion) -> Blame:
    def crossing(
        front_end: PlannedVersion, assembler: PlannedVersion, built: PlannedVersion | PlannedCrossing
    ) -> Crossing:
        return Crossing(
            front_end=toolkit_title(front_end.version, front_end.compiler, brief=True),
            assembler=toolkit_title(assembler.version, assembler.compiler, brief=True),
            observation=built.observation,
            figure=rows.figure(built.row, built.observation),
            verdict=rows.verdict(built.row),
        )

    step = next((each for each in plan.steps if each.new == new.version), None)
    builds = [(old, old, old), (new, new, new)]
    builds += [(old, new, step.old_through_new), (new, old, step.new_through_old)] if step else []
    notes = ["The toolkit's headers count as the front end here."]
    if plan.is_linked:
        notes.append("Each ptxas was followed by its own linker, so the two were not told apart.")
    culprit, reason = _culprit(rows, old, step)
    crossings = tuple(crossing(front_end, assembler, built) for front_end, assembler, built in builds if built)
    return Blame(culprit=culprit, reason=reason, crossings=crossings, notes=tuple(notes))


def _culprit(rows: RowVerdicts, old: PlannedVersion, step: PlannedStep | None) -> tuple[Culprit, str]:
    if step is None or rows.verdict(old.row) != "good":
        return "undetermined", "The version before the first bad one is not known to be good."
    if step.same_ptx:
        return "ptxas", "Both front ends write the same PTX."
    if not (step.old_through_new and step.new_through_old):
        return "undetermined", step.obstacle or ""
    answers: dict[tuple[SampleVerdict, SampleVerdict], tuple[Culprit, str]] = {
        ("bad", "bad"): ("both", "Either the bad PTX or the bad ptxas is enough to show the regression."),
        ("bad", "good"): ("ptxas", "The regression follows the ptxas, whichever PTX it assembles."),
        ("bad", "unknown"): ("ptxas", "The good PTX shows the regression under the bad ptxas."),
        ("good", "bad"): ("front end", "The regression follows the PTX, whichever ptxas assembles it."),
        ("good", "unknown"): ("front end", "Under the bad ptxas, the good PTX is good and the bad PTX is bad."),
        ("unknown", "bad"): ("front end", "The bad PTX shows the regression under the good ptxas."),
        ("good", "good"): ("both", "Neither is enough alone: it takes the bad PTX and the bad ptxas together."),
    }
    verdicts = rows.verdict(step.old_through_new.row), rows.verdict(step.new_through_old.row)
    return answers.get(verdicts, ("undetermined", "The good PTX could not be measured under the bad ptxas."))


def _workarounds(plan: ReplayPlan, rows: RowVerdicts, destinations: Sequence[PlannedVersion]) -> Workarounds:
    tried = [_judged(rows, each) for each in (*plan.workarounds, *_moves(rows, destinations))]

    def rank(workaround: Workaround) -> tuple[float, ...]:
        outcome, kind = get_args(Outcome).index(workaround.outcome), get_args(Kind).index(workaround.kind)
        recovered = workaround.recovered or 0
        return (
            outcome,
            workaround.kind == "toolkit",
            -min(round(recovered, 1), 1),
            len(workaround.costs),
            -recovered,
            kind,
        )

    bad = plan.versions[-1]
    measured = f"Each change was compiled with {toolkit_title(bad.version, bad.compiler)}, and is set against it."
    return Workarounds(
        tried=tuple(sorted(tried, key=rank)),
        untried=plan.workarounds_left_out,
        notes=(measured, *plan.notes),
        destinations=tuple(toolkit_title(each.version, each.compiler) for each in destinations),
        costs_complete=True,
        replayed_on=rows.card,
    )


def _moves(rows: RowVerdicts, destinations: Sequence[PlannedVersion]) -> Iterator[PlannedWorkaround]:
    for each in destinations:
        if each.row != rows.bad:
            title = toolkit_title(each.version, each.compiler)
            move = Workaround(
                name=fit_for_a_file(title.lower()),
                kind="toolkit",
                title=f"{NO_EDIT} {title}",
                toolkit=each.toolkit,
                observation=each.observation,
                outcome="fails",
                effect="",
            )
            yield PlannedWorkaround(row=each.row, workaround=move)


def _judged(rows: RowVerdicts, planned: PlannedWorkaround) -> Workaround:
    row, workaround = planned.row, planned.workaround
    found = _by_outputs(rows, row) if rows.kind == OUTPUT else _by_time(rows, row)
    if planned.has_major_cost and found.outcome in ("fixes", "helps"):
        found = found._replace(outcome="trades")
    return workaround.model_copy(update=found._replace(costs=workaround.costs)._asdict())


def _by_time(rows: RowVerdicts, row: str) -> Assessment:
    step, lost, effect = rows.step(rows.bad, row), rows.step(rows.bad, rows.good), rows.against(rows.bad, row)
    if rows.did_not_run(row) or step is None or step.verdict == "other outputs":
        return Assessment("fails", effect)
    assert lost
    recovered = (1 - step.ratio) / (1 - lost.ratio)
    if rows.verdict(row) == "good":
        return Assessment("fixes", effect, recovered)
    return Assessment("helps" if recovered >= LEAST_HELP else "no gain", effect, recovered)


def _by_outputs(rows: RowVerdicts, row: str) -> Assessment:
    """Outputs are compared with the program's own. If those are the bad side's, all others look alike."""
    if rows.did_not_run(row):
        return Assessment("fails", rows.against(rows.bad, row))
    if rows.verdict(row) != "good":
        return Assessment("no gain", "not the good side's outputs")
    if rows.step(rows.good, row):
        return Assessment("fixes", "the good side's outputs")
    return Assessment("helps", "not the bad side's outputs; a program built by the good side would tell more")
