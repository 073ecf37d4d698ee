"""An experiment's own findings, which are shown and never stored."""

from dataclasses import replace

from sqlalchemy import Connection

from ...config.settings import CaseSettings
from ...db.cases import load_cases
from ...db.finding_record import Finding
from ...db.judged import RevisionToJudge, revision_ids_to_judge
from ...db.kernels import family_appearances, load_kernels, set_histories
from ...db.toolkits import load_toolkits
from .contexts import Contexts
from .detect import find
from .histories import histories
from .series import load_revision
from .triage import apply_triage


def pair_new_kernels(connection: Connection, name: str, revision_id: int) -> None:
    """Gives a history to the library kernels that an experiment brought. Those that findings are about keep theirs."""
    own = revision_ids_to_judge(connection, name)
    kernels = load_kernels(connection, name)
    paired = histories(name, kernels, family_appearances(connection, name, [*own, revision_id]))
    of_project = {kernel for _, kernel in family_appearances(connection, name, own)}
    oldest = {paired[kernel]: kernels[kernel].history for kernel in sorted(of_project, reverse=True)}
    if revision_id in own:  # Another toolkit may have added to it.
        of_project = {kernel for kernel in of_project if kernels[kernel].history != kernels[kernel].key}
    new = {kernel: oldest.get(history, history) for kernel, history in paired.items() if kernel not in of_project}
    set_histories(connection, name, new)


def experiment_findings(
    connection: Connection, name: str, case_id: int, revision_id: int, settings: CaseSettings
) -> list[Finding]:
    """The major and critical ones, and those that would be major at some usual block size."""
    case = next(replace(case, settings=settings) for case in load_cases(connection, name) if case.id == case_id)
    kernels, contexts = load_kernels(connection, name), Contexts(connection, {case_id: settings})
    figures = load_revision(connection, revision_id, load_toolkits(connection), kernels, contexts)
    judged = find(case, RevisionToJudge(revision_id), figures, kernels, contexts)
    found = [finding for finding in judged.findings.values() if finding.is_serious or finding.major_at]
    apply_triage(connection, found)
    return found
