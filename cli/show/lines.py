"""Prints the part of `ptxwatch show` that is about one build: its source lines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...analysis.kernels.lines_text import CAUSES, callers, own_line, provenance, traffic
from ...common.text import counted
from ..grids import say

if TYPE_CHECKING:
    from ...db.lines import LineReport, LocalLine

_PRESSURE_LINES = 5
_LOCAL_LINES = 10
_CHAINS_PER_LINE = 3


def print_lines(report: "LineReport", everything: bool) -> None:
    for sentence in provenance(report):
        say(sentence)
    for cause, heading in CAUSES.items():
        if lines := [line for line in report.local if line.cause == cause]:
            say(f"\n{heading}: {traffic(lines)}")
            _print_local(lines, everything)
            if any(line.computed for line in lines):
                say("* At an address computed at run time: a variable index keeps the whole object out of registers.")
    if not report.local and not report.notes:
        say("No line touches local memory.")
    if report.pressure:
        say("\nHighest register pressure")
    for line in report.pressure[: None if everything else _PRESSURE_LINES]:
        say(f"  {line.live_registers:>3} live  {own_line(line.chain)}")
        if len(line.chain) > 1:
            say(f"              {callers(line.chain)}")


def _print_local(lines: Sequence["LocalLine"], everything: bool) -> None:
    by_line: dict[str, list[LocalLine]] = {}
    for line in lines:
        by_line.setdefault(own_line(line.chain), []).append(line)

    def weight(uses: list["LocalLine"]) -> tuple[bool, int]:
        return any(use.computed for use in uses), sum(use.store_bytes + use.load_bytes for use in uses)

    ordered = sorted(by_line.items(), key=lambda item: weight(item[1]), reverse=True)
    shown = ordered[: None if everything else _LOCAL_LINES]
    for own, uses in shown:
        say(f"{'*' if weight(uses)[0] else ' '} {own}")
        for use in uses[: None if everything else _CHAINS_PER_LINE]:
            say(f"      {traffic([use])}  {callers(use.chain)}".rstrip())
        if not everything and (rest := uses[_CHAINS_PER_LINE:]):
            say(f"      {traffic(rest)}  through {counted(len(rest), 'more chain')} (--all lists them)")
    if len(shown) < len(ordered):
        say(f"  and {counted(len(ordered) - len(shown), 'more line')} (--all lists them)")
