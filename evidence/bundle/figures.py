"""The finding's figures under every toolkit and arch that the database has, and those that the investigation added."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select

from ...analysis.rules import occupancy_of
from ...common.arch import arch_order
from ...common.compilers import toolkit_order
from ...common.text import write_csv
from ...common.versions import release_of
from ...db.advisories import meaning_of
from ...db.metrics import METRICS, KernelFigures, RunFigures, pick
from ...db.results import Selection, result_rows
from ...db.schema import builds, modules
from ...db.toolkits import load_toolkits
from ..rebuild.regression import Regression
from ..rebuild.samples import Sample

Row = dict[str, Any]

_OF_BUILD = ("case", "variant", "kernel", "arch", "toolkit", "version", "compiler", "status", "kernels")
_OF_FIT = ("block_size", "blocks_per_sm", "occupancy", "max_block_size")
COLUMNS = (*_OF_BUILD, *METRICS, "constant_bytes", "advisories", *_OF_FIT, "max_threads", "required_threads")
COLUMNS += RunFigures._fields

MICROSECONDS, OTHER_OUTPUTS = "microseconds a launch", "other outputs"


def stored_rows(connection: Connection, regression: Regression) -> list[Row]:
    """A row for each stored build of the revision that is in the bundle."""
    finding, toolkits = regression.finding, load_toolkits(connection)
    revision = select(builds.c.revision_id).where(builds.c.id == regression.bad.id).scalar_subquery()
    query = select(*builds.c["id", "toolkit_id", "arch", "status", "kernel_count"], modules.c.constant_bytes)
    own = (modules.c.build_id == builds.c.id) & (modules.c.name == finding.module)
    found = connection.execute(query.outerjoin(modules, own).where(builds.c.revision_id == revision)).all()
    of_kernel = Selection([finding.case_id], histories=[finding.history or ""])
    kernels = (
        {row["build"]: row for row in result_rows(connection, of_kernel, toolkits)} if regression.kernel_keys else {}
    )
    rows = []
    for build in found:
        if build.status != "unsupported":
            toolkit, kernel = toolkits[build.toolkit_id], kernels.get(build.id)
            figures = {"constant_bytes": build.constant_bytes, "kernels": build.kernel_count} | (kernel or {})
            if kernel:
                figures["advisories"] = len({meaning_of(each["message"]) for each in kernel["advisories"] or ()})
            rows.append(_row(regression, toolkit.version, toolkit.compiler, build.arch, build.status, figures))
    return rows


def with_samples(regression: Regression, rows: Sequence[Row], samples: Iterable[Sample]) -> list[Row]:
    merged = {(row["arch"], row["version"], row["compiler"]): row for row in rows}
    for sample in samples:
        figures = sample.observation.figures._asdict() if sample.observation.figures else {}
        figures["code_hash"] = sample.observation.unjudged.code_hash
        if (codes := figures.get("advisory_codes")) is not None:
            figures["advisories"] = len(codes.splitlines())
        if figures.get("has_kernels") is False:
            figures["kernels"] = 0
        row = _row(regression, sample.version, sample.compiler, regression.arch, sample.observation.status, figures)
        merged.setdefault((regression.arch, sample.version, sample.compiler), row)
    return sorted(
        merged.values(), key=lambda row: (arch_order(row["arch"]), toolkit_order(row["version"], row["compiler"]))
    )


def as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    write_csv(rows, COLUMNS, text)
    return text.getvalue().encode(errors="replace")


def plotted(regression: Regression, row: Row, name: str) -> int | None:
    """`name` is one of the figures that repro.sh prints."""
    if regression.about_a_run:
        return whole_run_figure(name, row)
    kernel = pick(KernelFigures, row)
    derived = {
        "reported failure": int(row["status"] != "ok" or row["kernels"] == 0),
        "stack": kernel.total_stack,
        "spill stores": kernel.total_spill_stores,
        "spill loads": kernel.total_spill_loads,
        "new advisories": row["advisories"],
        "launch bounds": kernel.launch_bounds,
    }
    return derived[name] if name in derived else row[regression.rule.watched[0]]


def whole_run_figure(name: str, row: Row) -> int | None:
    """MICROSECONDS or OTHER_OUTPUTS, as the whole number that repro.sh and the plot take."""
    value, scale = (row.get("milliseconds"), 1000) if name == MICROSECONDS else (row.get("other_outputs"), 1)
    return None if value is None else round(value * scale)


def _row(regression: Regression, version: str, compiler: str, arch: str, status: str, figures: Row) -> Row:
    fit = occupancy_of(pick(KernelFigures, figures), regression.context._replace(arch=arch))
    finding = regression.finding
    row = figures | {"case": finding.case, "variant": finding.variant, "kernel": finding.kernel}
    row |= {"arch": arch, "toolkit": release_of(version), "version": version, "compiler": compiler, "status": status}
    row |= {name: getattr(fit, name, None) for name in _OF_FIT}
    if arch == regression.arch and (replayed := regression.replayed.get(figures.get("code_hash"))):
        row |= replayed._asdict()
    return {column: row.get(column) for column in COLUMNS}
