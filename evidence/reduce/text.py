"""How a reduction reads."""

from ...common.blocks import Block, Listing, Paragraph
from ...common.text import counted
from .model import Reduction

_MOST_LINES_SHOWN = 150


def reduction_blocks(result: Reduction) -> list[Block]:
    size = (
        f"Reduced from {result.lines_before:,} lines to {result.lines_after:,} "
        f"({result.code_lines_before:,} to {result.code_lines_after:,} without comments and blank lines)"
    )
    if result.code_lines_after == result.code_lines_before:
        size = f"None of the {counted(result.code_lines_before, 'line')} of code could be taken out"
    ending = "It was stopped early, and another reduction goes on from here." if result.out_of_time else ""
    text = (
        f"{size} in {result.seconds:.0f} s, with {counted(result.tries, 'cut')} tried. "
        f"Measured on what is left: {result.change}. It is for compiling, not for running. {ending}"
    )
    blocks: list[Block] = [Paragraph(text.strip())]
    if result.earlier_build:
        mark = "This reduction is of an earlier build: the figures have changed since. `--reduce` makes a new one."
        blocks.insert(0, Paragraph(mark))
    if result.lines_after <= _MOST_LINES_SHOWN:
        blocks += [
            Listing(name, content.decode("utf-8-sig", "replace"), "cuda") for name, content in result.files.items()
        ]
    return blocks
