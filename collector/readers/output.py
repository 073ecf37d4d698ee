"""One compile's or link's log, cubin and PTX, read and checked against each other."""

from dataclasses import dataclass

from ...common.arch import arch_number
from ...common.errors import WorkError
from ...db.records import Diagnostic, Function, Module
from .cubin import USER_BANK, Code, read_cubin
from .diagnostics import refused_constant_bytes
from .log.reader import LoggedFunction, LoggedKernel, LoggedModule, Tool, read_log
from .ptx import Ptx


@dataclass(frozen=True)
class ModuleOutput:
    name: str
    log: str
    cubin: bytes | None
    """None after a failed compile or link."""
    ptx: str | None


class Reading:
    def __init__(self, output: ModuleOutput, arch: str) -> None:
        self.name = output.name
        self.arch = arch
        self.cubin = None if output.cubin is None else read_cubin(output.cubin, output.name)
        self.ptx = Ptx(output.ptx or "")
        self.kernels: dict[tuple[Tool, str], list[LoggedKernel]] = {}
        self.diagnostics: list[Diagnostic] = []
        self._modules: dict[Tool, LoggedModule] = {}
        self._functions: dict[str, dict[str | None, Function]] = {}
        # Not splitlines, which also cuts at characters that a quoted line of source may hold.
        for record in read_log(output.log.split("\n")):
            if isinstance(record, Diagnostic):
                self.diagnostics.append(record)
            elif record.arch and arch_number(record.arch) != arch_number(arch):
                raise WorkError(f"the log of {self.name} is for {record.arch}, not {arch}")
            elif isinstance(record, LoggedKernel):
                self.kernels.setdefault((record.tool, record.symbol), []).append(record)
            elif isinstance(record, LoggedFunction):
                self._functions.setdefault(record.function.symbol, {})[record.after] = record.function
            else:
                self._modules[record.tool] = record

    def assembled(self, code: Code) -> LoggedKernel:
        """What ptxas printed for one of the cubin's kernels."""
        logged = self.kernels.get(("ptxas", code.symbol), [])
        if len(logged) != 1 or logged[0].registers is None or logged[0].stack is None:
            raise WorkError(f"the log of {self.name} does not have one whole record of its kernel {code.symbol}")
        return logged[0]

    def function(self, symbol: str, kernel: str | None = None) -> Function | None:
        """The figures of `kernel`'s private copy, or else of the one function that all kernels share."""
        printed = self._functions.get(symbol, {})
        if kernel is not None and kernel in printed:
            return printed[kernel]
        if len(figures := set(printed.values())) > 1:
            raise WorkError(f"the log of {self.name} gives {symbol} several sets of figures, for no one kernel")
        return next(iter(figures), None)

    def module(self, tool: Tool) -> Module:
        logged = self._modules.get(tool)
        if self.cubin is None:
            cmem = logged.cmem if logged else {}
            total = next(filter(None, map(refused_constant_bytes, self.diagnostics)), cmem.get(USER_BANK))
            return Module(self.name, logged.gmem if logged else None, cmem or None, total, self.ptx.constants)
        cmem = self.cubin.cmem
        if logged:
            self.agree("the module", "gmem", logged.gmem, self.cubin.gmem)
            self.agree_on_banks("the module", logged.cmem, cmem)
        return Module(self.name, self.cubin.gmem, cmem, cmem.get(USER_BANK, 0), self.cubin.constants)

    def agree(self, subject: str, figure: str, printed: int | None, stored: int) -> None:
        if printed is not None and printed != stored:
            raise WorkError(
                f"the log and the cubin of {self.name} ({self.arch}) disagree on the {figure} of {subject}: "
                f"{printed} against {stored}"
            )

    def agree_on_banks(self, subject: str, printed: dict[int, int], stored: dict[int, int]) -> None:
        for bank, size in printed.items():
            self.agree(subject, f"cmem[{bank}]", size, stored.get(bank, 0))

    def agree_on_kernels(self, tool: Tool, kernels: list[Code]) -> None:
        if extra := {symbol for by, symbol in self.kernels if by == tool} - {code.symbol for code in kernels}:
            raise WorkError(f"the log of {self.name} has a kernel that its cubin lacks: {min(extra)}")

    def advisories(self, symbol: str) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.level == "advisory" and self._subject(d) == symbol]

    def _subject(self, advisory: Diagnostic) -> str | None:
        """The function that it names. For one that names none: the only function that it can be about."""
        if advisory.symbol or self.cubin is None:
            return advisory.symbol
        if "setmaxnreg" in advisory.message:
            suspects = self.ptx.holding("setmaxnreg")
        else:
            suspects = {code.symbol for code in self.cubin.functions}
        return suspects.pop() if len(suspects) == 1 else None
