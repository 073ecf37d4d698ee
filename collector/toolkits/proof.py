"""Proving a toolkit by compiling with it, which is also how its version, archs and headers are learnt."""

import dataclasses
import re
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from ...common.arch import arch_order
from ...common.compilers import CompilerName
from ...common.errors import WorkError
from ...containers.host import HostRunner
from ...containers.runner import Command, CommandResult, Runner
from ..compilers import Toolkit, compile_command, compiler_of, link_command, outputs, tool_command
from .unusable import Unusable

# Cuda compilation tools, release 12.9, V12.9.86
REPORTED_VERSION = re.compile(r"Cuda compilation tools, release [\d.]+, V(\d+\.\d+\.\d+)")
# .global .align 4 .u32 probe_std = 201703;
_FACT = re.compile(r"\bprobe_(\w+) = (\d+);")
# 'sm_90','sm_90a'
_ARCH = re.compile(r"\bsm_\d+[af]?\b")
_ACCIDENT = re.compile(
    r"No space left|Disk quota|Too many open files|Input/output error|temporarily unavailable|[Cc]annot fork"
    r"|out of memory|died due to signal 9|Killed"
)

_TIMEOUT = 600
_HEADER_OF = {"cccl": "cub/version.cuh", "curand": "curand_kernel.h"}
_PROBE = (
    """
__device__ int probe_std = __cplusplus;
#ifndef __CUDACC_RTC__
#include <cstdio>
#include <type_traits>
__device__ int probe_headers = 1;
#if defined(__clang__)
__device__ int probe_clang = __clang_major__ * 10000 + __clang_minor__ * 100 + __clang_patchlevel__;
#elif defined(__GNUC__)
__device__ int probe_gcc = __GNUC__ * 10000 + __GNUC_MINOR__ * 100 + __GNUC_PATCHLEVEL__;
#endif
"""
    + "".join(
        f"#if __has_include(<{header}>)\n__device__ int probe_{library} = 1;\n#endif\n"
        for library, header in _HEADER_OF.items()
    )
    + """#endif
extern "C" __global__ void probe(float* values) { values[threadIdx.x] = expf(values[0]); }
"""
)


def unproved(
    version: str, compiler: CompilerName, program: Path, folders: tuple[Path, ...], parts: dict[str, str], source: str
) -> Toolkit:
    """All that is known before the proof. c++17 is what NVRTC is given; nvcc's own default is measured."""
    return Toolkit(version, compiler, program, folders, (), "c++17", frozenset(), parts, source)


def prove(toolkit: Toolkit, *, must_link: bool = False) -> Toolkit:
    """`toolkit` with what compiling showed. Raises WorkError if it does not compile."""
    with closing(HostRunner()) as runner:
        return prove_with(runner, toolkit, must_link=must_link)


def prove_with(runner: Runner, toolkit: Toolkit, *, must_link: bool = False) -> Toolkit:
    probe, compiler = _Probe(runner, toolkit), compiler_of(toolkit)
    candidates = probe.candidate_archs()
    if compiler.takes_ptx:
        ptx = probe.compile(candidates[0], link=must_link and compiler.links)
        builds_arch = partial(probe.assembles, ptx)
    else:
        ptx = probe.compile("sm_80" if "sm_80" in candidates else candidates[0], link=False)
        builds_arch = probe.builds
    with ThreadPoolExecutor(4) as threads:
        verdicts = list(threads.map(builds_arch, candidates))
    text = ptx.read_text()
    version, facts = REPORTED_VERSION.search(text), {name: int(value) for name, value in _FACT.findall(text)}
    if version is None or "std" not in facts:
        raise Unusable("its test compile gave PTX that names no version")
    # The PTX names the front end, and nvcc --version only the driver.
    if compiler.drives_tools and version[1] != toolkit.version:
        raise Unusable(f"it is a mix: nvcc is {toolkit.version}, but its front end is {version[1]}")
    return dataclasses.replace(
        toolkit,
        version=version[1],
        archs=tuple(arch for arch, built in zip(candidates, verdicts, strict=True) if built),
        default_std=f"c++{facts['std'] // 100 % 100}",
        libraries=frozenset(facts.keys() & {"headers", *_HEADER_OF}),
        host_compiler=_host_compiler(facts),
    )


def _host_compiler(facts: dict[str, int]) -> str | None:
    for name in ("gcc", "clang"):
        if number := facts.get(name):
            return f"{name} {number // 10000}.{number // 100 % 100}.{number % 100}"
    return None


def confirm(runner: Runner, toolkit: Toolkit, *, link: bool = False) -> None:
    """Raises WorkError if a toolkit that was proved elsewhere does not compile on `runner`."""
    _Probe(runner, toolkit).compile(toolkit.archs[0], link=link)


class _Probe:
    def __init__(self, runner: Runner, toolkit: Toolkit) -> None:
        self._runner, self._toolkit = runner, toolkit
        self._sources = self._folder()
        (self._sources / "probe.cu").write_text(_PROBE)

    def candidate_archs(self) -> list[str]:
        """What it claims, which is not always so."""
        archs = compiler_of(self._toolkit).claimed_archs(self._archs_printed_by)
        if not archs:
            raise Unusable("it lists no archs")
        return sorted(archs, key=arch_order)

    def compile(self, arch: str, *, link: bool) -> Path:
        """Returns the PTX."""
        out = self._folder()
        outcome = self._must_run(self._compile_command(arch, out, relocatable=link))
        cubin, ptx = outputs(out)
        if cubin is None or ptx is None or "registers" not in outcome.output:
            raise Unusable(f"its test compile gave no figures: {outcome.output.strip()[-500:]}")
        if link:
            objects, linked = [out / "module.o"], self._folder()
            self._must_run(
                link_command(self._toolkit, objects=objects, arch=arch, flags=(), cwd=out, out=linked, timeout=_TIMEOUT)
            )
        return ptx

    def builds(self, arch: str) -> bool:
        out = self._folder()
        return self._verdict(self._compile_command(arch, out)) and outputs(out)[0] is not None

    def assembles(self, ptx: Path, arch: str) -> bool:
        """A tenth of the cost of a compile, and it still asks both nvcc and ptxas."""
        return self._verdict(self._tool("-cubin", f"-arch={arch}", "-o", "probe.cubin", str(ptx)))

    def _verdict(self, command: Command) -> bool:
        return self._run(command).succeeded

    def _run(self, command: Command) -> CommandResult:
        """A missing arch and an unusable package are remembered, so an accident must not pass for one."""
        outcome = self._runner.run(command)
        stopped = outcome.limit or outcome.exit_code in (-signal.SIGKILL, 128 + signal.SIGKILL)
        if stopped or (not outcome.succeeded and _ACCIDENT.search(outcome.output)):
            raise WorkError(f"its test compile was stopped: {outcome.limit or outcome.output.strip()[-500:]}")
        return outcome

    def _compile_command(self, arch: str, out: Path, *, relocatable: bool = False) -> Command:
        return compile_command(
            self._toolkit,
            source="probe.cu",
            arch=arch,
            flags=(),
            cwd=self._sources,
            out=out,
            relocatable=relocatable,
            timeout=_TIMEOUT,
        )

    def _tool(self, *arguments: str) -> Command:
        out = self._folder()
        return tool_command(self._toolkit, arguments, cwd=out, out=out, timeout=_TIMEOUT)

    def _archs_printed_by(self, argument: str) -> set[str]:
        return set(_ARCH.findall(self._must_run(self._tool(argument)).output))

    def _must_run(self, command: Command) -> CommandResult:
        outcome = self._run(command)
        if not outcome.succeeded:
            raise Unusable(f"its test compile failed with status {outcome.exit_code}: {outcome.output.strip()[:500]}")
        return outcome

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._runner.scratch))
