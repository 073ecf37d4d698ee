"""The text of `ptxas -v`, `nvlink -v` and `cuobjdump -res-usage`, read as a stream."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ....db.records import Diagnostic, Function
from ..diagnostics import read_diagnostic
from .lines import Frame, Line, Named, Said, Usage, read_lines
from .pairing import Pairing
from .records import NAMELESS, Logged, LoggedFunction, LoggedKernel, LoggedModule, Tool

__all__ = ["Logged", "LoggedFunction", "LoggedKernel", "LoggedModule", "Tool", "read_log"]

_SHORTEST_STRETCH, _LONGEST_STRETCH = 2_000, 100_000

_Usages = Pairing[LoggedKernel, Usage]


def read_log(lines: Iterable[str], diagnose: Callable[[str], Diagnostic | None] = read_diagnostic) -> Iterator[Logged]:
    """The records in the order of their first lines. A kernel whose figures are missing or in doubt has none."""
    modules = _Modules()
    any_entry = False
    for number, stretch in enumerate(_stretches(read_lines(lines, diagnose))):
        any_entry = any_entry or any(isinstance(said, LoggedKernel) and said.tool == "ptxas" for said, _ in stretch)
        if not any_entry:
            stretch = _with_entries(stretch)
        elif number == 0:
            stretch = _with_first_entry(stretch)
        yield from modules.place(_records(stretch))
    yield from modules.release(None)


def _stretches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Later lines can cast doubt on earlier ones, so lines are judged in stretches that end between records."""
    stretch: list[Line] = []
    unfinished = 0
    for line in lines:
        stretch.append(line)
        kind = type(line[0])
        if kind is LoggedKernel:
            unfinished += 1
        elif kind is Usage:
            unfinished -= 1
        between = kind is not Named and unfinished == 0
        if len(stretch) >= (_SHORTEST_STRETCH if between else _LONGEST_STRETCH + 8 * (kind is not Usage)):
            yield stretch
            stretch, unfinished = [], 0
    yield stretch


def _with_entries(stretch: list[Line]) -> list[Line]:
    """An excerpt can lack every `Compiling entry function`. Only a kernel's frame is followed by a `Used` line."""
    kinds = [type(said) for said, _ in stretch]
    ends = [at for at, (said, _) in enumerate(stretch) if isinstance(said, Usage) and said.tool == "ptxas"]
    if any(kinds[max(at - 2, 0) : at] != [Named, Frame] for at in ends):
        return stretch
    starts = {at - 2 for at in ends}
    whole: list[Line] = []
    for at, (said, job) in enumerate(stretch):
        if at in starts and isinstance(said, Named):
            whole.append((LoggedKernel("ptxas", said.symbol, None), job))
        whole.append((said, job))
    return whole


def _with_first_entry(stretch: list[Line]) -> list[Line]:
    """An excerpt can begin just after a kernel's `Compiling entry function`."""
    start = next(at for at, (said, _) in enumerate(stretch) if not isinstance(said, Diagnostic))
    first_record = stretch[start : start + 3]
    return [*stretch[:start], *_with_entries(first_record), *stretch[start + 3 :]]


def _records(stretch: list[Line]) -> Iterator[Logged]:
    # MSBuild's console marks only the first line after a change of project, which tells nothing of the others.
    by_job = all(job for said, job in stretch if not isinstance(said, Diagnostic))
    has_properties = any(isinstance(said, Named) for said, _ in stretch)
    jobs: dict[str | None, _Job] = defaultdict(lambda: _Job(has_properties))
    records = [record for said, job in stretch if (record := jobs[job if by_job else None].read(said))]
    strays = [stray for job in jobs.values() for stray in job.finish()]
    for record in (*records, *strays):
        if not isinstance(record, LoggedFunction) or record.function.stack is not None:
            yield record


class _Job:
    """The lines of any number of compilers that nothing tells apart."""

    def __init__(self, has_properties: bool) -> None:
        self._has_properties = has_properties
        self._frames: Pairing[LoggedKernel | LoggedFunction, Frame] = Pairing()
        self._usages: dict[tuple[Tool, str | None], _Usages] = defaultdict(_Usages)
        self._ptxas = self._usages["ptxas", None]
        self._entered: dict[str, list[LoggedKernel]] = {}  # and waiting for their `Function properties`
        self._in_doubt: set[str] = set()
        self._just_entered: LoggedKernel | None = None

    def read(self, said: Said) -> Logged | None:
        """The record that the line begins, which `finish` fills in."""
        if type(said) is LoggedKernel:
            self._entry(said)
            return said
        if type(said) is Named:
            return self._properties(said.symbol)
        if type(said) is Frame:
            self._frames.figures(said)
        elif type(said) is Usage:
            self._usage(said)
        elif isinstance(said, LoggedModule | Diagnostic):
            return said
        return None

    def _entry(self, kernel: LoggedKernel) -> None:
        if kernel.tool != "ptxas":
            self._usages[kernel.tool, kernel.arch].name(kernel)
        elif self._has_properties:
            self._entered.setdefault(kernel.symbol, []).append(kernel)
            self._just_entered = kernel
            if self._entered[kernel.symbol][0].arch != kernel.arch:  # as under `nvcc --threads`
                self._in_doubt.add(kernel.symbol)
        else:
            self._ptxas.name(kernel)

    def _properties(self, symbol: str) -> LoggedFunction | None:
        if symbol not in self._entered:
            function = LoggedFunction(Function(symbol), None, None)
            self._frames.name(function)
            return function
        kernel = self._take(symbol)
        self._frames.name(kernel)
        self._ptxas.name(kernel)
        return None

    def _take(self, symbol: str) -> LoggedKernel:
        """The kernel that goes on, or a stand-in to take its figures if it could be one of several."""
        kernel = self._entered[symbol].pop()
        if symbol in self._in_doubt:
            kernel = replace(kernel)
        if not self._entered[symbol]:
            del self._entered[symbol]
            self._in_doubt.discard(symbol)
        return kernel

    def _usage(self, usage: Usage) -> None:
        if usage.tool == "ptxas":
            last, self._just_entered = self._just_entered, None
            if last and not self._ptxas.waiting and len(self._entered) == 1 and last.symbol in self._entered:
                self._ptxas.name(self._take(last.symbol))  # Its `Function properties` were damaged.
        self._usages[usage.tool, usage.arch].figures(usage)

    def finish(self) -> Iterator[LoggedKernel]:
        """Gives a record for each line of figures that had no name."""
        for owner, frame in self._frames.pairs():
            if isinstance(owner, LoggedKernel):
                owner.stack, owner.spill_stores, owner.spill_loads = frame
            else:
                owner.function = Function(owner.function.symbol, *frame)
        for (tool, arch), pairing in self._usages.items():
            for kernel, usage in pairing.pairs():
                if kernel.symbol != NAMELESS:
                    kernel.registers, kernel.barriers, kernel.cut = usage.registers, usage.barriers, usage.cut
                    kernel.cumulative_stack, kernel.smem, kernel.cmem = usage.stack, usage.smem, dict(usage.cmem)
            yield from (LoggedKernel(tool, NAMELESS, arch) for _ in range(pairing.strays))


class _Modules:
    """ptxas names the arch only with a kernel. The module's line and its functions get it from there."""

    def __init__(self) -> None:
        self._last_kernel: LoggedKernel | None = None
        self._without_arch: list[LoggedModule | LoggedFunction] = []

    def place(self, records: Iterable[Logged]) -> Iterator[Logged]:
        for record in records:
            if isinstance(record, LoggedKernel):
                if self._without_arch:
                    yield from self.release(record.arch)
                self._last_kernel = record
                yield record
            elif isinstance(record, LoggedModule):
                yield from self.release(None)
                self._last_kernel = None
                self._without_arch.append(record)
            elif isinstance(record, Diagnostic):
                yield record
            elif self._last_kernel:
                record.arch, record.after = self._last_kernel.arch, self._last_kernel.symbol
                yield record
            else:
                self._without_arch.append(record)
                if len(self._without_arch) > _LONGEST_STRETCH:
                    yield from self.release(None)

    def release(self, arch: str | None) -> Iterator[Logged]:
        waiting, self._without_arch = self._without_arch, []
        for record in waiting:
            record.arch = record.arch or arch
            yield record
