"""The kernels, modules and diagnostics of one build log."""

import io
import re
import sys
from collections import defaultdict
from functools import cache
from typing import Any

from ...db.records import Diagnostic, Function
from ..names import function_name
from ..readers.diagnostics import read_foreign_diagnostic, warned_figures
from ..readers.log.reader import LoggedFunction, LoggedKernel, LoggedModule, read_log
from . import limits
from .log_text import log_lines
from .sightings import Banks, CompiledFor, FileSightings, ModuleSighting, Sighting

IN_DOUBT = "kernel record(s) that were cut off, or mixed with another compiler's lines beyond recovery"
FRAME_IN_DOUBT = "line(s) of stack frame and spills that were missing or mixed up; those figures are unknown"

# Stack size for entry function '_Z4stepPf' cannot be statically determined
_UNKNOWN_STACK = re.compile(r"Stack size for entry function .* cannot be statically determined")


def read_build_log(name: str, stream: io.BufferedReader) -> FileSightings:
    contents = FileSightings(name, is_log=True)
    log = _Log(contents)
    for record in read_log(log_lines(stream, contents.versions), read_foreign_diagnostic):
        if isinstance(record, LoggedKernel):
            log.kernel(record)
        elif isinstance(record, LoggedModule):
            log.module(record)
        elif isinstance(record, LoggedFunction):
            log.function(record.function)
        else:
            log.diagnostic(record)
    log.finish()
    return contents


@cache
def _place(arch: str | None) -> CompiledFor:
    return CompiledFor(None, arch)


class _Log:
    def __init__(self, contents: FileSightings) -> None:
        self._contents = contents
        self._advisories: dict[str, dict[Diagnostic, None]] = defaultdict(dict)
        self._unknown_stacks: set[str] = set()
        self._modules: dict[tuple[str, str | None], list[LoggedModule]] = defaultdict(list)
        self._first_kernels: dict[tuple[str, str | None], str] = {}
        self._frames = self._frameless = self._headings = 0
        self._is_dump = False
        self._functions: set[Function] = set()
        self._banks: dict[Banks, Banks] = {}
        self._warned: dict[str, list[dict[str, int]]] = defaultdict(list)
        """By symbol, the figures that warnings give."""
        self._with_frames: set[str] = set()
        """The device functions that a warning could be about."""
        self._next_nameless: list[Diagnostic] = []
        self._nameless: list[Diagnostic] = []
        """The present module's advisories that name no function. They are a kernel's only if it has just that one."""
        self._held: tuple[str | None, Sighting] | None = None

    def kernel(self, kernel: LoggedKernel) -> None:
        if self._held or kernel.registers is None:
            self._end_module(one_kernel=False)
        if kernel.registers is None and kernel.tool == "cuobjdump" and kernel.symbol:
            self._headings += 1
            return
        self._is_dump |= kernel.tool == "cuobjdump"
        if kernel.registers is None:
            self._contents.left_out[IN_DOUBT] += 1
            return
        if kernel.tool == "cuobjdump" and 0 not in kernel.cmem:  # Only a kernel has a bank of parameters.
            self._contents.left_out[IN_DOUBT] += kernel.cut
            return
        symbol = sys.intern(kernel.symbol)  # It comes once for each arch.
        stack, total, smem = kernel.stack, kernel.cumulative_stack, kernel.smem
        if symbol in self._unknown_stacks:
            total = None
        if kernel.tool == "ptxas":
            # ptxas leaves out shared memory that is zero. It would have stood before the banks.
            smem = 0 if smem is None and (kernel.cmem or not kernel.cut) else smem
            self._frames += stack is not None
            self._frameless += stack is None
        else:
            # Under recursion nvlink prints the kernel's own frame in place of the total.
            stack = kernel.cumulative_stack
        banks = tuple(kernel.cmem.items())
        cmem = self._banks.setdefault(banks, banks) if banks else None
        # nvlink 13.2 gives a barrier to a kernel that has none.
        barriers = kernel.barriers if kernel.tool == "ptxas" else None
        # An advisory names no arch, but comes just before the module that it is about.
        advisories = tuple(self._advisories.pop(symbol, ())) if self._advisories and kernel.tool == "ptxas" else ()
        local = stack, total, kernel.spill_stores, kernel.spill_loads
        sighting = Sighting(symbol, kernel.tool, kernel.registers, *local, smem, cmem, barriers)
        if advisories:
            sighting = sighting._replace(advisories=advisories)
        if self._nameless and kernel.tool == "ptxas":
            self._held = kernel.arch, sighting
        else:
            self._add(kernel.arch, sighting)

    def _add(self, arch: str | None, sighting: Sighting) -> None:
        if self._contents.add(_place(arch), sighting):
            where = sighting.producer, arch
            if sighting.symbol < self._first_kernels.setdefault(where, sighting.symbol):
                self._first_kernels[where] = sighting.symbol

    def _end_module(self, one_kernel: bool = True) -> None:
        nameless, self._nameless = self._nameless, []
        if self._held:
            (arch, sighting), self._held = self._held, None
            if one_kernel:
                sighting, nameless = sighting._replace(advisories=(*sighting.advisories, *nameless)), []
            self._add(arch, sighting)
        for advisory in nameless:
            self._contents.add_diagnostic(advisory)

    def module(self, module: LoggedModule) -> None:
        self._end_module()
        self._nameless, self._next_nameless = self._next_nameless, []
        known = self._modules[module.tool, module.arch]
        if len(known) < 2 and module not in known:
            known.append(module)

    def function(self, function: Function) -> None:
        """Under `make -j` or -rdc, nothing says which kernel calls it. So it is charged to none."""
        spills = function.spill_stores or function.spill_loads
        if (spills or function.stack) and len(self._with_frames) < limits.MOST_RECORDS:
            self._with_frames.add(function.symbol)
        if spills and function not in self._functions and len(self._functions) < limits.MOST_DIAGNOSTICS:
            self._functions.add(function)
            sizes = f"{function.spill_stores} bytes spill stores, {function.spill_loads} bytes spill loads"
            message = f"device function {function_name(function.symbol)} has {sizes}"
            self._contents.add_diagnostic(Diagnostic("warning", message, symbol=function.symbol))

    def diagnostic(self, diagnostic: Diagnostic) -> None:
        symbol = diagnostic.symbol
        if symbol and diagnostic.level == "advisory" and len(self._advisories) < limits.MOST_RECORDS:
            self._advisories[symbol][diagnostic] = None
            return
        if not symbol and diagnostic.level == "advisory" and len(self._next_nameless) < limits.MOST_DIAGNOSTICS:
            if diagnostic not in self._next_nameless:
                self._next_nameless.append(diagnostic)
            return
        if symbol and len(self._warned) < limits.MOST_RECORDS and (figures := warned_figures(diagnostic)):
            self._warned[symbol].append(figures)
        if symbol and _UNKNOWN_STACK.match(diagnostic.message):
            self._unknown_stacks.add(symbol)
        self._contents.add_diagnostic(diagnostic)

    def _add_warned(self) -> None:
        """Only of a function with no record of its own. A warning names no arch, so figures that differ stay apart."""
        if not self._warned:
            return
        records = (each for of_place in self._contents.records.values() for each in of_place)
        recorded = self._with_frames | {each.symbol for each in records if isinstance(each, Sighting)}
        for symbol, warnings in self._warned.items():
            if symbol in recorded:
                continue
            joined: dict[str, Any] = {name: size for figures in warnings for name, size in figures.items()}
            agree = all(figures.items() <= joined.items() for figures in warnings)
            sets: list[dict[str, Any]] = [joined] if agree else warnings
            for figures in sets:
                self._contents.add(_place(None), Sighting(symbol, "ptxas", None, **figures))

    def finish(self) -> None:
        contents = self._contents
        self._end_module()
        self._add_warned()
        for advisories in (*self._advisories.values(), self._next_nameless):
            for advisory in advisories:
                contents.add_diagnostic(advisory)
        if self._is_dump:  # Otherwise `Function name:` was some other program's line.
            contents.left_out[IN_DOUBT] += self._headings
        if self._frames:  # The oldest ptxas prints none at all.
            contents.left_out[FRAME_IN_DOUBT] += self._frameless
        if contents.left_out[IN_DOUBT]:
            return
        # A module's line names nothing. It is certain only if the arch has no other, and a link's is the whole.
        for (tool, arch), (module, *others) in self._modules.items():
            superseded = tool == "ptxas" and any(other == "nvlink" for other, _ in self._modules)
            if not others and not superseded and (kernel := self._first_kernels.get((tool, arch))):
                contents.add(_place(arch), ModuleSighting(kernel, module.gmem, tuple(module.cmem.items())))
