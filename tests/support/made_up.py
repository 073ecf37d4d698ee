"""Made-up figures, stored and judged by the real code, for tests of the rules."""

from dataclasses import replace

from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, Slot, build_key, store_build
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.findings import load_findings
from ptxwatch.db.records import Figures, KernelName, Measurement, Module, ToolkitRecord
from ptxwatch.db.runs import Matrix, start_run
from ptxwatch.db.toolkits import store_toolkit, toolkit_key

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

    def findings(self, everything=False):
        with self.database.read() as connection:
            return load_findings(connection, everything=everything)

    def finding(self):
        (only,) = self.findings()
        return only
