"""Groups the errors of failed builds by their cause, with the project's own paths."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...collector.names import function_name
from ...common.arch import arch_order
from ...common.text import counted, listed
from ...db.builds import StoredBuild
from ...db.cases import load_recipe
from ...db.labels import label_case
from ...db.records import LINKED
from ...db.schema import builds, cases
from .remedies import explain

# ../k.cu(3): error: identifier "x" is undefined        k.cu:1:10: fatal error: missing.h: No such file or directory
_LOCATED = re.compile(
    r"(?P<path>.+?)(?:\((?P<line>\d+)\)|:(?P<gcc_line>\d+)(?::\d+)?) ?: "
    r"(?:\w+ )?(?:error|warning)(?: #[\w-]+)? ?: (?P<message>.*)"
)
# ptxas error   : Entry function '_Z4stepPf' uses too much shared data (0xc400 bytes, 0xc000 max)
_FROM_TOOL = re.compile(r"^(?:ptxas|nvlink) (?:error|fatal) *: ")
_REFUSED = re.compile(r"Entry function '(?P<symbol>[^']+)' (?P<why>.*)")
_OVER_LIMIT = re.compile(r" \(0x([0-9a-f]+) bytes, 0x([0-9a-f]+) max\)")
_ENDINGS = {"crashed": "the compiler crashes", "timeout": "the build times out"}


class BuildError(NamedTuple):
    message: str
    """The whole line, as the compiler printed it."""
    source: str | None
    """The file that was being compiled, if that is known."""
    from_compiler: bool = True


class FailedBuild(NamedTuple):
    case: str
    toolkit: str
    arch: str | None
    """None for host code."""
    errors: Sequence[BuildError]
    finding: str | None = None


@dataclass
class Cause:
    """The fields are those of the JSON output."""

    text: str
    remedy: str | None = None
    files: list[str] = field(default_factory=list)
    """Those that do not compile."""
    places: list[str] = field(default_factory=list)
    """Each as `file:line`, or the file that was being compiled if the error is in a toolkit's header."""
    kernels: list[str] = field(default_factory=list)
    """Those that ptxas refused."""
    cases: list[str] = field(default_factory=list)
    archs: list[str] = field(default_factory=list)
    in_host_code: bool = False
    findings: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        extent = counted(len(self.files), "file") if self.files else counted(len(self.cases), "case")
        return f"{self.text} ({extent})"

    def details(self, most: int = 4) -> list[str]:
        """`most` bounds each list of names."""
        where = f"in {listed(self.places or self.cases, most)}"
        if self.archs:
            where += f", on {listed(self.archs, most)}"
        elif self.in_host_code:
            where += ", in host code"
        if self.findings:
            where += f"; {'finding' if len(self.findings) == 1 else 'findings'} {listed(self.findings, most)}"
        return [where, *self.advice(most)]

    def advice(self, most: int) -> list[str]:
        """The kernels to mend, and how."""
        refused = [f"ptxas refused {listed(self.kernels, most)}"] if self.kernels else []
        return [*refused, *filter(None, [self.remedy])]


def failed_build(connection: Connection, build: StoredBuild, finding: str | None = None) -> FailedBuild:
    recipe = load_recipe(connection, build.revision_id)
    only_source = recipe.units[0].source if recipe and len(recipe.units) == 1 else None
    diagnostics = connection.scalar(select(builds.c.diagnostics).where(builds.c.id == build.id)) or []
    errors = [
        BuildError(each["message"], each.get("module", only_source)) for each in diagnostics if each["level"] == "error"
    ]
    if build.status != "failed" or not errors:
        reason = ": ".join(filter(None, (_ENDINGS.get(build.status), build.reason))) or build.status
        errors = [BuildError(reason, only_source, from_compiler=build.status == "failed")]
    case = connection.execute(select(cases.c.name, cases.c.variant).where(cases.c.id == build.case_id)).one()
    return FailedBuild(label_case(*case), build.toolkit.title, build.arch, errors, finding)


def group_by_cause(failures: Iterable[FailedBuild]) -> list[Cause]:
    """The cause that breaks the most files comes first."""
    causes: dict[str, Cause] = {}
    for failure in failures:
        for found in _causes_of(failure):
            cause = causes.setdefault(found.text, Cause(found.text, found.remedy))
            cause.files += found.files
            cause.places += found.places
            cause.kernels += found.kernels
            cause.cases.append(failure.case)
            cause.archs += filter(None, [failure.arch])
            cause.findings += filter(None, [failure.finding])
            cause.in_host_code |= failure.arch is None
    for cause in causes.values():
        for names in (cause.files, cause.places, cause.kernels, cause.cases, cause.findings):
            names[:] = dict.fromkeys(names)
        cause.archs = sorted(set(cause.archs), key=arch_order)
    return sorted(causes.values(), key=lambda cause: -len(cause.files or cause.cases))


def _causes_of(failure: FailedBuild) -> Iterator[Cause]:
    """Each file's first error, and those that are well known or refuse a kernel. Others often follow from the first."""
    seen = set()
    for error in failure.errors:
        cause = _read(error, failure.toolkit)
        sources = (error.source, *cause.files)
        if sources not in seen or cause.remedy or cause.kernels:
            yield cause
        seen.add(sources)


def _read(error: BuildError, toolkit: str) -> Cause:
    """The compiler ran in the project's folder, so only a toolkit's or the system's headers have absolute paths."""
    source = posixpath.normpath(error.source) if error.source and error.source != LINKED else None
    message, place, kernels = _FROM_TOOL.sub("", error.message), source, []
    if located := _LOCATED.match(message):
        path, message = posixpath.normpath(located["path"]), located["message"]
        if posixpath.isabs(path):
            message += f" (in {path.rpartition('/include/')[2]})"
        else:
            source = source or path
            place = f"{path}:{located['line'] or located['gcc_line']}"
    if refused := _REFUSED.match(message):
        kernel = function_name(refused["symbol"])
        if over := _OVER_LIMIT.search(message):
            kernel += f" ({int(over[1], 16):,} bytes of {int(over[2], 16):,})"
        message, kernels = f"a kernel {_OVER_LIMIT.sub('', refused['why'])}", [kernel]
    known = explain(message, toolkit) if error.from_compiler else None
    text, remedy = known or (f"under {toolkit}, {message}", None)
    return Cause(text, remedy, [source] if source else [], [place] if place else [], kernels)
