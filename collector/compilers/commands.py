"""The table of compilers, and the commands that run one."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...common.compilers import NVCC, NVRTC, CompilerName
from ...containers.runner import Command
from .nvcc import Nvcc
from .nvrtc import Nvrtc
from .protocol import Compiler
from .toolkit import Toolkit

COMPILERS: Mapping[CompilerName, Compiler] = {NVCC: Nvcc(), NVRTC: Nvrtc()}

_SYSTEM_PATH = "/usr/bin:/bin"


def compiler_of(toolkit: Toolkit) -> Compiler:
    return COMPILERS[toolkit.compiler]


def compile_command(
    toolkit: Toolkit,
    *,
    source: str,
    arch: str,
    flags: Sequence[str],
    cwd: Path,
    out: Path,
    relocatable: bool = False,
    timeout: float,
) -> Command:
    """`out` is an empty folder in the runner's scratch folder. Raises Unsupported."""
    arguments = compiler_of(toolkit).compile_arguments(toolkit, source, arch, flags, out, relocatable)
    return tool_command(toolkit, arguments, cwd=cwd, out=out, timeout=timeout)


def link_command(
    toolkit: Toolkit,
    *,
    objects: Sequence[Path | str],
    arch: str,
    flags: Sequence[str],
    cwd: Path,
    out: Path,
    timeout: float,
) -> Command:
    """`objects` are the `module.o` of relocatable compiles, and `out` a folder of its own. Raises Unsupported."""
    arguments = compiler_of(toolkit).link_arguments(objects, arch, flags, out)
    return tool_command(toolkit, arguments, cwd=cwd, out=out, timeout=timeout)


def tool_command(toolkit: Toolkit, arguments: Sequence[str], *, cwd: Path, out: Path, timeout: float) -> Command:
    """The toolkit's compiler with any arguments."""
    compiler = compiler_of(toolkit)
    argv = (*compiler.launcher(toolkit), *arguments)
    reads = (*toolkit.folders, *compiler.own_folders, cwd)
    return Command(argv, cwd, environment(toolkit, out), timeout, reads, toolkit.image)


def environment(toolkit: Toolkit, out: Path) -> dict[str, str]:
    """Nothing is inherited: NVCC_APPEND_FLAGS or CPATH would change the figures behind the same command line."""
    # nvcc takes a tool that it lacks from the PATH. Only the machine's own g++ and wrapper scripts need that.
    path = f"{toolkit.program.parent}:{_SYSTEM_PATH}" if toolkit.source == "path" else str(toolkit.program.parent)
    variables = {"PATH": path, "LC_ALL": "C", "TMPDIR": str(out)}
    return variables | compiler_of(toolkit).environment(toolkit)


def outputs(out: Path) -> tuple[Path | None, Path | None]:
    """The cubin and the PTX that a command left. nvcc names what it keeps after the source."""
    return min(out.glob("*.cubin"), default=None), min(out.glob("*.ptx"), default=None)
