"""How a finding stood at one moment, as triage entries and news keep it in their `mark` column."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .finding_record import Json


class SnapshotSide(NamedTuple):
    compiler: str | None
    figures: Mapping[str, Any]

    def as_json(self) -> Json:
        return {"compiler": self.compiler, **self.figures}

    @classmethod
    def from_json(cls, fields: Json) -> "SnapshotSide":
        figures = dict(fields)
        return cls(figures.pop("compiler"), figures)


class ArchSnapshot(NamedTuple):
    before: SnapshotSide | None
    latest: SnapshotSide

    def as_json(self) -> Json:
        return {"before": self.before and self.before.as_json(), "latest": self.latest.as_json()}

    @classmethod
    def from_json(cls, fields: Json) -> "ArchSnapshot":
        before = SnapshotSide.from_json(fields["before"]) if fields["before"] else None
        return cls(before, SnapshotSide.from_json(fields["latest"]))


class FindingSnapshot(NamedTuple):
    """It holds no row ids, so it means the same in any database."""

    bad_in: str
    """The newest version that was bad."""
    severity: str
    by_arch: Mapping[str, ArchSnapshot]

    def as_json(self) -> Json:
        figures = {arch: snapshot.as_json() for arch, snapshot in self.by_arch.items()}
        return {"bad_in": self.bad_in, "severity": self.severity, "figures": figures}

    @classmethod
    def from_json(cls, fields: Json) -> "FindingSnapshot":
        by_arch = {arch: ArchSnapshot.from_json(snapshot) for arch, snapshot in fields["figures"].items()}
        return cls(fields["bad_in"], fields["severity"], by_arch)
