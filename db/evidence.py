"""The results of investigating a finding, a row for each step. They belong to the figures that were compared."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select
from sqlalchemy.dialects.sqlite import insert

from .database import now
from .fingerprints import joint_fingerprint
from .schema import builds, evidence, findings

LASTING_STEPS = ("reduction", "timing")
"""They cost a GPU or a long search, so they are still shown when the figures have changed."""


class EvidenceKey(NamedTuple):
    finding: str
    good_build_id: int
    bad_build_id: int


def store_step(connection: Connection, key: EvidenceKey, step: str, result: Mapping[str, Any]) -> None:
    """Replaces the step's result for these figures. One for other figures stays."""
    row = _present(connection, key) | {"step": step, "time": now(), "result": result}
    connection.execute(insert(evidence).values(row).on_conflict_do_update(list(evidence.primary_key), set_=row))


def load_steps(connection: Connection, key: EvidenceKey) -> dict[str, dict[str, Any]]:
    """The results for the present figures.

    A lasting step that has none gives its latest result for the same sources and arch, with `earlier_build` set.
    """
    bad = connection.execute(select(builds.c.revision_id, builds.c.arch).filter_by(id=key.bad_build_id)).one()
    query = select(evidence).join(builds, builds.c.id == evidence.c.bad_build_id).order_by(evidence.c.time)
    query = query.where(evidence.c.finding == key.finding, builds.c.revision_id == bad.revision_id)
    rows = connection.execute(query.where(builds.c.arch == bad.arch)).mappings().all()
    if not rows:
        return {}
    present = _present(connection, key)
    earlier = {row.step: row.result | {"earlier_build": True} for row in rows if row.step in LASTING_STEPS}
    return earlier | {row.step: row.result for row in rows if present.items() <= row.items()}


def load_step_of_finding(connection: Connection, finding: str, step: str) -> dict[str, Any] | None:
    """The latest, for whichever two builds."""
    query = select(evidence.c.result).filter_by(finding=finding, step=step)
    return connection.scalar(query.order_by(evidence.c.time.desc()).limit(1))


def steps_without_a_finding(connection: Connection, finding_ids: Sequence[str]) -> list[Row]:
    """The latest of each lasting step, for those of the findings that are no more."""
    query = select(evidence).where(evidence.c.finding.in_(finding_ids), evidence.c.step.in_(LASTING_STEPS))
    rows = connection.execute(query.where(evidence.c.finding.not_in(select(findings.c.id))).order_by(evidence.c.time))
    return list({(row.finding, row.step): row for row in rows}.values())


def timed_findings(connection: Connection) -> set[str]:
    """The ids of those that a declared launch was timed for."""
    return set(connection.scalars(select(evidence.c.finding).filter_by(step="timing")))


def joined_results(step: str, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Of two results for the same figures: the latest run on each card, the smaller reduction, or else the later."""
    if step == "timing":
        runs = earlier["runs"] + later["runs"]
        runs.sort(key=lambda run: (run["device"]["name"], not run.get("earlier_build"), run["time"]))
        return later | {"runs": list({run["device"]["name"]: run for run in runs}.values())}
    if step == "reduction":
        return min(later, earlier, key=lambda result: result["code_lines_after"])
    return later


def _present(connection: Connection, key: EvidenceKey) -> dict[str, Any]:
    return key._asdict() | {"fingerprint": joint_fingerprint(connection, key.good_build_id, key.bad_build_id)}
