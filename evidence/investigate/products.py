"""What a user takes away from an investigation: its answer, a workaround's patch, and the reduced source."""

from pathlib import Path

from ...collector.sources.snapshot import write_files
from ...common.blocks import Block, Heading, Paragraph
from ...common.errors import InputError, WorkError
from ...db.finding_record import Finding
from ...db.recipe import Recipe
from .investigation import Investigation


def report(finding: Finding, result: Investigation, diffs: bool) -> list[Block]:
    title = f"{finding.id}  {finding.severity}  {finding.subject_label}"
    blocks: list[Block] = [Paragraph(line) for line in (title, *result.answer())]
    for chapter in result.chapters(diffs, answered=True):
        blocks += [Heading(chapter.title), *chapter.blocks]
    return blocks


def patch_of(result: Investigation, which: str) -> bytes:
    """`which` is `best` for the best workaround that is a patch, a rank from 1, or a name."""
    if result.workarounds is None:
        why = result.problems.get("workarounds") or result.problems.get("confirmation", "it did not reproduce")
        raise WorkError(f"no workarounds were tried: {why}")
    return result.workarounds.patch(which)


def require_complete(result: Investigation) -> None:
    if result.problems:
        raise WorkError("; ".join(f"{step}: {why}" for step, why in result.problems.items()))
    if result.confirmation and not result.confirmation.reproduced:
        raise WorkError("the regression did not reproduce, so there is nothing to look into")


def require_empty(folder: Path) -> None:
    """The reduced files have the names of the user's own, which must never be overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. The reduced source goes only into a new or empty one.")


def write_reduced(result: Investigation, folder: Path) -> list[str]:
    """Returns the files' names."""
    if result.reduction is None:
        raise WorkError(f"there is no reduced source: {result.problems.get('reduction', 'it did not reproduce')}")
    require_empty(folder)
    files = result.reduction.files
    write_files(Recipe((), {name: name for name in files}), files.__getitem__, folder)
    return sorted(files)
