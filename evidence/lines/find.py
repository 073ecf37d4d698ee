"""Which source lines of a kernel touch local memory, and which hold the most registers."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...collector.build.compile import Compiled
from ...collector.readers.cubin import read_cubin
from ...collector.readers.elf import Elf
from ...collector.readers.ptx_lines import LocalUse, local_uses
from ...collector.readers.sass import Instruction, read_instructions, read_live_registers
from ...collector.toolkits import Toolkit
from ...collector.toolkits.disassembler import Disassembler
from ...common.errors import WorkError
from ...common.versions import version_order
from ...containers.runner import Command, Runner
from ...db.lines import Cause, Chain, Frame, LineReport, LocalLine, PressureLine
from ...db.metrics import METRICS
from ...db.records import LINKED, Function, Measurement
from ..rebuild.stored_build import BuildInputs, rebuild
from .chains import Chains, own_symbol
from .spills import causes

_PRESSURE_LINES_KEPT = 20
_CAUSES: tuple[Cause, ...] = ("array", "spill", "unknown")
_PTXAS_ROUTINE = "__cuda_"
"""As in a division's slow path. These have no arrays, and the registers that they save are in no printed total."""
_TRIGONOMETRY = Frame("sinf, cosf or tanf", None, None, None, inlined=True)
_FIRST_WITH_INLINING = (11, 2)
_CHECKED = {name: metric.label for name, metric in METRICS.items()}


class _Access(NamedTuple):
    cause: Cause
    chain: Chain
    is_store: bool
    size: int
    computed: bool


class Refused(WorkError):
    """nvdisasm ran, and does not read this cubin."""


def build_with_lines(runner: Runner, stored: BuildInputs, toolkit: Toolkit) -> Compiled:
    """One such build serves all its kernels."""
    compiled = rebuild(runner, stored, toolkit, ["-lineinfo"])
    if compiled.result.status != "ok":
        raise WorkError(f"the build with -lineinfo ended as {compiled.result.status}: {compiled.result.reason}")
    return compiled


def find_kernel(compiled: Compiled, module: str, full_name: str) -> Measurement:
    """Finds the kernel by name, as a symbol can change from one compile to the next."""
    for measurement, name in zip(compiled.result.figures.measurements, compiled.result.names, strict=True):
        if (measurement.module, name.full) == (module, full_name):
            return measurement
    raise WorkError("built again, the case does not hold this kernel")


def analyse_lines(
    runner: Runner,
    stored: BuildInputs,
    compiled: Compiled,
    kernel: Measurement,
    recorded: Mapping[str, Any],
    disassembler: Disassembler | WorkError,
    most_lines: int | None = _PRESSURE_LINES_KEPT,
) -> LineReport:
    """`recorded` holds the stored figures by metric. Without a disassembler, give the error: PTX is read instead."""
    ptx = [module.ptx for module in compiled.modules if module.ptx]
    chains = Chains(stored, ptx)
    differences = tuple(
        f"{label} {getattr(kernel, name)}, not {recorded[name]}"
        for name, label in _CHECKED.items()
        if recorded.get(name) not in (None, getattr(kernel, name))
    )
    in_ptx = list(_ptx_uses(compiled, kernel))
    try:
        if isinstance(disassembler, WorkError):
            raise Refused(str(disassembler))
        instructions, live, notes = disassemble(runner, disassembler, compiled, kernel)
    except Refused as error:
        note = f"The lines come from PTX, which has arrays but no spills, registers or call sites: {error}."
        return LineReport(_by_line(_ptx_access(use, chains) for use in in_ptx), (), "PTX", differences, (note,))

    callers = chains.callers(kernel.symbol, instructions)

    def chain_of(instruction: Instruction) -> Chain:
        return chains.within(instruction.function, instruction.places) + callers.get(instruction.function, ())

    trigonometry_lines = _lines_of_trigonometry(in_ptx, chains)

    def access(instruction: Instruction, cause: Cause) -> _Access:
        chain = chain_of(instruction)
        if cause == "array" and (chain[0].file, chain[0].line) in trigonometry_lines:
            chain = (_TRIGONOMETRY, *chain)
        computed = cause != "spill" and instruction.stack_slot is None
        return _Access(cause, chain, instruction.is_store, instruction.size, computed)

    local = _by_line(access(instruction, cause) for instruction, cause in _with_causes(instructions, kernel))
    if any(line.cause == "unknown" for line in local):
        notes.append("For `unknown` lines, no division into arrays and spills adds up to totals from ptxas.")
    if any((line.chain[0].function or "").startswith(_PTXAS_ROUTINE) for line in local):
        notes.append(f"ptxas leaves the spills of its own {_PTXAS_ROUTINE} routines out of the totals that it prints.")
    if version_order(stored.toolkit.version) < _FIRST_WITH_INLINING:
        notes.append("Before CUDA 11.2, line information does not tell where a line was inlined.")
    if not local and (kernel.stack or kernel.callee_stack):
        notes.append("No instruction names local memory: the frame is unused, or reached through generic pointers.")
    # At a call nvdisasm counts every register that the callee may overwrite.
    counted = [(live.get((i.section, i.address), 0), i) for i in instructions if i.places and not i.is_call]
    peaks: dict[object, PressureLine] = {}
    for count, instruction in sorted(counted, key=lambda pair: -pair[0]):
        if count and instruction.places[0] not in peaks and len(peaks) != most_lines:
            peaks[instruction.places[0]] = PressureLine(count, chain_of(instruction))
    return LineReport(local, tuple(peaks.values()), f"nvdisasm {disassembler.version}", differences, tuple(notes))


def disassemble(
    runner: Runner, disassembler: Disassembler, compiled: Compiled, kernel: Measurement, live_ranges: bool = True
) -> tuple[list[Instruction], dict[tuple[str, int], int], list[str]]:
    """The instructions of the kernel and its callees, the live registers, and notes."""
    name = LINKED if kernel.producer == "nvlink" else kernel.module
    module = next(module for module in compiled.modules if module.name == name)
    image = module.cubin or b""
    cubin = read_cubin(image, module.name)
    (code, *twins) = [code for code in cubin.kernels if code.symbol == kernel.symbol]
    if twins:
        raise Refused("the link holds several kernels with this symbol")
    wanted = {kernel.symbol, *(callee.symbol for callee in cubin.called_by(code))}
    wanted |= {function.symbol for function in kernel.functions} - code.copies
    indexes = ",".join(str(index) for index, symbol in enumerate(Elf(image).symbols) if symbol.name in wanted)

    with tempfile.TemporaryDirectory(dir=runner.scratch) as scratch:
        folder = Path(scratch)
        (folder / "module.cubin").write_bytes(image)

        def listing(*options: str) -> list[str]:
            argv = (str(disassembler.program), "-c", "-fun", indexes, *options, "module.cubin")
            reads = (disassembler.program.parent,)
            outcome = runner.run(Command(argv, folder, {"LC_ALL": "C"}, reads=reads, stdout=folder / "listing"))
            if not outcome.succeeded:
                said = " ".join(outcome.output.split())[:300] or f"status {outcome.exit_code}"
                # Only its own verdict on the cubin will be the same next time.
                error = Refused if "nvdisasm fatal" in said or "nvdisasm error" in said else WorkError
                raise error(f"nvdisasm {disassembler.version} does not read this cubin ({said})")
            return (folder / "listing").read_text(errors="replace").splitlines()

        instructions = read_instructions(listing("-gi"))
        if not live_ranges:
            return instructions, {}, []
        try:
            live, why = read_live_registers(listing("-plr", "-lrm", "count")), "nvdisasm printed no live ranges"
        except Refused as error:
            live, why = {}, str(error)
    return instructions, live, [] if live else [f"Register pressure is unknown: {why}."]


def _with_causes(instructions: Sequence[Instruction], kernel: Measurement) -> Iterator[tuple[Instruction, Cause]]:
    own = Function(kernel.symbol, kernel.stack, kernel.spill_stores, kernel.spill_loads)
    printed = {own_symbol(function.symbol): function for function in (*kernel.functions, own)}
    groups: defaultdict[tuple[str, str], list[Instruction]] = defaultdict(list)
    for instruction in instructions:
        if instruction.is_local:
            groups[instruction.section, own_symbol(instruction.function)].append(instruction)
    for (_, symbol), accesses in groups.items():
        if symbol.startswith(_PTXAS_ROUTINE):
            for access in accesses:
                yield access, "spill"
        else:
            function = printed.get(symbol, Function(symbol))
            yield from zip(accesses, causes(accesses, function.spill_stores, function.spill_loads), strict=True)


def _ptx_access(use: LocalUse, chains: Chains) -> _Access:
    chain = chains.within(use.function, use.places)
    return _Access(
        "array", (_TRIGONOMETRY, *chain) if use.in_trigonometry else chain, use.is_store, use.size, use.computed
    )


def _lines_of_trigonometry(uses: Sequence[LocalUse], chains: Chains) -> set[tuple[str | None, int | None]]:
    """The files and lines whose only array is that of a function like sinf. Machine code cannot tell."""
    lines: dict[bool, set[tuple[str | None, int | None]]] = {True: set(), False: set()}
    for use in uses:
        innermost = chains.within(use.function, use.places)[0]
        lines[use.in_trigonometry].add((innermost.file, innermost.line))
    return lines[True] - lines[False]


def _ptx_uses(compiled: Compiled, kernel: Measurement) -> Iterator[LocalUse]:
    left = {own_symbol(function.symbol) for function in kernel.functions} | {kernel.symbol}
    # An inline function stands in every module that uses it, and counts once.
    for module in sorted(compiled.modules, key=lambda module: module.name != kernel.module):
        uses = [use for use in local_uses(module.ptx or "") if use.function in left]
        left -= {use.function for use in uses}
        yield from uses
        if kernel.producer != "nvlink":
            return


def _by_line(accesses: Iterable[_Access]) -> tuple[LocalLine, ...]:
    """Sums the accesses of each line. Within a cause, computed addresses come first, then the most bytes."""
    groups: defaultdict[tuple[Cause, Chain], list[_Access]] = defaultdict(list)
    for access in accesses:
        groups[access.cause, access.chain].append(access)
    lines = []
    for (cause, chain), group in groups.items():
        stores, loads = ([each.size for each in group if each.is_store == wanted] for wanted in (True, False))
        computed = any(each.computed for each in group)
        lines.append(LocalLine(cause, len(stores), len(loads), sum(stores), sum(loads), computed, chain))
    lines.sort(key=lambda line: (_CAUSES.index(line.cause), not line.computed, -line.store_bytes - line.load_bytes))
    return tuple(lines)
