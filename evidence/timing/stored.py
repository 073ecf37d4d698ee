"""Stores runs on a GPU with their finding or case, and reads them back."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from ...analysis.findings.analyse import analyse_case
from ...common.errors import InputError
from ...db.cases import revision_ids
from ...db.database import Database
from ...db.evidence import EvidenceKey, load_steps, store_step
from ...db.finding_record import Finding
from ...db.findings import load_finding
from ...db.fingerprints import any_changed, fingerprints
from ...db.timings import builds_on, find_revision, load_timings, side_keys, store_timing
from ..rebuild.regression import evidence_key, why_no_evidence
from . import STEP, Timing
from .build_pack import look_up_timeable
from .model import GpuRun
from .pack import PackSubject
from .results import read_result


@dataclass(frozen=True)
class Imported:
    name: str
    """The finding, or the case and variant."""
    run: GpuRun
    is_new: bool
    """False if the database has this run already, or for a finding a later one on the same card."""

    def sentence(self) -> str:
        return f"Stored for {self.name}." if self.is_new else f"{self.name} has this run already, or a later one."


def import_result(database: Database, path: Path) -> Imported:
    subject, run = read_result(path)
    try:
        return store_run(database, subject, run)
    except InputError as error:
        raise InputError(f"{path} does not belong to this database: {error}") from None


def stored_timing(connection: Connection, name: str) -> Timing | None:
    """The latest run of each pack on each card, for a finding or for a case's present sources."""
    what = look_up_timeable(connection, name)
    if what.finding:
        return timing_of_finding(connection, what.finding)
    revision = revision_ids(connection, what.variants[0].id)[0]
    runs = {(run.pack, run.device.name): run for run in map(GpuRun.model_validate, load_timings(connection, revision))}
    return Timing(runs=tuple(runs.values())) if runs else None


def store_run(database: Database, subject: PackSubject, run: GpuRun) -> Imported:
    with database.write() as connection:
        name = f"{subject.case}:{subject.variant}"
        revision = find_revision(connection, subject.case, subject.variant, subject.revision)
        if revision is None:
            raise InputError(f"it has no {name} with the sources that were packed")
        if subject.finding is None:
            now = fingerprints(connection, builds_on(connection, revision, (each.arch for each in run.comparisons)))
            packed = {key: subject.fingerprints.get(key, now[key]) for key in now}
            run = run.model_copy(update={"earlier_build": packed != now})
            return Imported(name, run, store_timing(connection, revision, run.model_dump(mode="json"), packed))
        finding = load_finding(connection, subject.finding)
        if not set(subject.sides) <= set(side_keys(connection, finding)):
            raise InputError(f"finding {finding.id} is now about other builds than those packed. Pack it again")
        packed = {key: value for key, value in subject.fingerprints.items() if key in subject.sides}
        changed = any_changed(connection, packed)
        run = run.model_copy(update={"finding_archs": tuple(finding.archs), "earlier_build": changed})
        before = timing_of_finding(connection, finding)
        timing = (before or Timing(runs=())).with_run(run)
        # Under every arch, since a finding is mostly shown for another than the card's.
        for key in _keys(finding):
            if load_steps(connection, key).get(STEP) != (result := timing.model_dump(mode="json")):
                store_step(connection, key, STEP, result)
    analyse_case(database, finding.case)
    return Imported(finding.id, run, timing != before)


def _keys(finding: Finding) -> list[EvidenceKey]:
    return [evidence_key(finding, arch) for arch in finding.archs]


def timing_of_finding(connection: Connection, finding: Finding) -> Timing | None:
    if why_no_evidence(finding):
        return None
    stored = next(filter(None, (load_steps(connection, key).get(STEP) for key in _keys(finding))), None)
    return Timing.model_validate(stored) if stored else None
