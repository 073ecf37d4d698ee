"""Synthetic measurements at ten times the kernels and ten times the nights, and all findings in a million."""

from collections.abc import Iterator
from pathlib import Path

from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.analysis.findings.record_news import record_changes
from ptxwatch.db.database import Database
from ptxwatch.db.runs import finish_run
from synthetic import (
    KERNELS_PER_CASE,
    MEASUREMENTS_PER_CASE,
    MILLION,
    SyntheticCase,
    make_database,
    serious_findings,
    start,
    store,
    store_builds,
    synthetic_cases,
)

from .measure import Cost, Row, in_new_process, say, timed

_LINEAR = 11
"""Linear work measures 10x only give or take its noise."""


def million_rows(folder: Path, small: bool) -> Iterator[Row]:
    cases, path = 3 if small else MILLION, folder / "million.db"
    work = f"all findings in {cases * MEASUREMENTS_PER_CASE:,} measurements"
    say(work)
    planted = set(in_new_process(make_database, path, cases))
    cost, found = in_new_process(_analyse, path), serious_findings(path)
    result = f"{len(found & planted)} of {len(planted)} steps, {len(found - planted)} false alarms"
    met = cost.seconds < 10 and cost.megabytes < 1000 and found == planted
    yield Row(work, str(cost), "", result, "10 s, 1 GB", met)


def rows(folder: Path, small: bool) -> Iterator[Row]:
    say("ten times the kernels and the nights")
    kernels, nights = (10, 1) if small else (KERNELS_PER_CASE, 3)
    one, ten = (in_new_process(_first_night, folder / f"cases-{n}.db", 2 * n, kernels) for n in (1, 10))
    yield _growth(f"10x the kernels, in more cases ({20 * kernels:,})", one, ten)
    one, ten = (in_new_process(_first_night, folder / f"kernels-{n}.db", 1, 2 * n * kernels) for n in (1, 10))
    yield _growth(f"10x the kernels, in one case ({20 * kernels:,})", one, ten)

    for edited in (True, False):
        count = nights if edited else 10 * nights
        paths = [folder / f"nights-{edited}-{n}.db" for n in (1, 10)]
        for path, past in zip(paths, (count, 10 * count), strict=True):
            in_new_process(_past_nights, path, past, kernels, edited)
        one, ten = (in_new_process(_next_night, path, kernels, edited) for path in paths)
        kind = "each with an edit" if edited else "all quiet"
        yield _growth(f"a night after 10x the nights ({10 * count}, {kind})", one, ten)
    added = (paths[1].stat().st_size - paths[0].stat().st_size) / (9 * count) / 1000
    yield Row("what a quiet night adds", f"{added:.1f} kB", target="under 100 kB", met=added < 100)


def _growth(work: str, one: Cost, ten: Cost) -> Row:
    time, memory = ten.cpu_seconds / one.cpu_seconds, ten.megabytes / one.megabytes
    result = f"{time:.1f}x the CPU, {memory:.1f}x the memory"
    return Row(work, str(ten), f"1x: {one}", result, "10x", max(time, memory) <= _LINEAR)


def _analyse(path: Path) -> Cost:
    with Database(path) as database:
        return timed(analyse, database)


def _night(database: Database, case: SyntheticCase, revision: str, build: bool) -> None:
    """What a run does with the database."""
    run = start(database, case, revision)
    if build:
        store_builds(database, case, run)
    analyse(database, [case.name])
    with database.write() as connection:
        finish_run(connection, run.id)
        record_changes(connection, run.id)


def _first_night(path: Path, count: int, kernels: int) -> Cost:
    """The cases are made one at a time, outside the timing, so the memory holds only one."""

    def work(case: SyntheticCase) -> None:
        store(database, case)
        analyse(database, [case.name])

    with Database(path, create=True) as database:
        costs = [timed(work, case) for case in synthetic_cases(count, kernels)]
        with database.write() as connection:
            costs.append(timed(record_changes, connection, count))
    return Cost(sum(cost.seconds for cost in costs), sum(cost.cpu_seconds for cost in costs), costs[-1].megabytes)


def _past_nights(path: Path, nights: int, kernels: int, edited: bool) -> None:
    (case,) = synthetic_cases(1, kernels)
    with Database(path, create=True) as database:
        for night in range(nights):
            if edited and night:
                store_builds(database, case, start(database, case, f"edit {night}"))
            else:
                _night(database, case, "first", build=not night)


def _next_night(path: Path, kernels: int, edited: bool) -> Cost:
    (case,) = synthetic_cases(1, kernels)
    with Database(path) as database:
        return timed(_night, database, case, "last edit" if edited else "first", edited)
