"""One build's figures, from what its compilers wrote. docs/figures.md says where each comes from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...common.errors import WorkError
from ...db.records import Diagnostic, Figures, Function, Measurement, Module
from .cubin import Code, Cubin, code_hash, static_smem
from .graph import callees, recurses
from .log.reader import LoggedKernel
from .output import ModuleOutput, Reading

__all__ = ["ModuleOutput", "read_linked", "read_module"]

_Definition = tuple[Reading, Code]


def read_module(output: ModuleOutput, arch: str) -> Figures:
    """A whole-program compile, by `nvcc -cubin` or NVRTC. A failed one has no measurements."""
    reading = Reading(output, arch)
    measurements = []
    if cubin := reading.cubin:
        reading.agree_on_kernels("ptxas", cubin.kernels)
        measurements = [_whole_program_kernel(reading, cubin, kernel) for kernel in cubin.kernels]
    return _figures(measurements, [reading.module("ptxas")], [reading])


def read_linked(objects: Sequence[ModuleOutput], link: ModuleOutput, arch: str) -> Figures:
    """`nvcc -dc` objects and their `-dlink`, whose log need not hold the text of `nvlink -v`."""
    readings = [Reading(output, arch) for output in objects]
    linked = Reading(link, arch)
    measurements = []
    if cubin := linked.cubin:
        linked.agree_on_kernels("nvlink", cubin.kernels)
        origins = _Origins(readings, linked, cubin)
        measurements = [_linked_kernel(linked, cubin, kernel, origins) for kernel in cubin.kernels if kernel in origins]
    modules = [*(reading.module("ptxas") for reading in readings), linked.module("nvlink")]
    return _figures(measurements, modules, [*readings, linked])


def _whole_program_kernel(reading: Reading, cubin: Cubin, kernel: Code) -> Measurement:
    logged, symbol = reading.assembled(kernel), kernel.symbol
    _check(reading, logged, kernel)
    smem = logged.smem
    if not cubin.relocatable:  # Otherwise the linker has yet to lay out shared memory.
        smem = static_smem(kernel, reading.arch)
        reading.agree(symbol, "smem", logged.smem or 0, smem)

    # As a rule each kernel has private copies of its callees. With -G, or taken addresses in 11.x, they stand apart.
    apart = {code.symbol: code for code in cubin.functions if not code.is_kernel}
    shared = set(cubin.called_by(kernel))
    if apart and not cubin.calls:
        shared = {apart[name] for name in callees(reading.ptx.calls, symbol) - kernel.copies if name in apart}
    # A kernel that only constructs an object also gets copies of its virtual functions.
    copies = kernel.copies and kernel.copies - reading.ptx.never_called(symbol)
    printed = [reading.function(name, symbol) for name in copies]
    printed += [reading.function(code.symbol) for code in shared]
    functions = [function for function in printed if function]

    measurement = Measurement(
        symbol=symbol,
        module=reading.name,
        producer="ptxas",
        registers=kernel.registers,
        stack=logged.stack,
        cumulative_stack=_cumulative_stack(reading, logged, kernel, functions),
        spill_stores=logged.spill_stores,
        spill_loads=logged.spill_loads,
        smem=smem,
        cmem=dict(sorted(kernel.cmem.items())),
        barriers=kernel.barriers,
        max_threads=kernel.max_threads,
        required_threads=kernel.required_threads,
        min_blocks=reading.ptx.min_blocks(symbol),
        code_size=kernel.size + sum(code.size for code in shared),
        code_hash=code_hash(kernel, list(shared)),
        advisories=_distinct(
            d for name in [symbol, *sorted(f.symbol for f in functions)] for d in reading.advisories(name)
        ),
    )
    return _with_functions(measurement, functions)


def _cumulative_stack(reading: Reading, logged: LoggedKernel, kernel: Code, functions: list[Function]) -> int | None:
    # 12.6 to 13.0 neither warn of recursion nor mark it in the cubin, and count only the frames outside it.
    # A function with no frame keeps no return address, so ptxas has made a loop of any recursion there.
    if any(function.stack for function in functions) and recurses(reading.ptx.calls, kernel.symbol):
        return None
    if kernel.total_stack is None or reading.ptx.allocating & {kernel.symbol, *(f.symbol for f in functions)}:
        return None
    if logged.cumulative_stack is not None:
        return logged.cumulative_stack
    return _total_stack(kernel, functions)


def _total_stack(kernel: Code, functions: list[Function]) -> int | None:
    """The cubin's total, unless it leaves a frame out, as 12.4 can for an indirect call."""
    least = max([kernel.frame or 0, *(function.stack or 0 for function in functions)])
    return kernel.total_stack if (kernel.total_stack or 0) >= least else None


class _Origins(dict[Code, _Definition]):
    """For each linked function, the object's function that it was. Those of the toolkit's libraries have none."""

    def __init__(self, objects: list[Reading], linked: Reading, cubin: Cubin) -> None:
        self.first_module: dict[Code, str] = {}
        definitions: dict[tuple[str, bool], list[_Definition]] = defaultdict(list)
        for reading in objects:
            if reading.cubin is None:
                continue
            for code in reading.cubin.functions:
                definitions[code.symbol, code.is_local].append((reading, code))
        for code in cubin.functions:
            if candidates := definitions.get((code.symbol, code.is_local)):
                self[code] = origin = min(candidates, key=lambda candidate: _unlikeness(candidate[1], code))
                self.first_module[code] = (origin if code.is_local else candidates[0])[0].name
                if code.is_local and len(candidates) > 1:
                    candidates.remove(origin)
            elif any(reading.cubin is None for reading in objects):
                # With link-time optimization the objects hold no machine code, and the link runs ptxas.
                self[code], self.first_module[code] = (linked, code), linked.name


def _unlikeness(compiled: Code, linked: Code) -> tuple[bool, bool, bool, bool, int]:
    """Objects can define one inline function differently. nvlink keeps a strong one, or the one of fewest registers."""
    return (
        compiled.size != linked.size,
        compiled.frame != linked.frame,
        compiled.is_weak,
        compiled.digest != linked.digest,
        compiled.registers,
    )


def _linked_kernel(linked: Reading, cubin: Cubin, kernel: Code, origins: _Origins) -> Measurement:
    reading, compiled = origins[kernel]
    optimized_at_link = reading is linked
    if optimized_at_link and ("ptxas", kernel.symbol) not in linked.kernels:
        logged = LoggedKernel("ptxas", kernel.symbol, linked.arch)
    else:
        logged = reading.assembled(compiled)
    if not optimized_at_link:
        _check(reading, logged, compiled)
    _check_link(linked, kernel)

    called = [origins.get(code, (linked, code)) for code in cubin.called_by(kernel)]
    printed = [reading.function(name, compiled.symbol) for name in compiled.copies]
    printed += [source.function(code.symbol) for source, code in called]
    functions = [function for function in printed if function]
    parts = [(reading, compiled), *called]
    allocates = any(code.symbol in source.ptx.allocating for source, code in parts)
    total_stack = None if allocates else _total_stack(kernel, functions)
    measurement = Measurement(
        symbol=kernel.symbol,
        module=origins.first_module[kernel],
        producer="nvlink",
        registers=kernel.registers,
        stack=kernel.frame if total_stack is None else total_stack,
        cumulative_stack=total_stack,
        spill_stores=logged.spill_stores,
        spill_loads=logged.spill_loads,
        smem=static_smem(kernel, linked.arch),
        cmem=dict(sorted(kernel.cmem.items())),
        barriers=compiled.barriers,
        max_threads=kernel.max_threads,
        required_threads=kernel.required_threads,
        min_blocks=reading.ptx.min_blocks(compiled.symbol),
        code_size=sum(code.size for _, code in parts),
        # Of the code before the link, which fills in addresses that move with every other module's data.
        code_hash=code_hash(compiled, [code for _, code in called]),
        advisories=_distinct(d for source, code in parts for d in source.advisories(code.symbol)),
    )
    if logged.stack is None and (called or compiled.copies):  # ptxas ran within the link, and printed nothing.
        return measurement
    return _with_functions(measurement, functions)


def _check(reading: Reading, logged: LoggedKernel, kernel: Code) -> None:
    reading.agree(kernel.symbol, "registers", logged.registers, kernel.registers)
    reading.agree(kernel.symbol, "barriers", logged.barriers, kernel.barriers)
    reading.agree_on_banks(kernel.symbol, logged.cmem, kernel.cmem)


def _check_link(linked: Reading, kernel: Code) -> None:
    # Two static kernels can have one name, and then either record may be this one's.
    errors = []
    for logged in linked.kernels.get(("nvlink", kernel.symbol), []):
        try:
            linked.agree(kernel.symbol, "registers", logged.registers, kernel.registers)
            linked.agree_on_banks(kernel.symbol, logged.cmem, kernel.cmem)
            if kernel.total_stack is not None:
                linked.agree(kernel.symbol, "stack", logged.cumulative_stack, kernel.total_stack)
            if logged.smem != kernel.shared:  # nvlink counts the reserve on sm_90 and not from sm_100 on.
                linked.agree(kernel.symbol, "smem", logged.smem, static_smem(kernel, linked.arch))
        except WorkError as error:
            errors.append(error)
        else:
            return
    if errors:
        raise errors[0]


def _with_functions(measurement: Measurement, functions: list[Function]) -> Measurement:
    return replace(
        measurement,
        functions=tuple(sorted(functions, key=lambda function: function.symbol)),
        callee_stack=max((function.stack or 0 for function in functions), default=0),
        callee_spill_stores=sum(function.spill_stores or 0 for function in functions),
        callee_spill_loads=sum(function.spill_loads or 0 for function in functions),
    )


def _distinct(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(dict.fromkeys(diagnostics))


def _figures(measurements: list[Measurement], modules: list[Module], readings: list[Reading]) -> Figures:
    attached = {advisory for measurement in measurements for advisory in measurement.advisories}
    return Figures(
        tuple(sorted(measurements, key=lambda measurement: (measurement.module, measurement.symbol))),
        tuple(modules),
        _distinct(d for reading in readings for d in reading.diagnostics if d not in attached),
    )
