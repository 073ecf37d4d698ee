"""The same synthetic measurements in ptxwatch and in LNT: storing and analysing them, and the comparison page."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import requests
from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.dashboard import links
from ptxwatch.db.database import Database
from serving import Timings, served, view
from synthetic import ARCHS, MEASUREMENTS_PER_CASE, TOOLKITS, Planted, serious_findings, store, synthetic_cases

from .lnt import Lnt
from .measure import Cost, Row, in_new_process, say, timed

PAIRS = ((18, 19), (0, 19), (9, 10), (4, 15), (2, 7))
"""The toolkits that are compared, by index."""

_STATES = ("a new server's first", "a new pair", "the same pair again")


def rows(folder: Path, small: bool, program: Path | None, limit: float) -> Iterator[Row]:
    count, path = 1 if small else 10, folder / "synthetic.db"
    cases = list(synthetic_cases(count))
    planted = [step for case in cases for step in case.planted]
    work = f"storing and analysing {count * MEASUREMENTS_PER_CASE:,} measurements"
    say(work)
    ours = in_new_process(_store_and_analyse, path, count).seconds
    found, our_pages = serious_findings(path), _our_pages(path)
    steps = _steps(planted, [step for step in planted if step in found]) + f"; {len(found - {*planted})} false alarms"
    if program is None:
        yield Row(work, f"{ours:.2f} s", "not measured: no --lnt")
        yield Row("planted steps found", steps, target="all", met=found == {*planted})
        yield from (Row(f"comparison page, {s}", f"{1000 * t:.0f} ms") for s, t in zip(_STATES, our_pages, strict=True))
        return

    say("the same in LNT")
    lnt = Lnt(program, folder / "lnt")
    lnt.create()
    with _session() as session, lnt.served(session) as url:
        lnt.submit(session, url, cases, limit)
    theirs = sum(lnt.analysed) + sum(lnt.only_stored)
    against, result = f"LNT: {theirs:.1f} s", f"{theirs / ours:.0f}x faster"
    if lnt.only_stored:
        against += f", with change detection on only {len(lnt.analysed)} of {len(lnt.runs)} reports"
        result = f"over {result}"
    yield Row(work, f"{ours:.2f} s", against, result, "20x", theirs / ours >= 20)
    if lnt.only_stored:
        storing = statistics.mean(lnt.only_stored) * len(lnt.runs)
        against = f"LNT with no change detection: {storing:.1f} s, at the pace of {len(lnt.only_stored)} reports"
        yield Row("the same", f"{ours:.2f} s", against, f"{storing / ours:.0f}x faster")
    seen = {toolkit.version for toolkit in TOOLKITS[: len(lnt.analysed) // len(ARCHS)]}
    within = [step for step in planted if f"{step.first_bad}.1" in seen]
    yield Row("planted steps found", steps, f"LNT: {_steps(within, lnt.found(within))}", "", "all", found == {*planted})
    for state, our, their in zip(_STATES, our_pages, _their_pages(lnt), strict=True):
        times = f"{1000 * our:.0f} ms", f"LNT: {1000 * their:.0f} ms"
        yield Row(f"comparison page, {state}", *times, f"{their / our:.1f}x faster", "5x", their / our >= 5)


def _store_and_analyse(path: Path, count: int) -> Cost:
    cases = list(synthetic_cases(count))

    def work(database: Database) -> None:
        for case in cases:
            store(database, case)
            analyse(database, [case.name])

    with Database(path, create=True) as database:
        return timed(work, database)


def _steps(planted: Sequence[Planted], found: Sequence[Planted]) -> str:
    from_zero = [sum(step.kind == "local memory" for step in steps) for steps in (found, planted)]
    return f"{len(found)} of {len(planted)} ({from_zero[0]} of {from_zero[1]} from zero)"


def _our_pages(path: Path) -> list[float]:
    """For one arch, as LNT's page is for one machine. Each time lasts until no part of the page is pending."""
    timings = Timings()
    with served(path) as server, _session() as session:
        view(session, server, links.url("/runs"), Timings())
        for before, after in PAIRS:
            for _ in range(2):
                address = links.compare(TOOLKITS[before].version, TOOLKITS[after].version, arch=ARCHS[1])
                view(session, server, address, timings)
    return _by_state([milliseconds / 1000 for milliseconds in timings.complete])


def _their_pages(lnt: Lnt) -> list[float]:
    with _session() as session, lnt.served(session) as url:
        return _by_state([lnt.comparison_seconds(session, url, *pair, ARCHS[1]) for pair in PAIRS for _ in range(2)])


def _by_state(seconds: Sequence[float]) -> list[float]:
    """`seconds` has each pair twice in a row."""
    return [seconds[0], statistics.median(seconds[2::2]), statistics.median(seconds[1::2])]


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    return session
