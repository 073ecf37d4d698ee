"""Bundles of tiny kernels, and their repro.sh as a reader would run it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ptxwatch.collector.toolkits import installed
from ptxwatch.collector.toolkits.wanted import Wanted
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.evidence.bundle.archive import unpack, write_zip
from ptxwatch.evidence.bundle.assemble import assemble
from ptxwatch.evidence.bundle.figures import stored_rows
from ptxwatch.evidence.investigate.investigation import Investigation
from ptxwatch.evidence.rebuild.session import open_session
from real_toolkits import toolkit

NEW = "#define NEW (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= {})\n"
"""Plants a regression in a release of the test's choice, given as 1103 for 11.3."""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def unpacked(folder, kind, case=None, no_source=False, **steps):
    """A finding's bundle with no investigation but `steps`, as bisecting would download toolkits that tests lack."""
    with Database(folder / "ptxwatch.db") as database, database.read() as connection:
        found = load_findings(connection, everything=True)
        finding = next(f for f in found if f.kind == kind and f.first_bad and case in (None, f.case))
        with open_session(database, finding.id, runner="host") as session:
            known = Investigation(finding=finding.id, arch=finding.arch, **steps)
            offered = [Wanted(each.version, each.compiler, each.version) for each in installed()]
            bundle = assemble(session, known, stored_rows(connection, session.regression), offered, no_source)
    place = folder / f"unpacked {finding.id} {no_source}"
    write_zip(bundle.files, folder / "bundle.zip")
    unpack(folder / "bundle.zip", place)
    return place, bundle


def root(spec):
    return toolkit(spec).program.parents[1]


def repro(bundle, *arguments, status, env=None, cwd="/"):
    variables = {"PATH": "/usr/bin:/bin", "PYTHON": sys.executable} | (env or {})
    done = subprocess.run(
        [bundle / "repro.sh", *map(os.fspath, arguments)], cwd=cwd, env=variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def pasted(bundle, **variables):
    """What the report's exact commands print, in the folder that it names."""
    chapter = (bundle / "REPORT.md").read_text().partition("## Exact commands")[2]
    where, commands = re.search(r"(?s)Run in (.+?), with .*?```sh\n(.*?)```", chapter).groups()
    variables["PATH"] = f"{variables.get('PATH', '/nowhere')}:{Path(sys.executable).parent}:/usr/bin:/bin"
    folder = bundle if where == "the bundle" else bundle / where
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=folder, env={"TMPDIR": bundle.parent} | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def texts(bundle):
    files = [path for path in bundle.rglob("*") if path.is_file()]
    return {str(path.relative_to(bundle)): path.read_text(errors="replace") for path in files}
