"""Real builds: a cold matrix against bare nvcc, the same with nothing changed, and with one header edited."""

import re
import shutil
import sqlite3
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from .bare import BareBuild, Figures, Place, bare_builds, copy_corpus, under_xargs
from .measure import CORES, PROGRAM, Cost, Row, run, say

TOOLKITS, ARCHS = ("12.9", "latest"), ("sm_80", "sm_90", "sm_120")
HEADER = "copy_of_expression_templates/dual.cuh"
REPEATS = 3

_COMPILER = re.compile(r'execve\("[^"]*?(nvcc|cicc|ptxas|nvlink|g\+\+|gcc|cc1plus)"')
_LAST_RUN = """SELECT c.name, c.variant, t.version, b.arch, k."full", registers, stack, spill_stores, spill_loads, smem
    FROM builds b JOIN revisions r ON r.id = b.revision_id JOIN cases c ON c.id = r.case_id
    JOIN toolkits t ON t.id = b.toolkit_id JOIN measurements m ON m.build_id = b.id JOIN kernels k ON k.id = m.kernel_id
    WHERE b.run_id = (SELECT max(id) FROM runs)"""


def rows(folder: Path, small: bool, wanted: Callable[[str], bool]) -> Iterator[Row]:
    cases, archs = copy_corpus(folder, small), ARCHS[:1] if small else ARCHS
    builds = bare_builds(cases, TOOLKITS, archs, folder)
    options = [*(f"--toolkit={name}" for name in TOOLKITS), *(f"--arch={arch}" for arch in archs)]
    command = [PROGRAM, "run", *cases, *options, "--runner=host", f"-j{CORES}", "--db=ptxwatch.db"]
    # Or whichever went first would read the compilers from the disk.
    under_xargs(list({build.toolkit.version: build for build in builds}.values()), _object_line)

    say(f"ptxwatch run: {len(builds)} builds")
    cold = run(command, folder)
    ours = f"{cold.seconds:.1f} s"
    if wanted("floor"):
        say("nvcc -cubin under xargs")
        floor = under_xargs(builds, BareBuild.cubin_line)
        ratio, against = cold.seconds / floor.seconds, f"nvcc -cubin: {floor.seconds:.1f} s"
        result = f"{ratio:.2f}x its time ({cold.cpu_seconds / floor.cpu_seconds:.2f}x its CPU)"
        yield Row(f"cold matrix of {len(builds)} builds", ours, against, result, "at most 1.10x", ratio <= 1.10)
        yield _same_figures(builds, _built_last(folder))
    if wanted("script"):
        say("nvcc -c under xargs")
        script = under_xargs(builds, _object_line)
        against, result = f"nvcc -c: {script.seconds:.1f} s", f"{script.seconds / cold.seconds:.2f}x faster"
        yield Row(f"cold matrix of {len(builds)} builds", ours, against, result)
    if wanted("unchanged"):
        yield from _unchanged(command, folder, cold)
    if wanted("header"):
        yield _header_edited(command, folder, builds)


def _object_line(build: BareBuild) -> str:
    return build.line("-c", "-Xptxas", "-v", "-o", str(build.out / "module.o"))


def _same_figures(builds: Sequence[BareBuild], stored: dict[Place, Figures]) -> Row:
    printed = {build.place: build.figures() for build in builds}
    differing = [place for place in printed.keys() | stored.keys() if printed.get(place) != stored.get(place)]
    for place in differing:
        say(f"{place}: stored {stored.get(place)}, printed {printed.get(place)}")
    ours, theirs = (f"{sum(map(len, side.values())):,} measurements" for side in (stored, printed))
    return Row("its figures", ours, f"nvcc -cubin: {theirs}", f"{len(differing)} builds differ", "none", not differing)


def _unchanged(command: Sequence[object], folder: Path, cold: Cost) -> Iterator[Row]:
    before = (folder / "ptxwatch.db").stat().st_size
    seconds = statistics.median(run(command, folder).seconds for _ in range(REPEATS))
    ratio, against = cold.seconds / seconds, f"cold: {cold.seconds:.1f} s"
    yield Row("nothing changed", f"{seconds:.2f} s", against, f"{ratio:.0f}x faster", "30x", ratio >= 30)
    added = ((folder / "ptxwatch.db").stat().st_size - before) / REPEATS / 1000
    yield Row("what such a run adds", f"{added:.1f} kB", target="under 100 kB", met=added < 100)
    started = _compilers_started(command, folder)
    ours = "not checked: no strace" if started is None else str(len(started))
    yield Row("compilers that it starts", ours, target="none", met=None if started is None else not started)


def _header_edited(command: Sequence[object], folder: Path, builds: Sequence[BareBuild]) -> Row:
    """The compiler itself says which variants include the header."""
    header = folder / HEADER
    variants = list({build.place[:2]: build for build in builds}.values())
    under_xargs(variants, lambda build: build.line("-M"))
    including = {build.place[:2] for build in variants if header.name in (build.out / "log").read_text().split()}
    expected = {build.place for build in builds if build.place[:2] in including}
    header.write_text(header.read_text() + "\nstruct Edited;\n")
    if (started := _compilers_started(command, folder)) is None:
        run(command, folder)
    built = _built_last(folder).keys()
    exact = bool(expected) and built == expected and (started is None or started.count("cicc") == len(expected))
    ours = f"{len(built)} builds" + ("" if started is None else f", {started.count('cicc')} starts of the front end")
    against = f"nvcc -M: {len(expected)} of {len(builds)} include it"
    return Row("one header edited", ours, against, "the same" if exact else "others", "only those", exact)


def _compilers_started(command: Sequence[object], folder: Path) -> list[str] | None:
    """Runs the command under strace, and so sees every program that any process of it starts."""
    if not shutil.which("strace"):
        return None
    run(["strace", "-f", "--seccomp-bpf", "--trace=execve", "-o", "programs", *command], folder)
    return _COMPILER.findall((folder / "programs").read_text())


def _built_last(folder: Path) -> dict[Place, Figures]:
    built: dict[Place, Figures] = {}
    with closing(sqlite3.connect(folder / "ptxwatch.db")) as database:
        for row in database.execute(_LAST_RUN):
            built.setdefault(row[:4], {})[row[4]] = row[5:]
    return built
