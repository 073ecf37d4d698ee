"""How a finding reads, the same in the terminal, on the dashboard and in reports."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...common.text import markdown_table
from ...db.records import DEFAULT_VARIANT

FindingRow = Mapping[str, Any]


def case_label(row: Mapping[str, Any]) -> str:
    """As `--case` takes it."""
    return row["case"] if row["variant"] == DEFAULT_VARIANT else f"{row['case']}:{row['variant']}"


def toolkit_title(label: str, compiler: str) -> str:
    """A stored toolkit's label, which says NVRTC by itself only where nvcc has the same version."""
    return f"{label}:nvrtc" if compiler == "nvrtc" and "nvrtc" not in label else label


def subject_label(finding: FindingRow) -> str:
    return case_label(finding) + (f" / {finding['kernel']}" if finding["kernel"] else "")


def standing(finding: FindingRow) -> str:
    """Where the finding stands today."""
    if finding["severity"] == "improvement":
        return f"holds in {finding['newest']}"
    if finding["status"] == "open":
        return f"still there in {finding['newest']}"
    if finding["status"] == "fixed":
        return f"fixed in {finding['fixed_in']}"
    if finding["status"] == "ended":
        return f"under NVRTC up to {finding['newest']}; nvcc does not show it"
    return "gone from the present source"


def archs_label(finding: FindingRow) -> str:
    """The arch that the summary speaks of comes first."""
    others = [arch for arch in finding["archs"] if arch != finding["arch"]]
    return finding["arch"] + (f" (also {', '.join(others)})" if others else "")


def remarks(finding: FindingRow) -> list[str]:
    without = [arch["arch"] for arch in finding["per_arch"] if arch["verdict"] == "no baseline"]
    return [
        *([f"no baseline on {', '.join(without)}"] if without else []),
        *finding["notes"],
        *([f"NVIDIA bug {finding['bug']}"] if finding.get("bug") else []),
        *([finding["came_back"]] if finding.get("came_back") else []),
        *([] if finding["current"] else ["measured on an earlier revision of the source"]),
    ]


def findings_markdown(findings: Iterable[FindingRow]) -> str:
    return markdown_table(
        ["id", "severity", "kernel", "change", "archs", "today", "state"],
        (
            [
                finding["id"],
                finding["severity"],
                subject_label(finding),
                "; ".join([finding["summary"], *remarks(finding)]),
                archs_label(finding),
                standing(finding),
                finding["state"],
            ]
            for finding in findings
        ),
    )


def gap_reason(cell: Mapping[str, Any]) -> str:
    """Why a cell lacks a figure, in words that toolkits and archs which lack the same thing share."""
    if not cell["gap"]:
        return "unknown: the compiler gave no such figure"
    reason = cell["reason"] or "no reason was recorded"
    if cell["gap"] == "unsupported":
        reason = reason.replace(f"{cell['compiler']} {cell['toolkit']}", "this toolkit")
        reason = reason.replace(f"build {cell['arch']}", "build this arch")
    return f"{cell['gap']}: {reason}"
