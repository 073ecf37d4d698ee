"""How the workarounds read."""

from collections import Counter

from ...common.blocks import Block, Listing, Paragraph, Table
from ...common.text import counted, listed
from .model import Workaround, Workarounds

_MOST_ROWS = 12


def workaround_blocks(result: Workarounds, aim: str = "undoes the regression") -> list[Block]:
    blocks: list[Block] = []
    if result.useful:
        rows = [(w.outcome, w.title, w.effect, "; ".join(w.costs) or "none seen") for w in result.useful[:_MOST_ROWS]]
        blocks.append(Table("Workarounds, best first", ("outcome", "change", "effect", "cost"), rows))
    if result.tried:
        blocks.append(Paragraph(_summary(result, aim)))
    patched = next((each for each in result.useful if each.patch and each.outcome != "trades"), None)
    if patched:
        blocks.append(Listing(f"{patched.title}{_place(patched)}", patched.patch.decode(errors="replace"), "diff"))
    return [*blocks, *map(Paragraph, result.notes)]


def _summary(result: Workarounds, aim: str) -> str:
    counts = Counter(each.outcome for each in result.tried)
    parts = [f"Compiled {counted(len(result.tried), 'change')}."]
    if not counts["fixes"]:
        parts.append(f"None {aim} without a cost of its own.")
    if len(result.useful) > _MOST_ROWS:
        parts.append(f"The table shows {_MOST_ROWS} of the {len(result.useful)} that gain something.")
    for outcome, lead in (
        ("no gain", "No gain from"),
        ("fails", "No like result from" if result.replayed_on else "No figures from"),
    ):
        if counts[outcome]:
            names = listed(each.name for each in result.tried if each.outcome == outcome)
            parts.append(f"{lead} {counts[outcome]}: {names}.")
    if result.replayed_on:
        parts.append(f"They were judged by a replay of the finding's kernel on {result.replayed_on}.")
    elif result.useful:
        parts.append("These are the compiler's figures; only a run on a GPU tells which is fastest.")
    return " ".join(parts)


def how_to_apply(workaround: Workaround, filename: str) -> str:
    return f"patch -p1 < {filename}" + (_place(workaround) or ", to be run in the case's folder")


def _place(workaround: Workaround) -> str:
    if workaround.patch_folder.startswith("_external/"):
        return ", to be applied in the include folder that holds the file"
    return "" if workaround.patch_folder == "." else f", to be applied in {workaround.patch_folder}"
