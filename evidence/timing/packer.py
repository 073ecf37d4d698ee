"""Gathers compiled candidates into the comparisons of a pack."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from ...analysis.rules import Context, occupancy_of
from ...collector.build.compile import Compiled, build
from ...collector.names import kernel_name
from ...collector.toolkits import Toolkit
from ...common.errors import InputError, WorkError
from ...config.launch import Launch
from ...config.settings import CaseSettings
from ...containers.runner import Runner
from ...db.blobs import content_hash
from ...db.measurements import kernel_figures
from ...db.recipe import Recipe, Unit
from ...db.records import LINKED, Measurement
from .binding import bind, for_the_program, only_kernel
from .model import Kind, Timed, TimedComparison
from .pack import BoundKernel, Pack, PackedComparison, PackManifest, PackSubject


@dataclass(frozen=True)
class BuildToTime:
    label: str
    toolkit: Toolkit
    compiled: Compiled
    symbol: str | None = None
    """Its kernel, where a finding has already said which."""


@dataclass(frozen=True)
class SetupCompiler:
    runner: Runner
    toolkit: Toolkit
    timeout: float

    def cubin(self, code: str, arch: str) -> bytes:
        unit = Unit("setup_code.cu")
        with tempfile.TemporaryDirectory(dir=self.runner.scratch) as folder:
            Path(folder, unit.source).write_text(code, encoding="utf-8")
            compiled = build(self.runner, Recipe((unit,), {}), Path(folder), self.toolkit, arch, self.timeout)
        if compiled.result.status != "ok" or (cubin := compiled.modules[0].cubin) is None:
            raise InputError(f"setup_code does not compile with {self.toolkit.title}: {compiled.result.reason}")
        return cubin


class Packer:
    def __init__(self, launches: Mapping[str, Launch], notice: Callable[[str], None]) -> None:
        self._launches, self._notice = launches, notice
        self._groups: list[PackedComparison] = []
        self._cubins: dict[str, bytes] = {}
        self._setups: dict[tuple[str, str], bytes] = {}

    def add(
        self, kind: Kind, arch: str, candidates: Sequence[BuildToTime], setup_with: SetupCompiler, **facts: Any
    ) -> None:
        """A comparison for each launch. `facts` are more of its fields."""
        for name, launch in self._launches.items():
            try:
                self._add(name, launch, candidates, setup_with, {"kind": kind, "arch": arch, **facts})
            except InputError as error:
                raise InputError(f"launch {name}: {error}") from None

    def pack(self, subject: PackSubject) -> Pack:
        if not self._groups:
            raise WorkError("there is nothing to time: no cubin could be built")
        return Pack(PackManifest(subject=subject, groups=tuple(self._groups)), self._cubins)

    def _add(
        self,
        name: str,
        launch: Launch,
        candidates: Sequence[BuildToTime],
        setup_with: SetupCompiler,
        facts: dict[str, Any],
    ) -> None:
        arch = facts["arch"]
        setup = self._setup(launch.setup_code, setup_with, arch)
        rows: list[Timed] = []
        entries: list[BoundKernel | None] = []
        misfits: list[InputError] = []
        for candidate in candidates:
            result, entry = candidate.compiled.result, None
            known: dict[str, Any] = {"error": f"it was not built ({result.status}): {result.reason}"}
            if result.status == "ok":
                try:
                    kernel, cubin = _kernel_and_cubin(candidate, launch.kernel or name)
                    entry, known = bind(launch, cubin, kernel.symbol, setup), _our_figures(kernel, launch, arch)
                    self._cubins[entry.cubin] = cubin
                except InputError as error:
                    misfits.append(error)
                    known = {"error": str(error)}
            rows.append(
                Timed(
                    label=candidate.label, toolkit=f"{candidate.toolkit.compiler} {candidate.toolkit.version}", **known
                )
            )
            entries.append(entry)
        first = next(filter(None, entries), None)
        if first is None and misfits:
            raise misfits[0]
        for row in rows:
            if row.error:
                self._notice(f"{row.label} cannot be timed on {arch}: {row.error}")
        if first:
            shape = launch.model_dump(include={"grid", "block"})
            comparison = TimedComparison(
                kernel=kernel_name(first.symbol).brief, launch=name, rows=tuple(rows), **shape, **facts
            )
            self._groups.append(
                PackedComparison(comparison=comparison, entries=tuple(entries), launch=for_the_program(launch))
            )

    def _setup(self, code: str, compiler: SetupCompiler, arch: str) -> bytes | None:
        """Compiled once for an arch, so that every cubin gets the same inputs."""
        if code and (code, arch) not in self._setups:
            cubin = compiler.cubin(code, arch)
            self._setups[code, arch] = self._cubins[content_hash(cubin)] = cubin
        return self._setups.get((code, arch))


def _kernel_and_cubin(candidate: BuildToTime, pattern: str) -> tuple[Measurement, bytes]:
    cubins = {module.name: module.cubin for module in candidate.compiled.modules if module.cubin}
    measured = candidate.compiled.result.figures.measurements
    if LINKED in cubins:
        # Only the linked whole can be loaded, and only its figures are final.
        measured = [each for each in measured if each.module == LINKED] or measured
    symbol = only_kernel((each.symbol for each in measured), candidate.symbol or pattern)
    kernel = next(each for each in measured if each.symbol == symbol)
    return kernel, cubins.get(LINKED) or cubins[kernel.module]


def _our_figures(kernel: Measurement, launch: Launch, arch: str) -> dict[str, Any]:
    if kernel.registers is None:
        return {}
    shape = {"block_size": prod(launch.block or ()), "dynamic_smem": launch.dynamic_smem}
    resident = occupancy_of(kernel_figures(kernel), Context.of(CaseSettings(), None, arch)._replace(**shape))
    return {"registers": kernel.registers, "blocks_per_sm": resident and resident.blocks_per_sm}
