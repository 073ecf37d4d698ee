"""What a replay of the project's program adds to a check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from ...analysis.findings.replayed import judge_time_step
from ...analysis.rules import RUN_TIME, Context
from ...collector.sources.asked import recalled
from ...config.settings import CaseSettings
from ...db.cases import load_cases
from ...db.database import Database
from ...db.kernel_times import SeenLaunch, card_name, seen_launches
from ...db.kernels import load_kernels
from ...db.labels import label_case
from ...evidence.replay.build_pack import EarlierSources
from ...evidence.replay.model import Replay
from ..configured_replay import ConfiguredReplay
from .sides import Frozen, Side, label_of
from .state import BuildKey
from .verdicts import Item, Judgement


def earlier_sources(database: Database, label: str, cases: Sequence[Frozen]) -> EarlierSources:
    with database.read() as connection:
        return EarlierSources(label, {(case.name, case.variant): recalled(connection, each) for case, each in cases})


def seen_by_name(connection: Connection, side: Side) -> dict[str, dict[str, SeenLaunch]]:
    """By a case's label and a kernel's brief name. Namesakes that were launched differently are left out."""
    found = {}
    for case in (case for case in load_cases(connection) if case.id in side.case_ids):
        by_key = seen_launches(connection, case.id, side.revision_ids)
        launches = defaultdict(set)
        kernels = load_kernels(connection, case.name) if by_key else {}
        for kernel in kernels.values():
            launches[kernel.brief].add(by_key.get(kernel.key))
        alike = {name: each.pop() for name, each in launches.items() if len(each) == 1}
        found[label_case(case.name, case.variant)] = {name: seen for name, seen in alike.items() if seen}
    return found


def add_replay(judgement: Judgement, done: ConfiguredReplay) -> None:
    judgement.notes += filter(None, [done.note])
    judgement.problems += filter(None, [done.problem])


def add_edits(
    judgement: Judgement, database: Database, replay: Replay, earlier: EarlierSources, cases: Sequence[Frozen]
) -> None:
    """Each kernel against its earlier self, under each toolkit.

    An edit may mean to change the outputs, and then the two did other work, so that is only told.
    """
    labels = {case.name: label_of(case) for case, _ in reversed(cases)}
    with database.read() as connection:
        modules = {each.key: each.module for name in labels for each in load_kernels(connection, name).values()}
    for kernel in (each for each in replay.kernels if each.replayed):
        toolkits = {row.label: row.toolkit for row in kernel.heaviest.rows}
        steps = [step for step in kernel.steps if step.before == earlier.label_under(step.after)]
        if not any(step.is_settled for step in steps):
            changed = any(step.verdict == "other outputs" for step in steps)
            why = ", as its outputs changed" if changed else ""
            judgement.notes.append(f"{kernel.name} has no confirmed time against {earlier.label}{why}")
        for step in steps:
            compiler, version = toolkits[step.after].split()
            build = BuildKey(labels[kernel.case or ""], f"{version}:{compiler}", kernel.arch or "")
            judged = judge_time_step(step, card_name(replay.device.name), _context(build.arch))
            where = build, modules.get(kernel.key or ""), kernel.name
            for verdict in (each for each in judged.losses if each.kind == RUN_TIME):
                judgement.items.append(
                    Item(*where, "regression", RUN_TIME, verdict.change.sentence(), verdict.severity)
                )
            judgement.items += [Item(*where, "better", RUN_TIME, gain.change.sentence()) for gain in judged.gains]


def between_toolkits(replay: Replay) -> Iterator[str]:
    """Notes on what no edit is to blame for, and so fails only a check against a toolkit."""
    for kernel in (each for each in replay.kernels if each.replayed):
        steps = [step for step in kernel.steps if step.before_build and step.after_build]
        card, context = card_name(replay.device.name), _context(kernel.arch or "")
        losses = [(loss, step) for step in steps for loss in judge_time_step(step, card, context).losses]
        if losses:
            loss, step = max(losses, key=lambda each: each[0].weight)
            change = loss.change.sentence(f" from {step.before} to {step.after}")
            yield f"{kernel.name}: {change}. --against-toolkit fails for that"


def _context(arch: str) -> Context:
    """No setting bears on a time."""
    return Context.of(CaseSettings(), None, arch)
