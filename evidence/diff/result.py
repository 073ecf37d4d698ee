"""The result of step 4, and how it reads."""

from collections.abc import Sequence

from pydantic import BaseModel

from ...common.blocks import Block, Listing, Paragraph, Table
from ...common.text import counted

_ROWS_SHOWN = 8


class Count(BaseModel, frozen=True):
    name: str
    good: int | None
    bad: int | None

    @property
    def rise(self) -> int | None:
        return None if self.good is None or self.bad is None else self.bad - self.good


class CodeChange(BaseModel, frozen=True):
    """How the PTX or the SASS changed. Counts are of instructions in the code, not of their executions."""

    instructions: Count
    mix: tuple[Count, ...]
    """The operations whose count changed, the largest change first."""
    diff: str
    """Unified, of the normalised code. Empty if that is the same."""
    cut: str | None = None
    """What the diff leaves out, for a huge kernel."""


class ClassMix(BaseModel, frozen=True):
    """The machine code by what its instructions do."""

    classes: tuple[Count, ...] = ()
    """Each class that either side has."""
    losses: tuple[str, ...] = ()
    """Sentences on wide accesses, tensor instructions and unrolling that the second side has lost."""


class LineChange(BaseModel, frozen=True):
    place: str
    """As in `kernel.cu:40`, or `<cub/agent/agent_reduce.cuh>` for a whole header of the toolkit."""
    function: str | None
    text: str | None
    good: int | None
    """None if the line has no instruction of its own there."""
    bad: int


class Differences(BaseModel, frozen=True):
    ptx: CodeChange | None = None
    sass: CodeChange | None = None
    by_class: ClassMix = ClassMix()
    pressure: tuple[LineChange, ...] = ()
    """The most registers live at a line."""
    local: tuple[LineChange, ...] = ()
    """The bytes that a line's instructions move to and from local memory."""
    declared: tuple[Count, ...] = ()
    """The bytes of the shared and local variables that changed, as the PTX declares them."""
    constants: tuple[Count, ...] = ()
    """The bytes of the `__constant__` variables that changed."""
    messages: tuple[str, ...] = ()
    """The errors and advisories that only the bad side prints."""
    notes: tuple[str, ...] = ()


def differences_blocks(result: Differences, diffs: bool = True) -> list[Block]:
    codes = {name: code for name, code in (("PTX", result.ptx), ("SASS", result.sass)) if code}
    blocks: list[Block] = [Paragraph(code_sentence(name, code)) for name, code in codes.items()]
    blocks += map(Paragraph, result.by_class.losses)
    if result.messages:
        blocks.append(Listing("Only the bad side prints", "\n".join(result.messages)))
    blocks += _counts("Memory that the PTX declares, in bytes", "variable", result.declared)
    blocks += _counts("Constant memory, in bytes", "variable", result.constants)
    for name, code in codes.items():
        blocks += _counts(f"{name} instruction mix", "operation", code.mix)
    blocks += _lines("Where local-memory traffic rose, in bytes loaded and stored", result.local)
    blocks += _lines("Where register pressure rose, in live registers", result.pressure)
    for name, code in codes.items():
        if diffs and code.diff:
            blocks.append(diff_listing(name, code))
    return [*blocks, *map(Paragraph, result.notes)]


def code_sentence(name: str, code: CodeChange) -> str:
    good, bad = code.instructions.good or 0, code.instructions.bad or 0
    if not code.diff:
        return f"{name}: the same {counted(bad, 'instruction')}, apart from register numbers, labels and addresses."
    if good == bad:
        return f"{name}: {counted(bad, 'instruction')} on both sides, but not the same code."
    return f"{name}: {good:,} -> {counted(bad, 'instruction')}."


def diff_listing(name: str, code: CodeChange) -> Listing:
    return Listing(f"Normalised {name} diff" + (f" ({code.cut})" if code.cut else ""), code.diff, "diff")


def _titled(title: str, rows: Sequence[object]) -> str:
    return f"{title} (the top {_ROWS_SHOWN})" if len(rows) > _ROWS_SHOWN else title


def _counts(title: str, noun: str, counts: Sequence[Count]) -> list[Block]:
    rows = [[each.name, each.good, each.bad, each.rise] for each in counts[:_ROWS_SHOWN]]
    return [Table(_titled(title, counts), [noun, "good", "bad", "change"], rows)] if rows else []


def _lines(title: str, lines: Sequence[LineChange]) -> list[Block]:
    rows = [[each.place, each.function, each.good, each.bad, each.text] for each in lines[:_ROWS_SHOWN]]
    return [Table(_titled(title, lines), ["line", "in", "good", "bad", "source"], rows)] if rows else []
