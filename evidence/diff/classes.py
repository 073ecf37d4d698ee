"""Machine code by what its instructions do, and the losses that no figure of ptxas shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...collector.readers.sass import Instruction
from .result import ClassMix, Count

_ACCESSES = {
    "LDG": "global loads",
    "STG": "global stores",
    "LDS": "shared loads",
    "STS": "shared stores",
    "LDL": "local loads",
    "STL": "local stores",
    "LD": "generic loads",
    "ST": "generic stores",
}
_TENSOR = "tensor"
_ARITHMETIC = "floating-point arithmetic"
_OPERATIONS = {
    _ARITHMETIC: ("FFMA", "FFMA2", "FMUL", "FADD", "DFMA", "DMUL", "DADD", "HFMA2", "HMUL2", "HADD2", "MUFU"),
    "matrix loads and stores": ("LDSM", "STSM", "LDTM", "STTM"),
    "asynchronous copies": ("LDGSTS", "UTMALDG", "UTMASTG", "UBLKCP"),
    "atomics": ("ATOM", "ATOMG", "ATOMS", "RED", "REDG"),
    "barriers": ("BAR", "SYNCS", "UCGABAR_ARV", "UCGABAR_WAIT"),
    "setmaxnreg": ("USETMAXREG",),
}
_CLASS_OF = {operation: name for name, operations in _OPERATIONS.items() for operation in operations}
_WORD = 4
_LEAST_WORK = 4
"""Below this, half as much is a matter of an instruction or two."""


class _Access(NamedTuple):
    kind: str
    bits: int

    def __str__(self) -> str:
        return f"{self.kind}, {self.bits}-bit"


def compare_classes(before: Sequence[Instruction], after: Sequence[Instruction]) -> ClassMix:
    old, new = _classes(before), _classes(after)
    old_accesses, new_accesses = _accesses(before), _accesses(after)
    counts = [Count(name=name, good=old[name], bad=new[name]) for name in sorted(old | new)]
    for access in sorted(old_accesses | new_accesses):
        counts.append(Count(name=str(access), good=old_accesses[access], bad=new_accesses[access]))
    losses = [
        *_narrowed(old_accesses, new_accesses),
        *_fewer_tensor(old[_TENSOR], new[_TENSOR]),
        *_rolled(before, after),
    ]
    return ClassMix(classes=tuple(counts), losses=tuple(losses))


def _class_of(instruction: Instruction) -> str | None:
    if instruction.operation.endswith("MMA"):
        return _TENSOR
    if instruction.opcode.startswith("WARPGROUP.DEPBAR"):
        return "waits for tensor instructions"
    if instruction.is_call:
        return "calls"
    return _CLASS_OF.get(instruction.operation)


def _classes(code: Sequence[Instruction]) -> Counter[str]:
    return Counter(name for instruction in code if (name := _class_of(instruction)))


def _accesses(code: Sequence[Instruction]) -> Counter[_Access]:
    return Counter(_Access(_ACCESSES[each.operation], 8 * each.size) for each in code if each.operation in _ACCESSES)


def _narrowed(old: Counter[_Access], new: Counter[_Access]) -> Iterator[str]:
    """Fewer wide accesses alone may be a smaller loop. With more narrow ones beside them, they were split."""
    fewer, more = old - new, new - old
    for kind in _ACCESSES.values():
        wide = max((access for access in fewer if access.kind == kind), default=None)
        if wide is None or any(access.kind == kind and access.bits > wide.bits for access in more):
            continue
        if narrow := sorted(access for access in more if access.kind == kind):
            counts = ", ".join(f"{access.bits}-bit {old[access]} -> {new[access]}" for access in (wide, *narrow))
            yield f"Wide {kind} were lost: {counts}."


def _fewer_tensor(old: int, new: int) -> Iterator[str]:
    if old and not new:
        yield f"The tensor instructions were lost: {old:,} -> 0."
    elif new < old:
        yield f"There are fewer tensor instructions: {old:,} -> {new:,}."


def _rolled(before: Sequence[Instruction], after: Sequence[Instruction]) -> Iterator[str]:
    """Machine code does not say what was unrolled, so this goes by how much work the loops and the whole hold."""
    old_loops, new_loops = _loops(before), _loops(after)
    old_total, new_total = _work(before), _work(after)
    if not new_loops or new_total >= old_total:
        return
    old, new = max(old_loops, default=0), max(new_loops)
    measure = "arithmetic instructions and words moved"
    if old >= max(2 * new, _LEAST_WORK):
        yield f"Unrolling seems lost: the largest loop went from {old:,} to {new:,} {measure}."
    elif len(new_loops) > len(old_loops) and old_total >= max(1.5 * new_total, _LEAST_WORK):
        change = f"from {old_total:,} to {new_total:,} {measure}"
        yield f"Unrolling seems lost: there is a new loop, and the code went {change}."


def _loops(code: Sequence[Instruction]) -> list[int]:
    """The work between each branch backwards and its target."""
    starts: dict[str, int] = {}
    loops = []
    for index, instruction in enumerate(code):
        starts |= dict.fromkeys(instruction.labels, index)
        if instruction.operation == "BRA" and instruction.target in starts:
            loops.append(_work(code[starts[instruction.target] : index]))
    return [work for work in loops if work]


def _work(code: Sequence[Instruction]) -> int:
    """A wide access counts as the words that it moves, so that vectorising is no loss."""
    words = sum(max(each.size // _WORD, 1) for each in code if each.operation in _ACCESSES)
    return words + sum(_class_of(each) in (_TENSOR, _ARITHMETIC) for each in code)
