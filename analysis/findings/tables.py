"""One finding as tables: before and after, and each arch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...common.blocks import Block, Paragraph, Table
from ...common.compilers import NVCC, toolkit_title
from ...common.text import percent
from ...db.finding_record import ArchDetail, Finding, OtherArch, RegressedArch, Side
from ...db.metrics import TITLES, KernelFigures, pick
from ..rules.run_time import milliseconds_text
from .wording import archs_label, remarks, standing

Figures = Mapping[str, Any]

_LABELS = TITLES | {
    "milliseconds": "run time, ms a launch",
    "other_outputs": "other outputs",
    "blocks_per_sm": "blocks per SM",
    "constant_bytes": "constant memory, bytes",
    "advisory_codes": "advisories",
    "cpu_seconds": "compile time, CPU seconds",
    "peak_memory": "compile memory, bytes",
    "status": "build",
    "has_kernels": "has kernels",
    "reason": "reason",
}
_FIRST = ("milliseconds", "other_outputs", "registers", "occupancy", "max_block_size", "blocks_per_sm")
_WHY_NOT_REGRESSED = {
    "no baseline": "no good toolkit was measured before it",
    "not measured": "none of the bad toolkits was measured",
    "unaffected": "no such regression under the bad toolkits",
}


class ShownSide(NamedTuple):
    """A column of the table of figures."""

    build: int
    toolkit: str
    role: str
    figures: Figures

    @property
    def title(self) -> str:
        return f"{self.toolkit} ({self.role})"


def shown_sides(finding: Finding, arch: ArchDetail, measured: Mapping[int, Figures]) -> list[ShownSide]:
    """The builds that tell the story on one arch, oldest first. `measured` has all figures of some, by build."""
    shown: dict[int, ShownSide] = {}
    for role, side in _roles(finding, arch):
        if side and side.build not in shown:
            known = {name: value for name, value in measured.get(side.build, {}).items() if value is not None}
            compiler = side.compiler or known.get("compiler", NVCC)
            toolkit = toolkit_title(side.version, compiler, brief=True)
            shown[side.build] = ShownSide(side.build, toolkit, role, {**side.figures, **known})
    return list(shown.values())


def _roles(finding: Finding, arch: ArchDetail) -> list[tuple[str, Side | None]]:
    if isinstance(arch, OtherArch) or finding.is_improvement:
        return [("before", arch.before), ("after", arch.after), ("newest", arch.latest)]
    if arch.good is None:
        earlier = [("before", arch.before)]
    elif arch.before and arch.before.build != arch.good.build:
        earlier = [("best", arch.before), ("last good", arch.good)]
    else:
        earlier = [("last good", arch.good)]
    latest = "newest" if arch.status in ("open", "dropped") else "last bad"
    return [*earlier, ("first bad", arch.after), (latest, arch.latest), ("fixed", arch.fixed)]


def before_and_after(arch: str, shown: list[ShownSide], of_kernel: bool) -> Table:
    """Figures that are 0 or unknown on every side are left out."""
    names = [*_FIRST, *(name for name in _LABELS if name not in _FIRST)]
    if of_kernel:
        names = [name for name in names if name not in ("status", "reason", "cpu_seconds", "peak_memory")]
    rows = []
    for name in names:
        values = [_shown(name, side.figures.get(name)) for side in shown]
        if any(side.figures.get(name) for side in shown):
            rows.append([_LABELS[name], *values])
            rows += _total_rows(name, [pick(KernelFigures, side.figures) for side in shown])
    return Table(f"Before and after, on {arch}", ["figure", *(side.title for side in shown)], rows)


def _total_rows(name: str, sides: list[KernelFigures]) -> list[list[object]]:
    """Under a figure of the callees, its sum with the kernel's own, which is what a headline gives."""
    if name == "callee_spill_stores":
        return [["spill stores with callees, bytes", *(side.total_spill_stores for side in sides)]]
    if name == "callee_spill_loads":
        return [["spill loads with callees, bytes", *(side.total_spill_loads for side in sides)]]
    if name == "callee_stack" and any(side.cumulative_stack is None for side in sides):
        return [["stack with callees, bytes", *(side.total_stack for side in sides)]]
    return []


def verdict_of(finding: Finding, arch: ArchDetail) -> str:
    return "improved" if finding.is_improvement else arch.verdict


def arch_story(arch: ArchDetail) -> str:
    if isinstance(arch, OtherArch):
        return _WHY_NOT_REGRESSED[arch.verdict]
    fixed_by = (arch.fixed and arch.fixed.compiler) or NVCC
    fixed_in = arch.fixed_in and toolkit_title(arch.fixed_in, fixed_by, brief=True)
    endings = {
        "fixed": f"; fixed in {fixed_in}" if fixed_in else "; since undone",
        "dropped": "; newer toolkits do not build this arch",
        "ended": "; nvcc does not show it",
    }
    return (arch.summary or _moved_figures(arch.before, arch.after)) + endings.get(arch.status, "")


def as_on_arch(finding: Finding, arch: str | None) -> Finding:
    """The finding as it went on another of its archs, where it may have other figures and another first bad toolkit."""
    detail = finding.on(arch)
    if not isinstance(detail, RegressedArch) or detail.arch == finding.arch:
        return finding
    summary = detail.summary or _moved_figures(detail.before, detail.after)
    seen = replace(finding, arch=detail.arch, summary=summary, newest=detail.last_bad.toolkit)
    if finding.is_improvement:
        return replace(seen, improved_in=detail.after.toolkit)
    seen.last_good = detail.last_good or (detail.before and detail.before.toolkit)
    seen.first_bad, seen.fixed_in = detail.first_bad or detail.after.toolkit, detail.fixed_in
    if detail.status == "fixed" and finding.status == "open":
        seen.status = "fixed"
    return seen


def _moved_figures(before: Side | None, after: Side) -> str:
    if before is None:
        return f"from {after.title} on"
    moved = [
        f"{label.partition(',')[0]} {_text(name, before.figures)} -> {_text(name, after.figures)}"
        for name, label in _LABELS.items()
        if before.figures.get(name) != after.figures.get(name)
    ]
    return f"{', '.join(moved)} from {before.title} to {after.title}"


def finding_blocks(finding: Finding, comparison: Table) -> list[Block]:
    """For a bug tracker or a chat."""
    where = "; ".join([f"On {archs_label(finding)}", standing(finding), *remarks(finding)])
    archs = [[arch.arch, verdict_of(finding, arch), arch_story(arch)] for arch in finding.per_arch]
    return [
        Paragraph(f"{finding.subject_label}: {finding.summary}"),
        Paragraph(f"{where}. ptxwatch finding {finding.id}: {finding.severity}, {finding.state}."),
        *([comparison] if comparison.rows else []),
        Table("Archs", ["arch", "verdict", "change"], archs),
    ]


def _text(name: str, figures: Figures) -> str:
    value = _shown(name, figures.get(name))
    return "unknown" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _shown(name: str, value: Any) -> Any:
    if name == "cpu_seconds" and value is not None:
        return round(value, 1)
    if name == "milliseconds" and value is not None:
        return milliseconds_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return percent(value) if name == "occupancy" and value is not None else value
