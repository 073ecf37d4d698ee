"""What an import tells its user."""

from ..common.blocks import Block, Item, ItemList, Paragraph
from ..common.compilers import NVCC, toolkit_title
from ..common.text import clip, counted
from .imports import ImportedBuild, ImportReport

_MOST_DIAGNOSTICS = 10
_MOST_NOTES = 20
_LONGEST_MESSAGE = 500
_WORST_FIRST = ("error", "advisory", "warning")


def import_blocks(report: ImportReport, labelled: bool) -> list[Block]:
    """`labelled` is whether the user said which revision or commit it was."""
    where = f"case {report.case}, revision {report.revision}"
    title = f"Imported into {where}:" if report.changed else f"Nothing new: {where} has all of that already."
    lines = [f"{_toolkit(build)}, {build.arch}: {_outcome(build)}" for build in report.builds]
    if code := report.device_code:
        parts = ", ".join(f"{arch} {size:,}" for arch, size in code.by_arch.items())
        lines.append(f"device code: {code.total:,} bytes ({parts})")
    items = [Item(line) for line in [*lines, *_diagnostics(report)]]
    notes = report.notes[:_MOST_NOTES]
    if len(report.notes) > _MOST_NOTES:
        notes.append(f"And {len(report.notes) - _MOST_NOTES:,} more notes of these kinds.")
    if report.records_in_doubt:
        notes.append("No figure was guessed. For every record, build with ninja or `make -O`, or import the binary.")
    if report.changed and not labelled:
        notes.append("Imports of one case with no --revision are taken to have the same source and flags.")
    return [ItemList(title, items), *map(Paragraph, notes)]


def _toolkit(build: ImportedBuild) -> str:
    return f"CUDA {build.version}" if build.compiler == NVCC else toolkit_title(build.version, build.compiler)


def _outcome(build: ImportedBuild) -> str:
    records = counted(build.kernel_records, "kernel record")
    if build.status == "ok":
        return records
    return f"the build failed ({records} set aside)" if build.kernel_records else "the build failed"


def _diagnostics(report: ImportReport) -> list[str]:
    distinct = dict.fromkeys(each for build in report.builds for each in build.diagnostics)
    lines = []
    for each in sorted(distinct, key=lambda each: _WORST_FIRST.index(each.level))[:_MOST_DIAGNOSTICS]:
        kind = f"{each.level} {each.code}" if each.code else each.level
        lines.append(f"{kind}: {clip(each.message, _LONGEST_MESSAGE)}")
    if len(distinct) > _MOST_DIAGNOSTICS:
        lines.append(f"and {len(distinct) - _MOST_DIAGNOSTICS:,} more, which --format json lists")
    return lines
