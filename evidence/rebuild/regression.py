"""One finding on one arch, as something to measure again: its two builds, and how to tell good from bad."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from ...analysis.rules.judge import (
    BUILD_RULE,
    CONSTANTS_RULE,
    KERNEL_RULES,
    MAJOR,
    MINOR,
    NONE,
    Change,
    Context,
    Rule,
    Severity,
    Values,
    local_totals,
)
from ...collector.names import kernel_name
from ...common.arch import parse_arch
from ...common.errors import InputError, unknown
from ...config.settings import CaseSettings
from ...db.builds import BuildResult, comparable_figures
from ...db.cases import load_cases
from ...db.evidence import EvidenceKey
from ...db.finding_record import Finding, RegressedArch, Side
from ...db.kernels import kernel_key, load_kernels
from ...db.metrics import METRICS
from ...db.records import Measurement
from .stored_build import StoredBuild, load_build


class Observation(BaseModel, frozen=True):
    """What one compile shows of a regression."""

    status: str
    reason: str | None = None
    figures: dict[str, Any] | None = None
    """The kernel's figures, the module's `constant_bytes`, or the build's outcome. None if they could not be had."""
    symbol: str | None = None

    def advisories_beyond(self, other: "Observation") -> set[str]:
        own, known = (set(((each.figures or {}).get("advisory_codes") or "").splitlines()) for each in (self, other))
        return {str(code) for code in own - known}


@dataclass(frozen=True)
class Regression:
    finding: Finding
    good: StoredBuild
    """What the first bad build was judged against: the last good one, or after a drift the best one."""
    bad: StoredBuild
    rule: Rule
    context: Context
    kernel_keys: frozenset[str]
    family: str | None
    settings: CaseSettings = field(default_factory=CaseSettings)

    @property
    def arch(self) -> str:
        return self.context.arch

    @property
    def key(self) -> EvidenceKey:
        return EvidenceKey(self.finding.id, self.good.id, self.bad.id)

    @property
    def floor(self) -> Severity:
        """The least that counts as this regression."""
        return MINOR if self.finding.severity == str(MINOR) else MAJOR

    @property
    def judged_columns(self) -> tuple[str, ...]:
        return self.rule.columns[: self.rule.watched]

    def kernel_in(self, result: BuildResult) -> Measurement | None:
        """None for a finding about a whole case, and where the build has no such kernel or several like it."""
        case, module = self.finding.case, self.finding.module
        named = [(each, kernel_name(each.symbol)) for each in result.figures.measurements if each.module == module]
        same = [
            each
            for each, name in named
            if {kernel_key(case, module, name.full), kernel_key(case, module, each.symbol)} & self.kernel_keys
        ]
        like = same or [each for each, name in named if self.family and name.family == self.family]
        return like[0] if len(like) == 1 else None

    def observe(self, result: BuildResult) -> Observation:
        figures, symbol = None, None
        if self.rule is BUILD_RULE:
            if result.status != "unsupported":
                has_kernels = bool(result.figures.measurements)
                figures = {"status": result.status, "has_kernels": has_kernels, "reason": result.reason}
        elif self.rule is CONSTANTS_RULE:
            for module in result.figures.modules:
                if module.name == self.finding.module and module.constant_bytes is not None:
                    figures = {"constant_bytes": module.constant_bytes}
        elif kernel := self.kernel_in(result):
            figures, symbol = comparable_figures(kernel), kernel.symbol
        return Observation(status=result.status, reason=result.reason, figures=figures, symbol=symbol)

    def severity(self, before: Observation, after: Observation) -> Severity:
        if before.figures is None or after.figures is None:
            return NONE
        return self.rule.severity(self._values(before), self._values(after), self.context)

    def regressed(self, before: Observation, after: Observation) -> bool | None:
        """None if either side could not be measured."""
        if before.figures is None or after.figures is None:
            return None
        return self.severity(before, after) >= self.floor

    def change(self, before: Observation, after: Observation) -> Change:
        """Both must have figures."""
        return self.rule.describe(self._values(before), self._values(after), self.context)

    def agree(self, one: Observation, other: Observation) -> bool:
        """Whether both were measured, and alike in all that the finding is about."""
        watched = self.rule.watched
        return None not in (one.figures, other.figures) and self._values(one)[:watched] == self._values(other)[:watched]

    def figure(self, observation: Observation) -> str:
        """What the finding is about, as in `156 registers`, or why that is unknown."""
        figures, first = observation.figures, self.rule.columns[0]
        if figures is None or self.rule is BUILD_RULE:
            if observation.status != "ok":
                return ": ".join(filter(None, [observation.status, observation.reason]))
            if figures is None:
                return "builds, but without this kernel" if self.kernel_keys else "builds, but gives no such figure"
            return "builds" if figures["has_kernels"] else "builds, with no kernels"
        if self.rule is CONSTANTS_RULE:
            return f"{figures[first]:,} bytes of constants" + ("" if observation.status == "ok" else "; fails to build")
        if self.rule.kind == "advisory":
            return ", ".join((figures[first] or "").splitlines()) or "no advisory"
        if self.rule.kind == "local memory":
            values = self._values(observation)
            return ", ".join(f"{name} {total:,}" for name, (total, _) in local_totals(values, values).items())
        metric = METRICS[first]
        if figures[first] is None:
            return f"{metric.label} unknown"
        return f"{figures[first]:,} {f'{metric.unit} of ' if metric.unit else ''}{metric.label}"

    def _values(self, observation: Observation) -> Values:
        return tuple((observation.figures or {}).get(column) for column in self.rule.columns)


def sides_of(finding: Finding, arch: str | None = None) -> RegressedArch:
    """The finding's detail for an arch that regressed; by default the one that its summary speaks of."""
    if finding.is_improvement:
        raise InputError(f"{finding.id} is an improvement, so there is no regression to look into")
    arch = parse_arch(arch) if arch else finding.arch
    detail = finding.on(arch)
    if not isinstance(detail, RegressedArch):
        raise unknown(f"affected arch of {finding.id}:", arch, finding.archs)
    return detail


def good_and_bad(finding: Finding, arch: str | None = None) -> tuple[Side, Side]:
    """The two builds that evidence compares."""
    sides = sides_of(finding, arch)
    if sides.before is None:
        raise InputError(f"no toolkit is good for {finding.id} on {sides.arch}, so there is nothing to compare with")
    return sides.before, sides.after


def evidence_key(finding: Finding, arch: str | None = None) -> EvidenceKey:
    good, bad = good_and_bad(finding, arch)
    return EvidenceKey(finding.id, good.build, bad.build)


def load_regression(connection: Connection, finding: Finding, arch: str | None = None) -> Regression:
    good, bad = good_and_bad(finding, arch)
    (case,) = [case for case in load_cases(connection, finding.case) if case.variant == finding.variant]
    members = [k for k in load_kernels(connection, case.name).values() if k.history == finding.history]
    rules = KERNEL_RULES if members else (BUILD_RULE, CONSTANTS_RULE)
    return Regression(
        finding,
        load_build(connection, good.build),
        load_build(connection, bad.build),
        next(rule for rule in rules if rule.kind == finding.kind),
        Context.of(case.settings, members[0].brief if members else None, sides_of(finding, arch).arch),
        frozenset(member.key for member in members),
        members[0].family if members else None,
        case.settings,
    )
