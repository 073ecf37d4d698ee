"""Makes the real jobs run on made-up toolkits, whose figures are written in the source. Nothing is compiled."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from made_up import built, kernel
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.collector.build import arrivals
from ptxwatch.collector.compilers import Toolkit
from ptxwatch.common.versions import version_order
from ptxwatch.db import database
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.jobs import run
from ptxwatch.jobs.nightly.night import report_news
from ptxwatch.jobs.run import request
from ptxwatch.jobs.run.executors import Executor

ARCHS = ("sm_80", "sm_90")

# // solve sm_80 12.1 12.3: the kernel has a stack frame on that arch from the first toolkit up to before the second
_FRAME = re.compile(r"// (\w+) (sm_\d+) ([\d.]+) ([\d.]+)")
_KERNEL = re.compile(r"__global__ void (\w+)")


def source(name, remark="", **frames):
    """`frames` has for an arch the first bad release, and the one that fixes it."""
    lines = [f"// {name} {arch} {bad} {fixed}" for arch, (bad, fixed) in sorted(frames.items())]
    return "\n".join([*lines, f"/* {remark} */", f"__global__ void {name}() {{}}", ""])


class _Wanted(str):
    offers, compiler = (), "nvcc"

    @property
    def version(self):
        return f"{self}.1"


def _toolkit(release):
    return Toolkit(
        version=f"{release}.1",
        compiler="nvcc",
        program=Path("nvcc"),
        folders=(),
        archs=ARCHS,
        default_std="c++17",
        libraries=frozenset(),
        parts={},
        source="path",
    )


def _compile(job):
    recipe, version, kernels = job.revision.recipe, version_order(job.toolkit.release), []
    for unit in recipe.units:
        text = job.revision.content_at(recipe.path_of(unit)).decode()
        framed = {
            name
            for name, arch, bad, fixed in _FRAME.findall(text)
            if arch == job.slot.arch and version_order(bad) <= version < version_order(fixed)
        }
        if any("MENDED" in flag for flag in unit.flags):
            framed = set()
        kernels += [
            replace(kernel(name, stack=800 * (name in framed)), module=unit.source) for name in _KERNEL.findall(text)
        ]
    return replace(built(*kernels), command="nvcc", log=f"{job.slot.key} was built")


def pretend(patch):
    """`patch` is a MonkeyPatch."""
    patch.setattr(request, "resolve", lambda specs: [_Wanted(spec) for spec in specs])
    patch.setattr(request, "with_bridge", list)
    patch.setattr(request, "checked_archs", lambda archs, *_: list(archs))
    patch.setattr(request, "checkouts_of", lambda cases: [None] * len(cases))
    patch.setattr(arrivals, "announce_downloads", lambda *_: {})
    patch.setattr(arrivals, "obtained", lambda release, _: _toolkit(release))
    executor = Executor("host", lambda jobs: ((job, _compile(job)) for job in jobs))
    patch.setattr("ptxwatch.jobs.run.round.supply_jobs", lambda *_: [])
    patch.setattr("ptxwatch.jobs.run.round.open_executor", lambda *_: executor)


class Clock:
    """The one that the database reads."""

    def __init__(self, patch):
        self.days_ahead = 0
        patch.setattr(database, "datetime", self)

    def now(self, zone):
        return datetime.now(zone) + timedelta(days=self.days_ahead)


class Project:
    """A folder whose case `app` has every .cu file in it."""

    def __init__(self, folder, toolkits=("12.0", "12.1", "12.2"), split=True, db=None):
        self.folder, self.db, self.split = folder, db or folder / "ptxwatch.db", split
        folder.mkdir(exist_ok=True)
        self.configure(toolkits)

    def configure(self, toolkits, name="app"):
        self.toolkits = list(toolkits)
        case = f"[cases.{name}]\nsources = ['*.cu']\nsplit = {str(self.split).lower()}\n"
        (self.folder / "ptxwatch.toml").write_text(f"toolkits = {self.toolkits}\narchs = {list(ARCHS)}\n{case}")

    def write(self, file, text):
        (self.folder / file).write_text(text)

    def rename(self, old, new):
        (self.folder / old).rename(self.folder / new)

    def run(self, db=None, **more):
        prepared = run.prepare(run.RunRequest(config=self.folder / "ptxwatch.toml", db=db or self.db, **more))
        with Database(prepared.db, create=True) as opened:
            return run.run_matrix(prepared, opened)

    def night(self):
        self.run(kind="nightly")
        return self.news()

    def news(self):
        with Database(self.db) as opened:
            return report_news(opened, lambda _: None)

    def findings(self, db=None, everything=False):
        with Database(db or self.db) as opened, opened.read() as connection:
            return load_findings(connection, everything=everything)

    def finding(self):
        (only,) = self.findings()
        return only

    def triage(self, finding, *state, **more):
        with Database(self.db) as opened:
            return triage(opened, finding.id, *state, **more)
