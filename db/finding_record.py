"""A finding as one typed record, and its JSON form, which docs/findings.md describes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from ..common.compilers import NVCC, title_among, toolkit_title
from .labels import label_case, label_subject

SERIOUS = ("critical", "major")

FindingStatus = Literal["open", "fixed", "ended", "superseded"]
"""`ended`: its NVRTC series stopped and nvcc does not show it. `superseded`: the present source does not show it."""

ArchStatus = Literal["open", "fixed", "ended", "dropped"]
"""`dropped`: it was still bad in the last toolkit that builds this arch."""

Json = dict[str, Any]


@dataclass(slots=True)
class Side:
    """One build, with those of its figures that bear on the finding."""

    build: int
    toolkit: str
    """The release, such as 12.9."""
    version: str
    figures: Mapping[str, Any]
    """By name. Which there are depends on the kind of finding."""
    compiler: str | None = None
    """Minor findings and improvements leave it out if it is nvcc."""

    @property
    def title(self) -> str:
        return toolkit_title(self.toolkit, self.compiler or NVCC, brief=True)

    def as_json(self) -> Json:
        fields: Json = {"build": self.build, "toolkit": self.toolkit, "version": self.version}
        if self.compiler:
            fields["compiler"] = self.compiler
        fields.update(self.figures)
        return fields

    @classmethod
    def from_json(cls, fields: Json) -> "Side":
        figures = dict(fields)
        build, toolkit, version = figures.pop("build"), figures.pop("toolkit"), figures.pop("version")
        compiler = figures.pop("compiler", None)
        return cls(build, toolkit, version, figures, compiler)


@dataclass(slots=True)
class RegressedArch:
    """How the finding went on an arch that has it. For an improvement, that is an arch that improved."""

    verdict: ClassVar[Literal["regressed"]] = "regressed"

    arch: str
    status: ArchStatus
    severity: str
    before: Side | None
    """What `after` is bad against: the last good build, or the best one before a drift. None if none was good."""
    after: Side
    """The first bad build."""

    # Minor findings and improvements, which are a hundred times as many as the others, have none of the rest, but
    # for `latest` where the finding's summary gives its figures.
    summary: str | None = None
    last_good: str | None = None
    first_bad: str | None = None
    fixed_in: str | None = None
    worsened_in: str | None = None
    """The version of the last later step that was major by itself."""
    good: Side | None = None
    """The last good build."""
    latest: Side | None = None
    """The last bad build."""
    fixed: Side | None = None

    @property
    def last_bad(self) -> Side:
        return self.latest or self.after

    @property
    def sides(self) -> list[Side]:
        return [side for side in (self.before, self.good, self.after, self.latest, self.fixed) if side]

    def as_json(self) -> Json:
        fields: Json = {
            "arch": self.arch,
            "verdict": self.verdict,
            "status": self.status,
            "severity": self.severity,
            "before": self.before and self.before.as_json(),
            "after": self.after.as_json(),
        }
        if self.summary is not None:
            fields |= {
                "last_good": self.last_good,
                "first_bad": self.first_bad,
                "fixed_in": self.fixed_in,
                "summary": self.summary,
                "worsened_in": self.worsened_in,
                "good": self.good and self.good.as_json(),
                "latest": self.latest and self.latest.as_json(),
                "fixed": self.fixed and self.fixed.as_json(),
            }
        elif self.latest:
            fields["latest"] = self.latest.as_json()
        return fields

    @classmethod
    def from_json(cls, fields: Json) -> "RegressedArch":
        before, after = _side(fields["before"]), Side.from_json(fields["after"])
        arch = cls(fields["arch"], fields["status"], fields["severity"], before, after)
        arch.latest = _side(fields.get("latest"))
        if "summary" in fields:
            arch.summary, arch.worsened_in = fields["summary"], fields["worsened_in"]
            arch.last_good, arch.first_bad, arch.fixed_in = fields["last_good"], fields["first_bad"], fields["fixed_in"]
            arch.good, arch.fixed = _side(fields["good"]), _side(fields["fixed"])
        return arch


@dataclass(slots=True)
class OtherArch:
    """An arch that does not show the finding, with its builds under the toolkits on both sides of it."""

    arch: str
    verdict: Literal["unaffected", "no baseline", "not measured"]
    before: Side | None
    after: Side | None
    latest: Side | None

    @property
    def sides(self) -> list[Side]:
        return [side for side in (self.before, self.after, self.latest) if side]

    def as_json(self) -> Json:
        return {
            "arch": self.arch,
            "verdict": self.verdict,
            "before": self.before and self.before.as_json(),
            "after": self.after and self.after.as_json(),
            "latest": self.latest and self.latest.as_json(),
        }

    @classmethod
    def from_json(cls, fields: Json) -> "OtherArch":
        before, after, latest = _side(fields["before"]), _side(fields["after"]), _side(fields["latest"])
        return cls(fields["arch"], fields["verdict"], before, after, latest)


ArchDetail = RegressedArch | OtherArch


@dataclass(slots=True)
class EpisodeSpan:
    """One time that the finding went bad, over all archs."""

    last_good: str | None
    first_bad: str
    fixed_in: str | None
    archs: Sequence[str]

    def as_json(self) -> Json:
        return {
            "last_good": self.last_good,
            "first_bad": self.first_bad,
            "fixed_in": self.fixed_in,
            "archs": self.archs,
        }


class Measured(NamedTuple):
    """The run time across a finding, between the versions `before` and `after`."""

    ratio: float
    """It is 1 unless a difference was confirmed."""
    card: str
    arch: str
    before: str
    after: str


@dataclass(slots=True, kw_only=True)
class Finding:
    id: str
    case: str
    variant: str
    case_id: int
    revision: str
    """The start of its hash."""
    revision_id: int
    current: bool = True
    """Whether that revision is the case's current one."""
    history: str | None
    kernel: str | None
    module: str | None
    paired: bool
    """Whether the kernel had several names."""

    kind: str
    severity: str
    status: FindingStatus
    rank: float
    """Larger is more worth a look."""
    summary: str
    arch: str
    """The one that the summary speaks of."""
    block_size: int | None
    major_at: Sequence[int] = ()
    """Of a minor finding with no known block size: the usual ones at which it would be major."""
    measured: Measured | None = None
    notes: Sequence[str]

    archs: Sequence[str]
    """All that regressed."""
    per_arch: Sequence[ArchDetail]
    episodes: Sequence[EpisodeSpan] = ()
    last_good: str | None = None
    first_bad: str | None = None
    fixed_in: str | None = None
    newest: str
    """The last toolkit that shows it."""
    improved_in: str | None = None
    """An improvement has this in place of `last_good`, `first_bad` and `fixed_in`."""
    weight: str | None = None
    """The severity of the regression that an improvement mirrors."""
    other_compilers: Mapping[str, str] = field(default_factory=dict)
    """Of the toolkits that it names, by release, where that is not nvcc."""

    state: str
    """The triage state while it is open, and its status after that."""
    bug: str | None = None
    came_back: str | None = None
    """Why it is new again, although it was triaged."""

    @property
    def case_label(self) -> str:
        return label_case(self.case, self.variant)

    @property
    def subject_label(self) -> str:
        return label_subject(self.case, self.variant, self.kernel)

    @property
    def is_improvement(self) -> bool:
        return self.severity == "improvement"

    @property
    def is_serious(self) -> bool:
        return self.severity in SERIOUS

    @property
    def regressed(self) -> list[RegressedArch]:
        return [arch for arch in self.per_arch if isinstance(arch, RegressedArch)]

    @property
    def lead(self) -> RegressedArch:
        """The detail of the arch that the summary speaks of."""
        return next(arch for arch in self.regressed if arch.arch == self.arch)

    def title_of(self, toolkit: str | None) -> str | None:
        """For a reader: its `first_bad`, `newest` or the like."""
        return title_among(toolkit, self.other_compilers)

    def on(self, arch: str | None) -> ArchDetail | None:
        return next((detail for detail in self.per_arch if detail.arch == arch), None)

    def as_json(self) -> Json:
        return {
            "id": self.id,
            "case": self.case,
            "variant": self.variant,
            "history": self.history,
            "kernel": self.kernel,
            "kind": self.kind,
            "severity": self.severity,
            "status": self.status,
            "state": self.state,
            "summary": self.summary,
            "archs": self.archs,
            "last_good": self.last_good,
            "first_bad": self.first_bad,
            "fixed_in": self.fixed_in,
            "revision": self.revision,
            **self.detail_as_json(),
        }

    def detail_as_json(self) -> Json:
        """The fields that have no column in the database."""
        fields: Json = {
            "arch": self.arch,
            "newest": self.newest,
            "notes": self.notes,
            "paired": self.paired,
            "module": self.module,
            "block_size": self.block_size,
            "per_arch": [arch.as_json() for arch in self.per_arch],
            "episodes": [episode.as_json() for episode in self.episodes],
            "current": self.current,
            "bug": self.bug,
            "came_back": self.came_back,
        }
        if self.major_at:
            fields["major_at"] = self.major_at
        if self.measured:
            fields["measured"] = self.measured._asdict()
        if self.improved_in is not None:
            fields["improved_in"], fields["weight"] = self.improved_in, self.weight
        if self.other_compilers:
            fields["other_compilers"] = self.other_compilers
        return fields

    @classmethod
    def from_json(cls, fields: Json) -> "Finding":
        """`fields` also has `case_id`, `revision_id` and `rank`."""
        per_arch = [_arch_detail(arch) for arch in fields["per_arch"]]
        episodes = [EpisodeSpan(**episode) for episode in fields["episodes"]]
        measured = Measured(**fields["measured"]) if fields.get("measured") else None
        return cls(**fields | {"per_arch": per_arch, "episodes": episodes, "measured": measured})


def _side(fields: Json | None) -> Side | None:
    return None if fields is None else Side.from_json(fields)


def _arch_detail(fields: Json) -> ArchDetail:
    return RegressedArch.from_json(fields) if fields["verdict"] == "regressed" else OtherArch.from_json(fields)
