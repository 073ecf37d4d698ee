"""Made-up figures, stored and judged by the real code, for tests of the rules."""

import uuid
from dataclasses import asdict, replace

from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, Slot, build_key, store_build
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.database import now
from ptxwatch.db.findings import load_findings
from ptxwatch.db.kernels import kernel_key
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.db.records import Figures, KernelName, Measurement, Module, ToolkitRecord
from ptxwatch.db.runs import Matrix, start_run
from ptxwatch.db.schema import revisions
from ptxwatch.db.timings import builds_on, find_revision
from ptxwatch.db.toolkits import store_toolkit, toolkit_key
from ptxwatch.evidence.replay.build_pack import packed_revision
from ptxwatch.evidence.replay.judge import steps_of
from ptxwatch.evidence.replay.model import Replay, ReplayedCubin, ReplayedKernel, ReplayedLaunch
from ptxwatch.evidence.replay.pack import ReplayManifest
from ptxwatch.evidence.replay.stored import store_replay
from ptxwatch.evidence.timing.model import Device
from ptxwatch.evidence.timing.results import spread

_ZEROS = (
    "stack cumulative_stack spill_stores spill_loads callee_stack callee_spill_stores callee_spill_loads smem barriers"
)


def kernel(name="k", registers=32, **figures):
    if "stack" in figures:
        figures.setdefault("cumulative_stack", figures["stack"])
    return Measurement(name, "k.cu", "ptxas", registers, **dict.fromkeys(_ZEROS.split(), 0) | figures)


def built(*kernels, constant_bytes=None, families=None):
    names = tuple(
        KernelName(f"{k.symbol}()", k.symbol, f"{k.symbol}()", (families or {}).get(k.symbol)) for k in kernels
    )
    return BuildResult(
        "ok", None, Figures(kernels, (Module("k.cu", constant_bytes=constant_bytes),)), names, command=""
    )


def with_modules(**constant_bytes):
    """A build of one kernel, with a module NAME.cu for each keyword."""
    result = built(kernel())
    modules = tuple(Module(f"{name}.cu", constant_bytes=size) for name, size in constant_bytes.items())
    return replace(result, figures=replace(result.figures, modules=modules))


def toolkit_record(name, **more):
    """`12.9`, `12.9.41` or `11.2:nvrtc`."""
    version, _, compiler = name.partition(":")
    version += ".1" * (version.count(".") == 1)
    archs = ("sm_80", "sm_90") if int(version[:2]) >= 13 else ("sm_70", "sm_80", "sm_90")
    return replace(ToolkitRecord(version, compiler or "nvcc", archs=archs), **more)


class History:
    def __init__(self, database):
        self.database = database

    def add(self, series, arch="sm_80", case="c", variant="default", revision="r1", **settings):
        """`series` maps toolkits to a BuildResult, a kernel, or a kernel's registers."""
        with self.database.write() as connection:
            run_id = start_run(connection, "run", Matrix())
            case_id = store_case(connection, case, variant, CaseSettings(**settings))
            revision_id = store_revision(connection, case_id, revision, None, {})
            for toolkit, result in series.items() if isinstance(series, dict) else series:
                record = toolkit_record(toolkit) if isinstance(toolkit, str) else toolkit
                result = kernel(registers=result) if isinstance(result, int) else result
                result = built(result) if isinstance(result, Measurement) else result
                key = build_key(case, variant, revision, toolkit_key(record), arch)
                store_build(
                    connection, run_id, Slot(key, case, revision_id, store_toolkit(connection, record), arch), result
                )
        analyse(self.database, [case])
        return self

    def with_sources(self):
        """Revisions with no recipe count as imported."""
        with self.database.write() as connection:
            connection.execute(revisions.update().values(recipe=asdict(Recipe((Unit("k.cu"),), {}))))
        return self

    def findings(self, everything=False):
        with self.database.read() as connection:
            return load_findings(connection, everything=everything)

    def finding(self):
        (only,) = self.findings()
        return only

    def replay(self, times, name="k", case="c", revision="r1", arch="sm_80", card="NVIDIA H200", block=256, **launch):
        """`times` maps toolkits to milliseconds, to a pair for the two batches, to "other outputs" or to "faults"."""
        rows = [
            _replayed_cubin(
                toolkit, build_key(case, "default", revision, toolkit_key(toolkit_record(toolkit)), arch), t
            )
            for toolkit, t in times.items()
        ]
        shape = {"grid": (8, 1, 1), "block": (block, 1, 1), "dynamic_smem": 0, "shared": False} | launch
        control = next(row for row in rows if row.batches)
        launches = (ReplayedLaunch(ordinal=1, stands_for=1, rows=tuple(rows), control=control, **shape),)
        where = {"name": name, "case": case, "key": kernel_key(case, "k.cu", f"{name}()"), "arch": arch}
        replayed = ReplayedKernel(**where, replayed=launches, steps=tuple(steps_of(launches)))
        device = Device(name=card, arch=arch, sms=1, cuda="13.0", driver=None)
        replay = Replay(device=device, time=now(), pack=uuid.uuid4().hex, status=0, kernels=(replayed,))
        with self.database.read() as connection:
            revision_id = find_revision(connection, case, "default", revision)
            packed = packed_revision(connection, revision_id, builds_on(connection, revision_id, [arch]))
        store_replay(self.database, ReplayManifest(processor="", comparers={}, revisions=(packed,), kernels=()), replay)
        return self


def _replayed_cubin(toolkit, build, time):
    known = {"label": toolkit, "toolkit": f"nvcc {toolkit_record(toolkit).version}", "build": build}
    if time == "faults":
        return ReplayedCubin(**known, error="an illegal address", faulted=True)
    if time == "other outputs":
        return ReplayedCubin(**known, outputs="different", differing_bytes=8)
    medians = time if isinstance(time, tuple) else (time, time)
    return ReplayedCubin(**known, outputs="identical", batches=tuple(spread([each] * 10) for each in medians))
