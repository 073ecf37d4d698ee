"""One finding as tables: before and after, and each arch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...common.blocks import Block, Paragraph, Table
from ...common.text import percent
from ...db.metrics import TITLES
from .wording import FindingRow, archs_label, remarks, standing, subject_label

Figures = Mapping[str, Any]

_LABELS = TITLES | {
    "blocks_per_sm": "blocks per SM",
    "constant_bytes": "constant memory, bytes",
    "advisory_codes": "advisories",
    "status": "build",
    "has_kernels": "has kernels",
    "reason": "reason",
}
_FIRST = ("registers", "occupancy", "max_block_size", "blocks_per_sm")


class Side(NamedTuple):
    title: str
    figures: Figures


def sides(finding: FindingRow, arch: Mapping[str, Any], measured: Mapping[int, Figures]) -> list[Side]:
    """The builds that tell the story on one arch, oldest first. `measured` has all figures of some, by build."""
    roles = {"before": "before", "after": "after", "latest": "newest"}
    if arch["verdict"] == "regressed" and finding["severity"] != "improvement":
        latest = "newest" if arch["status"] in ("open", "dropped") else "last bad"
        roles = {"before": "best", "good": "last good", "after": "first bad", "latest": latest, "fixed": "fixed"}
        if not arch.get("good"):
            roles["before"] = "before"
        elif arch["good"]["build"] == arch["before"]["build"]:
            del roles["before"]
    found: dict[int, Side] = {}
    for key, role in roles.items():
        if (side := arch.get(key)) and side["build"] not in found:
            figures = {**side, **{name: v for name, v in measured.get(side["build"], {}).items() if v is not None}}
            toolkit = side["version"] + " NVRTC" * (figures.get("compiler") == "nvrtc")
            found[side["build"]] = Side(f"{toolkit} ({role})", figures)
    return list(found.values())


def before_and_after(arch: str, shown: list[Side], of_kernel: bool) -> Table:
    """Figures that are 0 or unknown on every side are left out."""
    names = [*_FIRST, *(name for name in _LABELS if name not in _FIRST)]
    names = [name for name in names if not (of_kernel and name in ("status", "reason"))]
    rows = [
        [_LABELS[name], *(_shown(name, side.figures.get(name)) for side in shown)]
        for name in names
        if any(side.figures.get(name) for side in shown)
    ]
    return Table(f"Before and after, on {arch}", ["figure", *(side.title for side in shown)], rows)


def verdict_of(finding: FindingRow, arch: Mapping[str, Any]) -> str:
    return "improved" if finding["severity"] == "improvement" else arch["verdict"]


def arch_story(arch: Mapping[str, Any]) -> str:
    if arch["verdict"] != "regressed":
        return {
            "no baseline": "no good toolkit was measured before it",
            "not measured": "none of the bad toolkits was measured",
            "unaffected": "no such regression under the bad toolkits",
        }[arch["verdict"]]
    before, after = arch["before"], arch["after"]
    moved = [name for name in _LABELS if before.get(name) != after.get(name)]
    changes = [f"{_LABELS[n].partition(',')[0]} {_text(n, before)} -> {_text(n, after)}" for n in moved]
    story = arch.get("summary") or f"{', '.join(changes)} from {before['toolkit']} to {after['toolkit']}"
    endings = {
        "fixed": f"; fixed in {arch['fixed_in']}" if arch.get("fixed_in") else "; since undone",
        "dropped": "; newer toolkits do not build this arch",
        "ended": "; nvcc does not show it",
    }
    return story + endings.get(arch["status"], "")


def finding_blocks(finding: FindingRow, comparison: Table) -> list[Block]:
    """For a bug tracker or a chat."""
    where = "; ".join([f"On {archs_label(finding)}", standing(finding), *remarks(finding)])
    archs = [[arch["arch"], verdict_of(finding, arch), arch_story(arch)] for arch in finding["per_arch"]]
    return [
        Paragraph(f"{subject_label(finding)}: {finding['summary']}"),
        Paragraph(f"{where}. ptxwatch finding {finding['id']}: {finding['severity']}, {finding['state']}."),
        *([comparison] if comparison.rows else []),
        Table("Archs", ["arch", "verdict", "change"], archs),
    ]


def _text(name: str, figures: Figures) -> str:
    value = _shown(name, figures.get(name))
    return "unknown" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _shown(name: str, value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return percent(value) if name == "occupancy" and value is not None else value
