"""Builds what a comparison lacks, and gives its verdict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...analysis.compare.comparison import Answer, Comparison, compare_sides
from ...analysis.compare.question import Question
from ...analysis.compare.upgrade import HostCheck, UpgradeVerdict, upgrade_verdict
from ...collector.build.progress import SILENT, Progress, WithoutFindings
from ...collector.build.provision import provision
from ...collector.compilers import Toolkit
from ...collector.toolkits import Wanted, resolve
from ...common.arch import arch_order
from ...common.compilers import NVCC, NVRTC
from ...common.errors import InputError, WorkError
from ...db.cases import make_current
from ...db.database import Database
from ...db.labels import label_case
from ...db.results import Selection
from ...db.runs import matrix_of
from ...db.schema import toolkits as toolkit_rows
from ...db.toolkits import StoredToolkit, load_toolkits, toolkit_key
from ..run import PreparedRun, RunReport, RunRequest, prepare, run_matrix
from .host_code import check_host_code, cuda_files, plain_files
from .sources import Sources, find_sources


class PreparedMove(NamedTuple):
    question: Question
    run: PreparedRun
    sources: Sources


class BuiltMove(NamedTuple):
    answer: Answer
    verdict: UpgradeVerdict
    problems: Sequence[str]


def prepare_move(question: Question, request: RunRequest) -> PreparedMove:
    """Raises InputError for anything wrong with the request. Nothing has been written yet."""
    if question.of == "revision":
        raise InputError(
            "--build cannot make revisions. Use `ptxwatch run` at each commit, or `ptxwatch check --against-commit`."
        )
    sources = find_sources(request)
    if question.of == "arch":
        prepared = prepare(replace(sources.request, archs=(question.before, question.after)))
        return PreparedMove(question, replace(prepared, wanted=prepared.wanted[-1:]), sources)
    prepared = prepare(replace(sources.request, toolkits=(question.before, question.after)))
    sides = [_one_toolkit(question.before), _one_toolkit(question.after)]
    if sides[0] == sides[1]:
        raise InputError(f"{question.before} and {question.after} are the same toolkit. Name two different ones.")
    if sides[0].compiler != sides[1].compiler:  # Only like is compared with like.
        sides = [_one_toolkit(f"{side.release}:{NVRTC}") if side.compiler == NVCC else side for side in sides]
    return PreparedMove(question, replace(prepared, wanted=sides), sources)


def _one_toolkit(spec: str) -> Wanted:
    named = resolve([spec])
    if len(named) != 1:
        raise InputError(f"each side is one toolkit, and {spec} is {len(named)}")
    return named[0]


def build_move(move: PreparedMove, database: Database, progress: Progress = SILENT) -> BuiltMove:
    toolkits, problems = provision(move.run.wanted, progress)
    if problems:
        raise WorkError("\n  ".join(["nothing was compared:", *problems]))
    if move.question.of == "toolkit" and (arch := _arch_to_compare_on(move.run.archs, *toolkits)):
        progress.notice(f"{toolkits[1].title} builds none of the archs, so the code is compared on {arch}")
        move = move._replace(run=replace(move.run, archs=[*move.run.archs, arch]))
    report = run_matrix(move.run, database, WithoutFindings(progress))
    with _as_built(database, report) as connection:
        if move.question.of == "arch":
            selection = Selection(report.case_ids, matrix_of(connection, report.run_id).toolkit_ids)
            answer = move.question.answer(connection, selection)
        else:
            before, after = (_stored(connection, toolkit) for toolkit in toolkits)
            answer = compare_sides(connection, [before], [after], Selection(report.case_ids, archs=move.run.archs))
    host = None if move.question.of == "arch" else _check_host_code(move, answer.direct, toolkits, progress)
    with _as_built(database, report) as connection:
        return BuiltMove(answer, upgrade_verdict(connection, answer, host, report.problems), report.problems)


def _arch_to_compare_on(archs: Sequence[str], before: Toolkit, after: Toolkit) -> str | None:
    """If every arch is dropped, the oldest that both build. Or that would be all that the verdict could say."""
    if set(archs) & set(after.archs) or not set(archs) & set(before.archs):
        return None
    return min(set(before.archs) & set(after.archs), key=arch_order, default=None)


@contextmanager
def _as_built(database: Database, report: RunReport) -> Iterator[Connection]:
    """A view in which an experiment's revisions are the current ones. Nothing of it is kept."""
    if report.project_case_ids == list(report.case_ids):
        with database.read() as connection:
            yield connection
        return
    with database.write() as connection, connection.begin_nested() as trial:
        for case_id, revision_id in zip(
            report.case_ids, matrix_of(connection, report.run_id).revision_ids, strict=True
        ):
            make_current(connection, case_id, revision_id)
        yield connection
        trial.rollback()


def _stored(connection: Connection, toolkit: Toolkit) -> StoredToolkit:
    toolkit_id = connection.scalar(select(toolkit_rows.c.id).filter_by(key=toolkit_key(toolkit.record)))
    if toolkit_id is None:
        raise WorkError(f"nothing was compared: {toolkit.title} could not be used")
    return load_toolkits(connection)[toolkit_id]


def _check_host_code(
    move: PreparedMove, comparison: Comparison, toolkits: Sequence[Toolkit], progress: Progress
) -> HostCheck:
    cases, sources = move.run.cases, move.sources
    needs = {need for case, _ in cases for need in case.needs}
    root = next((case.root for case, _ in cases if not case.location), cases[0][0].root)
    gathered = plain_files([] if move.run.request.cases else sources.database.sources, root, sources.settings, needs)
    gathered.files.extend(cuda_files(cases))
    if move.run.request.cases and sources.database.sources:
        gathered.left_out.append(("the C and C++ files", "--case leaves them out"))
    archs = {}
    for pair in comparison.kernels.pairs.builds:
        case = comparison.cases[pair.after.case_id]
        archs[label_case(case.name, case.variant)] = pair.after.arch
    before, after = toolkits
    return check_host_code(gathered, archs, before, after, move.run, progress)
