"""The corpus as bare nvcc commands under `xargs -P`, and their figures, read with a pattern of its own."""

import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptxwatch.collector.build.plan import why_not_tried
from ptxwatch.collector.cases import corpus_folders
from ptxwatch.collector.compilers import environment
from ptxwatch.collector.names import kernel_name
from ptxwatch.collector.sources.snapshot import snapshot
from ptxwatch.collector.toolkits import Toolkit, obtain
from ptxwatch.jobs.run import RunRequest, prepare

from .measure import CORES, Cost, run

LEFT_OUT = ("thrust_algorithms", "cub_algorithms", "spiking_network")
"""The first two take seconds for each build, and the third is linked, which `-cubin` cannot do."""
SMALL = ("expression_templates", "mandelbrot")

Place = tuple[str, str, str, str]
"""Case, variant, the toolkit's version, arch."""
Figures = dict[str, tuple[int, ...]]
"""Registers, stack, spill stores, spill loads and shared memory. By kernel, as a symbol can hold nvcc's process id."""

# ptxas info    : Function properties for _Z4stepPf
#     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
# ptxas info    : Used 32 registers, used 1 barriers, 1024 bytes smem, 368 bytes cmem[0]
_KERNEL = re.compile(
    r"Function properties for (\S+)\n\s*(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n"
    r".*Used (\d+) registers(?:.*?(\d+) bytes smem)?"
)


@dataclass(frozen=True)
class BareBuild:
    place: Place
    toolkit: Toolkit
    sources: Path
    source: str
    flags: Sequence[str]
    out: Path

    @property
    def arch(self) -> str:
        return self.place[-1]

    def line(self, *mode: str, source: Path | None = None, log: str = "log") -> str:
        """For a shell. It has the environment, the host compiler and the flags that a run gives nvcc."""
        variables = [f"{name}={value}" for name, value in environment(self.toolkit, self.out).items()]
        nvcc = [self.toolkit.program, "-ccbin", self.toolkit.host_compiler_path, f"-arch={self.arch}"]
        words = map(str, ["exec", "env", "-i", *variables, *nvcc, *mode, *self.flags, source or self.source])
        return f"cd {shlex.quote(str(self.sources))} && {shlex.join(words)} >{shlex.quote(str(self.out / log))} 2>&1"

    def cubin_line(self, source: Path | None = None, log: str = "log") -> str:
        return self.line("-cubin", "-Xptxas", "-v", "-o", str(self.out / "module.cubin"), source=source, log=log)

    def figures(self, log: str = "log") -> Figures:
        return {
            kernel_name(symbol).full: (int(registers), *map(int, local), int(smem or 0))
            for symbol, *local, registers, smem in _KERNEL.findall((self.out / log).read_text())
        }


def copy_corpus(folder: Path, small: bool) -> list[Path]:
    names = SMALL if small else [name for name in corpus_folders() if name not in LEFT_OUT]
    return [shutil.copytree(corpus_folders()[name], folder / f"copy_of_{name}") for name in names]


def bare_builds(cases: Sequence[Path], toolkits: Sequence[str], archs: Sequence[str], folder: Path) -> list[BareBuild]:
    """In a run's order, and in its copies of the sources."""
    (config := folder / "ptxwatch.toml").touch()
    prepared = prepare(RunRequest(cases, toolkits=toolkits, archs=archs, config=config, db=folder / "none.db"))
    ready = [obtain(wanted) for wanted in prepared.wanted]
    builds: list[BareBuild] = []
    for case, revision in prepared.cases:
        recipe, (unit,) = revision.recipe, revision.recipe.units
        sources = snapshot(recipe, revision.contents.__getitem__) / recipe.directory
        for toolkit in ready:
            for arch in prepared.archs:
                if not why_not_tried(case, recipe, toolkit, arch):
                    (out := folder / "out" / str(len(builds))).mkdir(parents=True)
                    place = case.name, case.variant, toolkit.version, arch
                    builds.append(BareBuild(place, toolkit, sources, unit.source, unit.flags, out))
    return builds


def under_xargs(builds: Sequence[BareBuild], line: Callable[[BareBuild], str]) -> Cost:
    return run(["xargs", "-0", "-n1", f"-P{CORES}", "sh", "-c"], builds[0].out, "\0".join(map(line, builds)))
