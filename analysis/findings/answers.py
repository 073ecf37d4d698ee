"""Whether a later revision has the last word on what an earlier one showed for one arch."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from ...common.versions import version_order
from ...db.builds import StoredBuild
from ...db.finding_record import Finding, RegressedArch, Side
from ...db.kernels import StoredKernel
from ...db.measurements import load_history_figures, load_module_figures
from ...db.metrics import BuildOutcome, KernelFigures, ModuleFigures, RunFigures, pick
from ...db.toolkits import StoredToolkit
from ..rules import MAJOR, REPLAYED_KINDS, Figures, judge_step, rule_of
from .contexts import Contexts
from .detect import JudgedRevision
from .series import outcome_of


class LaterAnswers:
    def __init__(self, connection: Connection, kernels: Mapping[int, StoredKernel], contexts: Contexts) -> None:
        self._connection, self._kernels, self._contexts = connection, kernels, contexts

    def first(
        self, later: Sequence[JudgedRevision], earlier: JudgedRevision, finding: Finding, arch: RegressedArch
    ) -> JudgedRevision | None:
        return next((revision for revision in later if self._answers(revision, earlier, finding, arch)), None)

    def _answers(self, later: JudgedRevision, earlier: JudgedRevision, finding: Finding, arch: RegressedArch) -> bool:
        again = later.findings.get(finding.id)
        now = again.on(arch.arch) if again and again.is_serious else None
        if isinstance(now, RegressedArch) and _version(now.good or now.after) <= _version(arch.last_bad):
            is_as_new = _newest(now) >= _newest(arch) or _has(later, earlier, finding, arch.fixed or arch.last_bad)
            is_settled = is_as_new or (later.all_toolkits and now.fixed is not None)
            if _version(now.after) <= _version(arch.after) or _has(later, earlier, finding, arch.after):
                return is_settled
            if now.status == "open" or not is_settled:
                return False
        if _has_both_sides(later, earlier, finding, arch):
            return True
        return arch.fixed is None and self._is_mended(later, earlier, finding, arch)

    def _is_mended(self, later: JudgedRevision, earlier: JudgedRevision, finding: Finding, arch: RegressedArch) -> bool:
        """The project no longer builds both sides, and its newest toolkit now does as well as the good side did."""
        since = [
            build
            for build in later.builds.values()
            if build.arch == arch.arch
            and build.status == "ok"
            and version_order(build.toolkit.version) >= _version(arch.after)
        ]
        if not since:
            return False
        newest = since[-1]
        # Where every run names its toolkits, only a newer one shows that they have moved on.
        moved_on = not earlier.all_toolkits and version_order(newest.toolkit.version) > _version(arch.after)
        if not later.all_toolkits and not moved_on:
            return False
        if arch.before is None:
            return True
        record, rule = rule_of(finding.kind, of_kernel=bool(finding.history))
        if record is RunFigures:  # Only a replay shows it mended, as long as the kernel is there.
            return not self._figures(record, finding, newest)
        context = self._contexts.of(finding.case_id, finding.history, arch.arch)
        good = pick(record, arch.before.figures)
        for figures in self._figures(record, finding, newest):
            now = pick(record, {name: getattr(figures, name) for name in rule.reads})
            if judge_step(good, now, context).loss(finding.kind) >= MAJOR:
                return False
        return True

    def _figures(self, record: type[Figures], finding: Finding, build: StoredBuild) -> Sequence[Figures]:
        """Those that the finding is about. There are none if its kernel is gone."""
        if record is ModuleFigures:
            return list(load_module_figures(self._connection, [build.id])[build.id].values())
        if record is BuildOutcome:
            return [outcome] if (outcome := outcome_of(build)) else []
        assert finding.history
        if own := self._kernel_figures(finding.history, build):
            return own
        # It may have moved to another file.
        names = {kernel.short for kernel in self._kernels.values() if kernel.history == finding.history}
        namesakes = {kernel.history for kernel in self._kernels.values() if kernel.short in names}
        return [figures for history in namesakes for figures in self._kernel_figures(history, build)]

    def _kernel_figures(self, history: str, build: StoredBuild) -> list[KernelFigures]:
        return [figures for _, _, figures in load_history_figures(self._connection, history, [build.id]).values()]


def _has_both_sides(later: JudgedRevision, earlier: JudgedRevision, finding: Finding, arch: RegressedArch) -> bool:
    if arch.before and not _has(later, earlier, finding, arch.before):
        return False
    if _has(later, earlier, finding, arch.last_bad):
        return True
    return _has(later, earlier, finding, arch.after) and (later.all_toolkits or arch.status != "open")


def _has(later: JudgedRevision, earlier: JudgedRevision, finding: Finding, side: Side) -> bool:
    """Whether it has built that side or, for what only a replay shows, replayed it on the same model of card."""
    then, builds = earlier.builds[side.build], later.builds.values()
    if finding.kind in REPLAYED_KINDS:
        (figure,) = rule_of(finding.kind, of_kernel=True)[1].watched
        points = later.replayed.get(finding.history or "", {}).get(then.arch, ())
        known = ((point.build, point.figures._asdict()) for point in points)
        builds = [build for build, now in known if now[figure] is not None and now["card"] == side.figures["card"]]
    toolkits = _same_toolkits(then.toolkit, earlier, later)
    return any(build.toolkit.id in toolkits and (build.arch, build.status) == (then.arch, "ok") for build in builds)


def _same_toolkits(toolkit: StoredToolkit, earlier: JudgedRevision, later: JudgedRevision) -> set[int]:
    """A new host compiler makes a new toolkit. It stands for the old one, unless it took those to tell two apart."""

    def of_its_version(revision: JudgedRevision) -> set[int]:
        used = (build.toolkit for build in revision.builds.values())
        return {each.id for each in used if (each.version, each.compiler) == (toolkit.version, toolkit.compiler)}

    return of_its_version(later) if len(of_its_version(earlier)) == 1 else {toolkit.id}


def _newest(arch: RegressedArch) -> tuple[int, ...]:
    """The version that its status rests on."""
    return _version(arch.fixed or arch.last_bad)


def _version(side: Side) -> tuple[int, ...]:
    return version_order(side.version)
