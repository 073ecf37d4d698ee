"""NVRTC, a library that compiles one file to a cubin. A small program of ours loads it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ...common.arch import arch_number
from ...common.errors import WorkError
from ...common.versions import version_order
from ...config.libraries import FIRST_NVRTC_WITH_RUNTIME, RUNTIME
from ...containers.runner import PYTHON
from ...db.recipe import Recipe
from ..sources.flags import as_operand
from .failures import first_error, line_at, messages_of
from .nvcc_unsupported import HOW_TO_ASK
from .nvrtc_flags import nvrtc_flags
from .protocol import Compiler, FailedStep, Unsupported
from .toolkit import Toolkit

NVRTC_PROGRAM = Path(__file__).parent / "nvrtc_program" / "compile.py"

_COMPILE_ERROR = 1
"""The program's exit status for a source that does not compile."""
_FIRST_ARCH_WITH_SUFFIXES = 90
_NO_LINKER = "NVRTC has no linker"
# nvrtc: error: unrecognized option --minimal found
_UNKNOWN_OPTION = re.compile(r"^nvrtc: error: unrecognized option (.+) found", re.MULTILINE)
# nvrtc: error: option --device-float128 is not supportedon architectures earlier than sm_100
_OPTION_OF_LATER_ARCHS = re.compile(r"^nvrtc: error: option (\S+) is not supported ?on architectures", re.MULTILINE)
_OF_THE_RUNTIME = re.compile(
    r'open source file "(cuda_(?:fp\d+|bf16|pipeline)\.h|mma\.h|math_constants\.h|cuComplex\.h|cooperative_groups\b.*'
    r'|(?:cuda|cub|nv)/.+)"'
)
# k.cu(1): catastrophic error: cannot open source file "cstdio"
_NEEDS_NVCC = re.compile(
    r"(?:cannot|could not) open source file|(?:not allowed|not supported) in JIT mode|not supported by NVRTC"
    r"|launch from __device__ or __global__ functions requires"
    # What nvcc's implicit cuda_runtime.h declares, and NVRTC leaves out.
    r'|identifier "(?:u?int(?:_least|_fast)?\d+_t|u?intptr_t|u(?:char|short|int|long)|ssize_t|NULL|INFINITY|NAN'
    r'|offsetof|HUGE_VALF?|M_[A-Z0-9_]+|[A-Z]+_(?:MAX|MIN|EPSILON|BIT)|cuda[A-Z]\w+|CUDART_\w+)" is undefined'
    r'|namespace "std" has no member|name followed by "::" must be a class or namespace name'
)


class Nvrtc(Compiler):
    program_pattern = "lib/libnvrtc.so.*"
    own_folders = (NVRTC_PROGRAM.parent,)
    links = False
    takes_ptx = False
    drives_tools = False
    has_host_compiler = False

    def launcher(self, toolkit: Toolkit) -> list[str]:
        return [PYTHON, "-I", "-S", str(NVRTC_PROGRAM), str(toolkit.program)]

    def environment(self, toolkit: Toolkit) -> dict[str, str]:
        # Beside a driver, NVRTC answers a repeated compile from the driver's cache, and then ptxas prints nothing.
        return {"LD_LIBRARY_PATH": str(toolkit.program.parent), "CUDA_CACHE_DISABLE": "1"}

    def compile_arguments(
        self, toolkit: Toolkit, source: str, arch: str, flags: Sequence[str], out: Path, relocatable: bool
    ) -> list[str]:
        options = [f"-arch={arch}", *nvrtc_flags(toolkit, flags), "-Xptxas", "-v"]
        if relocatable:
            options.append("-rdc=true")
        return ["compile", as_operand(source), str(out), *options]

    def link_arguments(self, objects: Sequence[Path | str], arch: str, flags: Sequence[str], out: Path) -> list[str]:
        raise Unsupported(_NO_LINKER)

    def claimed_archs(self, archs_printed_by: Callable[[str], set[str]]) -> set[str]:
        """It lists no `a` or `f` forms, so both are tried."""
        listed = archs_printed_by("archs")
        recent = [arch for arch in listed if arch_number(arch) >= _FIRST_ARCH_WITH_SUFFIXES]
        return listed | {arch + suffix for arch in recent for suffix in "af"}

    def why_not_tried(self, toolkit: Toolkit, recipe: Recipe) -> str | None:
        if recipe.separate:
            return _NO_LINKER
        if any(unit.source.endswith(".ptx") for unit in recipe.units):
            return "NVRTC has no ptxas that takes a PTX file"
        try:
            for flags in dict.fromkeys(unit.flags for unit in recipe.units):
                nvrtc_flags(toolkit, flags)
        except Unsupported as reason:
            return str(reason)
        return None

    def why_unsupported(self, toolkit: Toolkit, step: FailedStep) -> str | None:
        """Raises WorkError if the library could not be used at all."""
        if step.crashed:
            return None
        log = messages_of(step.result)
        if step.result.exit_code != _COMPILE_ERROR:
            raise WorkError(f"{toolkit.title} could not run: {first_error(log)}")
        if option := _UNKNOWN_OPTION.search(log):
            return f"NVRTC {toolkit.release} lacks {option[1]}"
        if option := _OPTION_OF_LATER_ARCHS.search(log):
            return f"NVRTC takes {option[1]} only for later archs"
        can_ask = version_order(toolkit.version) >= FIRST_NVRTC_WITH_RUNTIME and RUNTIME not in step.recipe.libraries
        if can_ask and (header := _OF_THE_RUNTIME.search(log)):
            return f'{header[1]} is a header of CUDA. {HOW_TO_ASK}["{RUNTIME}"] in ptxwatch.toml, or --needs {RUNTIME}'
        if need := _NEEDS_NVCC.search(log):
            return f"NVRTC has no headers or host code: {line_at(log, need.start())}"
        return None
