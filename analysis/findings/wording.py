"""How a finding reads, the same in the terminal, on the dashboard and in reports."""

from collections.abc import Mapping
from typing import Any

from ...db.finding_record import Finding, Measured
from ...db.labels import label_case, label_subject
from ..rules.run_time import RUN_TIME, ratio_text


def case_label(row: Mapping[str, Any]) -> str:
    """Of a row of results. A finding has its own."""
    return label_case(row["case"], row["variant"])


def subject_label(row: Mapping[str, Any]) -> str:
    return label_subject(row["case"], row["variant"], row["kernel"])


def standing(finding: Finding) -> str:
    """Where the finding stands today."""
    if finding.is_improvement:
        return f"holds in {finding.title_of(finding.newest)}"
    if finding.status == "open":
        return f"still there in {finding.title_of(finding.newest)}"
    if finding.status == "fixed":
        return f"fixed in {finding.title_of(finding.fixed_in)}" if finding.fixed_in else "since undone"
    if finding.status == "ended":
        return f"under NVRTC up to {finding.newest}; nvcc does not show it"
    return "gone from the present source"


def archs_label(finding: Finding) -> str:
    """The arch that the summary speaks of comes first."""
    others = [arch for arch in finding.archs if arch != finding.arch]
    return finding.arch + (f" (also {', '.join(others)})" if others else "")


def measured_text(measured: Measured) -> str:
    if measured.ratio > 1:
        return f"measured: {ratio_text(measured.ratio)} on {measured.card}"
    gain = f" ({ratio_text(measured.ratio)})" if measured.ratio < 1 else ""
    return f"no cost measured on {measured.card}{gain}"


def measured_in_full(measured: Measured) -> str:
    return f"{measured_text(measured)}, from {measured.before} to {measured.after} on {measured.arch}"


def measured_remark(finding: Finding) -> str | None:
    """A finding about run time says it in its summary."""
    return measured_text(finding.measured) if finding.measured and finding.kind != RUN_TIME else None


def byline(finding: Finding) -> str:
    """What stands under its summary in a short list."""
    return " · ".join(filter(None, [archs_label(finding), standing(finding), measured_remark(finding)]))


def remarks(finding: Finding) -> list[str]:
    found = list(filter(None, [measured_remark(finding)]))
    if without := [arch.arch for arch in finding.per_arch if arch.verdict == "no baseline"]:
        found.append(f"no baseline on {', '.join(without)}")
    found += finding.notes
    if finding.bug:
        found.append(f"NVIDIA bug {finding.bug}")
    if finding.came_back:
        found.append(finding.came_back)
    if not finding.current:
        found.append("measured on an earlier revision of the source")
    return found


def gap_reason(cell: Mapping[str, Any]) -> str:
    """Why a cell lacks a figure, in words that toolkits and archs which lack the same thing share."""
    if not cell["gap"]:
        return "unknown: the compiler gave no such figure"
    reason = cell["reason"] or "no reason was recorded"
    if cell["gap"] == "unsupported":
        reason = reason.replace(f"{cell['compiler']} {cell['toolkit']}", "this toolkit")
        reason = reason.replace(f"build {cell['arch']}", "build this arch")
    return f"{cell['gap']}: {reason}"
