"""Gathers the kernels of compiled builds into a pack, each with its cubin under every toolkit."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...analysis.rules.pairing import NamedKernel, same_kernels
from ...collector.build.compile import Compiled
from ...collector.toolkits import Toolkit
from ...collector.toolkits.contents import DownloadProgress
from ...collector.toolkits.machine import this_machine
from ...common.errors import WorkError
from ...db.blobs import content_hash
from ...db.kernels import kernel_key
from ...db.records import LINKED, KernelName, Measurement
from ..timing.interface import Interface
from ..timing.packer import SetupCompiler
from .kernel_code import KernelCode
from .library import NATIVE, native_files
from .pack import PackedCubin, PackedKernel, PackedRevision, ReplayManifest, ReplayPack

# prototype_0 : .callprototype ()_ (.param .b64 _);    .global .align 8 .u64 _ZTV5Shape[3]
_POINTERS_TO_CODE = re.compile(r"\.callprototype|\b_ZTV")


class Candidate(NamedTuple):
    label: str
    toolkit: Toolkit
    compiled: Compiled
    build: str | None = None


class _Found(NamedTuple):
    key: str
    measurement: Measurement
    name: KernelName
    cubin: bytes
    obstacle: str | None
    formats: set[str]


class ReplayPacker:
    def __init__(self) -> None:
        self._revisions: list[PackedRevision] = []
        self._kernels: list[PackedKernel] = []
        self._comparers: dict[str, str] = {}
        self._cubins: dict[str, bytes] = {}
        self._read = cache(lambda cubin: (content_hash(cubin), Interface(cubin)))

    def add(
        self,
        revision: PackedRevision,
        arch: str,
        candidates: Sequence[Candidate],
        compiler: SetupCompiler,
        only: Collection[str] | None = None,
    ) -> None:
        """The first candidate is the baseline. `only` holds the keys of the kernels to pack.

        `compiler` builds the comparing kernel. It should be an old toolkit, whose cubins an old driver loads.
        """
        if arch not in self._comparers:
            comparer = compiler.cubin((NATIVE / "compare.cu").read_text(), arch)
            self._comparers[arch] = content_hash(comparer)
            self._cubins[self._comparers[arch]] = comparer
        if revision not in self._revisions:
            self._revisions.append(revision)
        kernels = [list(_kernels_of(revision.case, candidate.compiled)) for candidate in candidates]
        ptx = [module.ptx or "" for candidate in candidates for module in candidate.compiled.modules]
        points_to_code = any(map(_POINTERS_TO_CODE.search, ptx))
        named = [[NamedKernel(f.measurement.module, f.name.full, f.name.family) for f in each] for each in kernels]
        for places in same_kernels(named):
            by_row = {row: kernels[row][index] for row, index in places}
            versions = list(by_row.values())
            if only is not None and not any(found.key in only for found in versions):
                continue
            key, name = versions[-1].key, versions[-1].name
            excuse = "its file has pointers to functions, which hold in one cubin only" if points_to_code else None
            self._kernels.append(
                PackedKernel(
                    revision=self._revisions.index(revision),
                    key=key,
                    name=name.brief,
                    arch=arch,
                    formats=tuple(sorted({each for found in versions for each in found.formats})),
                    is_tuned=bool(name.family),
                    excuse="its library may tune it otherwise under this toolkit" if name.family else excuse,
                    obstacle=next(filter(None, (found.obstacle for found in versions)), None),
                    rows=tuple(self._row(each, by_row.get(row), name) for row, each in enumerate(candidates)),
                )
            )

    def pack(self, progress: DownloadProgress | None, finding: str | None = None) -> ReplayPack:
        if not self._kernels:
            raise WorkError("there is nothing to replay: no kernel could be built. See why with `ptxwatch results`")
        manifest = ReplayManifest(
            processor=this_machine().processor,
            comparers=self._comparers,
            revisions=tuple(self._revisions),
            kernels=tuple(self._kernels),
            finding=finding,
        )
        return ReplayPack(manifest, self._cubins, native_files(progress))

    def _row(self, candidate: Candidate, found: _Found | None, name: KernelName) -> PackedCubin:
        toolkit, result = candidate.toolkit, candidate.compiled.result
        row = PackedCubin(label=candidate.label, toolkit=f"{toolkit.compiler} {toolkit.version}", build=candidate.build)
        if result.status != "ok":
            return row.model_copy(update={"error": f"it was not built ({result.status}): {result.reason}"})
        if found is None:
            lack = "its library has another kernel or tuning for this job" if name.family else "it has no such kernel"
            return row.model_copy(update={"error": lack})
        (key, interface), symbol = self._read(found.cubin), found.measurement.symbol
        self._cubins[key] = found.cubin
        known = {"cubin": key, "symbol": symbol, "code_hash": found.measurement.code_hash}
        known |= {"parameters": tuple(interface.parameter_sizes(symbol)), "variables": tuple(interface.variables)}
        return row.model_copy(update=known)


def _kernels_of(case: str, compiled: Compiled) -> Iterator[_Found]:
    """After separate compilation only the linked whole can be loaded."""
    cubins = {module.name: module.cubin for module in compiled.modules}
    code = KernelCode(module.ptx for module in compiled.modules if module.ptx)
    for measurement, name in zip(compiled.result.figures.measurements, compiled.result.names, strict=True):
        if cubin := cubins.get(LINKED) or cubins.get(measurement.module):
            key, symbol = kernel_key(case, measurement.module, name.full), measurement.symbol
            yield _Found(key, measurement, name, cubin, code.obstacle(symbol), code.formats(symbol))
