"""Which changes are worth compiling for a finding, most promising first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from ...analysis.rules import REPLAYED_KINDS, block_size_of, demand_of, occupancy_of
from ...analysis.rules.occupancy import register_steps
from ...collector.compilers import compiler_of
from ...collector.names import kernel_name
from ...collector.toolkits import Toolkit
from ...common.arch import MAX_BLOCK_SIZE, MAX_REGISTERS
from ...common.versions import version_order
from ..rebuild.drafts import files_of, live_parts
from ..rebuild.session import RebuildSession
from ..syntax.definitions import Definition, definitions, reach
from ..syntax.lexing import words
from ..syntax.source import Program
from .candidate import NO_EDIT, Candidate, fit_for_a_file
from .functions import bounds_changes, global_memory_changes, noinline_changes
from .loops import ROLLED, UNROLLED, loop_changes
from .names import name_changes

# k.cu(3): error: identifier "x" is undefined        k.cu:1:10: fatal error: x.h: No such file or directory
_REFUSED_SOURCE = re.compile(r"(?:\(\d+\)|:\d+:\d+): (?:fatal |catastrophic )?error")
_FIRST_WITH_FAST_COMPILE = (12, 9)
_MOST_CAPS = 3


class WorkaroundPlan(NamedTuple):
    candidates: list[Candidate]
    far: list[Candidate]
    """In device functions that the kernel does not seem to reach."""
    notes: list[str]


def plan(session: RebuildSession, other_toolkits: Sequence[Toolkit]) -> WorkaroundPlan:
    regression, bad = session.regression, session.bad.observation
    toolkits = list(_toolkits(session, other_toolkits))
    if bad.status == "failed" and _REFUSED_SOURCE.search(bad.reason or ""):
        return WorkaroundPlan(
            toolkits, [], ["The front end refuses the source, which no pragma or optimisation level mends."]
        )
    if regression.kind == "launch bounds":
        return WorkaroundPlan(
            toolkits, [], ["The source sets the launch bounds, which no pragma or optimisation level changes."]
        )
    files = files_of(session)
    # A compiler that dies or hangs may not get to the end of the source.
    live = live_parts(session, [(session.bad if bad.status == "ok" else session.good).toolkit], files)
    program = Program(files, regression.bad.recipe.flags_of_all_units, live)
    found, notes = definitions(program), []
    if regression.bad.recipe.outside:
        notes.append("Headers whose absolute path a macro makes were not changed.")
    if regression.about_module or "constant data" in (bad.reason or ""):
        return WorkaroundPlan([*toolkits, *_levels(session.bad.toolkit), *global_memory_changes(found)], [], notes)

    kernels = [each for each in found if each.is_marked(b"__global__")]
    if bad.symbol:
        name = kernel_name(bad.symbol)
        own = words(name.brief.partition("<")[0].rpartition("::")[2].encode())
        kernels = [each for each in kernels if each.names & own]
        near = reach(found, own | words(name.full.encode()))
    else:
        near = reach(found, {name for each in kernels for name in each.names}) if kernels else found
    if bad.symbol and not kernels:
        notes.append("The kernel is not written out in the case's own files, so it was given no launch bounds.")
    reached = set(near)
    far = [each for each in found if each not in reached and not each.is_marked(b"__global__")]

    def in_source(chosen: Sequence[Definition]) -> list[Candidate]:
        # An array goes to the stack when a loop over it is no longer unrolled.
        pragmas = (ROLLED, UNROLLED) if regression.kind in ("local memory", *REPLAYED_KINDS) else (ROLLED,)
        loops = [[c for each in chosen for c in loop_changes(each, program.macros, pragma)] for pragma in pragmas]
        return _in_turns([*loops, [change for each in chosen for change in noinline_changes(each)]])

    relax = regression.kind != "registers"
    bounds = [change for each in kernels for change in bounds_changes(each, _bounds(session), relax)]
    whole = [*bounds, *_caps(session), *_levels(session.bad.toolkit), *name_changes(files, bad.symbol)]
    return WorkaroundPlan([*toolkits, *_in_turns([in_source(near), whole])], in_source(far), notes)


def _in_turns(groups: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    return [each for each in chain.from_iterable(zip_longest(*groups)) if each]


def _toolkits(session: RebuildSession, others: Sequence[Toolkit]) -> Iterator[Candidate]:
    by_name = {each.title: each for each in (*others, session.good.toolkit)}
    by_name.pop(session.bad.toolkit.title, None)
    for name, toolkit in by_name.items():
        yield Candidate("toolkit", fit_for_a_file(name.lower()), f"{NO_EDIT} {name}", toolkit=toolkit)


def _levels(toolkit: Toolkit) -> Iterator[Candidate]:
    options: list[tuple[str, ...]] = [
        ("-Xptxas", option) for option in ("-O2", "-O1", "--allow-expensive-optimizations=false")
    ]
    if compiler_of(toolkit).drives_tools:
        options.append(("-Xcicc", "-O1"))
    if version_order(toolkit.release) >= _FIRST_WITH_FAST_COMPILE:
        options.append(("-Ofc=min",))
    return (Candidate.of_flags("optimisation", *flags) for flags in options)


def _bounds(session: RebuildSession) -> list[tuple[int, int | None]]:
    """Threads and least blocks: bounds that ask for the good build's occupancy, and bounds that ask for none."""
    figures, context = session.good.observation.kernel, session.regression.context
    good = occupancy_of(figures, context)
    if good is None or not good.blocks_per_sm:
        return []
    if declared := figures.max_threads or context.block_size:
        at_that_size = occupancy_of(figures, context._replace(block_size=declared))
        return [(declared, at_that_size.blocks_per_sm if at_that_size else None), (declared, None)]
    largest = [(MAX_BLOCK_SIZE, None)] if good.max_block_size == MAX_BLOCK_SIZE else []
    return [(good.block_size, good.blocks_per_sm), *largest]


def _caps(session: RebuildSession) -> list[Candidate]:
    """Register caps from the good build's occupancy step upwards, or higher ones for a kernel that spills."""
    regression, good, bad = session.regression, session.good.observation.kernel, session.bad.observation.kernel
    demand = demand_of(good, regression.context)
    if demand is None:
        caps = [MAX_REGISTERS, 64]
    else:
        steps = register_steps(regression.arch, demand, block_size_of(good, regression.context))
        tops = [step.last for step in steps if step.warps and step.last >= demand.registers] or [demand.registers]
        now = bad.registers or 0
        if regression.kind == "registers" or (regression.kind in REPLAYED_KINDS and now > demand.registers):
            caps = [top for top in tops if top < now][:_MOST_CAPS] or [demand.registers]
        else:
            caps = [*[top for top in tops if top > now][: _MOST_CAPS - 1], MAX_REGISTERS]
    return [Candidate.of_flags("register cap", f"-maxrregcount={cap}") for cap in dict.fromkeys(caps)]
