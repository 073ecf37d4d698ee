"""One finding on one arch, as something to measure again: its two builds, and how to tell good from bad."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from ...analysis.findings.contexts import Contexts
from ...analysis.findings.replayed import replayed_series
from ...analysis.rules import (
    MAJOR,
    MINOR,
    NONE,
    REPLAYED_KINDS,
    RULES,
    Change,
    Context,
    Figures,
    Rule,
    Severity,
    judge_step,
    local_totals,
    rule_of,
)
from ...analysis.rules.pairing import NamedKernel, pair_kernels
from ...analysis.rules.run_time import milliseconds_text
from ...collector.names import kernel_name
from ...common.arch import parse_arch
from ...common.errors import InputError, unknown
from ...config.settings import CaseSettings
from ...db.builds import BuildResult, load_builds
from ...db.cases import load_cases
from ...db.evidence import EvidenceKey
from ...db.finding_record import Finding, RegressedArch, Side
from ...db.kernels import kernel_key, load_kernels
from ...db.measurements import code_hashes, kernel_figures
from ...db.metrics import METRICS, BuildOutcome, CompileCost, KernelFigures, ModuleFigures, RunFigures, pick
from ...db.records import Measurement
from ...db.schema import builds
from ...db.toolkits import load_toolkits
from .observation import Observation, Unjudged
from .stored_build import BuildInputs, load_inputs


@dataclass(frozen=True)
class Regression:
    finding: Finding
    good: BuildInputs
    """What the first bad build was judged against: the last good one, or after a drift the best one."""
    bad: BuildInputs
    context: Context
    kernel_keys: frozenset[str]
    """One for each name that the kernel has had. Empty for a finding about a module or a build."""
    family: str | None
    settings: CaseSettings = field(default_factory=CaseSettings)
    replayed: Mapping[str | None, RunFigures] = field(default_factory=dict)
    """For a finding about run time or output: what was measured of its kernel, by the hash of the machine code."""

    @property
    def arch(self) -> str:
        return self.context.arch

    @property
    def key(self) -> EvidenceKey:
        return EvidenceKey(self.finding.id, self.good.id, self.bad.id)

    @property
    def time_limit(self) -> float:
        """A build that ran out of time shows that again only under its own limit."""
        stopped = good_and_bad(self.finding, self.arch)[1].figures.get("status") == "timeout"
        return self.bad.time_limit if stopped else max(self.good.time_limit, self.bad.time_limit)

    @property
    def kind(self) -> str:
        return self.finding.kind

    @property
    def record(self) -> type[Figures]:
        return rule_of(self.kind, bool(self.kernel_keys))[0]

    @property
    def rule(self) -> Rule:
        return rule_of(self.kind, bool(self.kernel_keys))[1]

    @property
    def about_build(self) -> bool:
        return self.record is BuildOutcome

    @property
    def about_module(self) -> bool:
        return self.record is ModuleFigures

    @property
    def about_a_run(self) -> bool:
        return self.record is RunFigures

    def judged(self, observation: Observation) -> Figures | None:
        """What the rule reads. A compile shows no time, so it has one only if it gives code that was timed."""
        if self.about_a_run and not isinstance(observation.figures, RunFigures):
            return self.replayed.get(observation.unjudged.code_hash)
        return observation.figures

    def kernel_in(self, result: BuildResult) -> Measurement | None:
        """The finding's kernel. None if it is about none, or the build has no such kernel or several like it."""
        case, module = self.finding.case, self.finding.module or ""
        kernels = [each for each in result.figures.measurements if each.module == module]
        named = []
        for kernel in kernels:
            # A kernel is stored under its symbol where that could not be demangled.
            name, by_symbol = kernel_name(kernel.symbol), kernel_key(case, module, kernel.symbol)
            key = by_symbol if by_symbol in self.kernel_keys else kernel_key(case, module, name.full)
            named.append(NamedKernel(module, key, name.family))
        found = {
            index for key in self.kernel_keys for index in pair_kernels([NamedKernel(module, key, self.family)], named)
        }
        return kernels[found.pop()] if len(found) == 1 else None

    def observe(self, result: BuildResult) -> Observation:
        figures, symbol, unjudged = None, None, Unjudged()
        if self.about_build:
            if result.status != "unsupported":
                figures = BuildOutcome(result.status, bool(result.figures.measurements), result.reason)
        elif self.about_module:
            for module in result.figures.modules:
                if module.name == self.finding.module and module.constant_bytes is not None:
                    figures = ModuleFigures(module.constant_bytes)
        elif kernel := self.kernel_in(result):
            figures, symbol, unjudged = kernel_figures(kernel), kernel.symbol, Unjudged.model_validate(kernel)
        return Observation(
            status=result.status, reason=result.reason, figures=figures, symbol=symbol, unjudged=unjudged
        )

    def as_recorded(self, side: Side) -> Observation:
        status, reason = side.figures.get("status") or "ok", side.figures.get("reason")
        return Observation(status=status, reason=reason, figures=pick(self.record, side.figures))

    def severity(self, before: Observation, after: Observation) -> Severity:
        old, new = self.judged(before), self.judged(after)
        if old is None or new is None:
            return NONE
        return judge_step(old, new, self.context).loss(self.kind)

    def regressed(self, before: Observation, after: Observation) -> bool | None:
        """Whether the step shows this regression. None if either side could not be measured."""
        if self.judged(before) is None or self.judged(after) is None:
            return None
        return self.severity(before, after) >= (MINOR if self.finding.severity == str(MINOR) else MAJOR)

    def change(self, before: Observation, after: Observation) -> Change:
        """The change as the judge tells it, with both halves of a trade. Both sides must have figures."""
        step = judge_step(self.judged(before), self.judged(after), self.context)
        return step.change(self.kind) or self.own_change(before, after)

    def own_change(self, before: Observation, after: Observation) -> Change:
        """The change in the finding's own figures, whatever changed beside them. Both sides must have figures."""
        if self.kind == "local memory":
            same = all(total.before == total.after for total in local_totals(before.kernel, after.kernel))
        else:
            same = self.agree(before, after)
        return (
            Change("no change") if same else self.rule.describe(self.judged(before), self.judged(after), self.context)
        )

    def agree(self, one: Observation, other: Observation) -> bool:
        """Whether both were measured, and are alike in all that the finding is about."""
        first, second = self.judged(one), self.judged(other)
        if first is None or second is None:
            return False
        return all(getattr(first, name) == getattr(second, name) for name in self.rule.watched)

    def figure(self, observation: Observation) -> str:
        """What the finding is about, as in `156 registers`, or why that is unknown."""
        figures, is_built = self.judged(observation), observation.status == "ok"
        if isinstance(figures, RunFigures):
            outputs = "other outputs" if figures.other_outputs else "the earlier outputs"
            measured = f"{milliseconds_text(figures.milliseconds)} ms a launch" if figures.milliseconds else outputs
            return f"{measured} on {figures.card}"
        if self.about_a_run and observation.figures:
            return "not replayed"
        if isinstance(figures, KernelFigures):
            return self._kernel_figure(figures)
        if isinstance(figures, ModuleFigures) and figures.constant_bytes is not None:
            return f"{figures.constant_bytes:,} bytes of constants" + ("" if is_built else "; fails to build")
        if not is_built:
            return ": ".join(filter(None, [observation.status, observation.reason]))
        if isinstance(figures, BuildOutcome):
            return "builds" if figures.has_kernels else "builds, with no kernels"
        return "builds, but without this kernel" if self.kernel_keys else "builds, but gives no such figure"

    def _kernel_figure(self, figures: KernelFigures) -> str:
        if self.kind == "advisory":
            return ", ".join((figures.advisory_codes or "").splitlines()) or "no advisory"
        if self.kind == "local memory":
            return ", ".join(f"{total.label} {total.after:,}" for total in local_totals(figures, figures))
        if self.kind == "launch bounds":
            return f"launch bounds of {figures.launch_bounds} threads" if figures.launch_bounds else "no launch bounds"
        metric = METRICS[self.rule.watched[0]]
        value = getattr(figures, metric.name)
        if value is None:
            return f"{metric.label} unknown"
        return f"{value:,} {metric.unit} of {metric.label}" if metric.unit else f"{value:,} {metric.label}"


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
    if reason := why_no_evidence(finding):
        raise InputError(reason)
    assert sides.before
    return sides.before, sides.after


def why_no_evidence(finding: Finding) -> str | None:
    """For the regressions that two builds of the code cannot show."""
    if finding.lead.before is None:
        return (
            f"{finding.id} has no good toolkit before it, so there is no change between toolkits to look into. "
            "`ptxwatch workarounds` searches for a way to fewer registers"
        )
    if finding.kind in [rule.kind for rule in RULES[CompileCost]]:
        return (
            f"{finding.id} is about {finding.kind}, and evidence is made from what a compile produces. "
            f"`ptxwatch show {finding.case}/ --metric cpu_seconds --metric peak_memory` has each toolkit's cost"
        )
    return None


def evidence_key(finding: Finding, arch: str | None = None) -> EvidenceKey:
    good, bad = good_and_bad(finding, arch)
    return EvidenceKey(finding.id, good.build, bad.build)


def load_regression(connection: Connection, finding: Finding, arch: str | None = None) -> Regression:
    good, bad = good_and_bad(finding, arch)
    (case,) = [case for case in load_cases(connection, finding.case) if case.variant == finding.variant]
    members = [k for k in load_kernels(connection, case.name).values() if k.history == finding.history]
    # A family with one history for each of its kernels does not tell them apart.
    family = next((member.family for member in members if member.history != member.key), None)
    return Regression(
        finding,
        load_inputs(connection, good.build),
        load_inputs(connection, bad.build),
        Contexts(connection).of(finding.case_id, finding.history, sides_of(finding, arch).arch),
        frozenset(member.key for member in members),
        family,
        case.settings,
        _replayed(connection, finding, good, bad) if finding.kind in REPLAYED_KINDS else {},
    )


def _replayed(connection: Connection, finding: Finding, good: Side, bad: Side) -> dict[str | None, RunFigures]:
    """Of the lane that has both sides."""
    stored = load_builds(connection, load_toolkits(connection), builds.c.revision_id == finding.revision_id)
    series = replayed_series(connection, stored, load_kernels(connection, finding.case)).get(finding.history or "", {})
    sides = {side.build: pick(RunFigures, side.figures) for side in (good, bad)}
    lanes: dict[str | None, dict[int, Any]] = defaultdict(dict)
    for point in (point for points in series.values() for point in points):
        lanes[point.producer][point.build.id] = point.figures
    own = next((lane for lane in lanes.values() if sides.items() <= lane.items()), {})
    hashes = code_hashes(connection, finding.history or "", [*own, *sides])
    return {hashes[build]: figures for build, figures in (*own.items(), *sides.items()) if hashes.get(build)}
