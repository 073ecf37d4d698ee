"""Tries cuts, several at once, within a time budget."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from ...collector.names import kernel_name
from ...common.errors import WorkError
from ..rebuild.drafts import files_of, live_parts
from ..rebuild.edits import Files
from ..rebuild.session import RebuildSession
from ..syntax.lexing import code_lines
from ..syntax.source import Program
from .check import Check, OutOfTime, Sides
from .cuts import Cut, applied, joined, leaves_a_name_undefined, weight
from .model import Reduction
from .text_cuts import comment_cuts, directive_cuts, merging_cuts, module_cuts, settled_cuts, unused_header_cuts
from .tree_cuts import detail_cuts, removal_cuts, unreachable_cuts, unwrapping_cuts

_SHARE_FOR_SWEEPING = 0.1
"""The end of the budget goes to what the last cuts have left unused."""
_SWEEP_BELOW = 0.8
"""A pass ends early once the source is down to this share, as much is unused by then."""


def reduce(
    session: RebuildSession, seconds: float, keep: Callable[[Reduction], None], start: Reduction | None
) -> Reduction:
    """`keep` is given each better reduction, and the last. Raises WorkError if the regression does not show."""
    if not session.regression.regressed(session.good.observation, session.bad.observation):
        raise WorkError("the regression does not show when both sides are built again, so there is nothing to reduce")
    if start and not start.out_of_time:
        return start
    with session.threads() as pool:
        return _Search(session, pool, seconds, keep, start).run()


class _Search:
    def __init__(
        self,
        session: RebuildSession,
        pool: ThreadPoolExecutor,
        seconds: float,
        keep: Callable[[Reduction], None],
        start: Reduction | None,
    ) -> None:
        self._session, self._pool, self._keep, self._start = session, pool, keep, start
        self._began = time.monotonic()
        self._deadline = self._began + seconds
        self._last_call = self._deadline - seconds * _SHARE_FOR_SWEEPING
        self._original = files_of(session)
        self._check = Check(session, self._original, self._deadline)
        self._files: Files = start.files if start else self._original
        self._sides: Sides = (start.good, start.bad) if start else (session.good.observation, session.bad.observation)
        self._refused = set(start.refused if start else ())
        self._tries = start.tries if start else 0
        self._in_vain: set[bytes] = set()
        self._cut_short = False
        recipe = session.regression.bad.recipe
        self._modules = {recipe.path_of(unit): unit.source for unit in recipe.units}

    def run(self) -> Reduction:
        self._open()
        while not self._cut_short:
            afresh, before = not self._refused, self._files
            self._round()
            if self._files is before and not self._cut_short:
                if afresh:
                    break
                # What was needed once may not be now.
                self._refused.clear()
        result = self._reduction(out_of_time=self._cut_short)
        self._keep(result)
        return result

    def _open(self) -> None:
        session = self._session
        self._try(self._module_cuts())
        self._try(unused_header_cuts(self._files, self._modules))
        self._try(comment_cuts(self._files))
        if (left := self._deadline - time.monotonic()) > 0:
            toolkits = [side.toolkit for side in (session.good, session.bad) if side.observation.status != "timeout"]
            if live := live_parts(session, toolkits, self._files, left):
                self._try(settled_cuts(self._files, live))
        self._sweep()

    def _round(self) -> None:
        """Ends at the first kind of cut that gains, so that the kinds that take most are always used up first."""
        kinds: list[Callable[[], Iterable[Cut]]] = [
            lambda: [*self._module_cuts(), *removal_cuts(self._program()), *directive_cuts(self._files)],
            lambda: unwrapping_cuts(self._program()),
            lambda: merging_cuts(self._files, self._modules),
            lambda: detail_cuts(self._program()),
        ]
        for cuts in kinds:
            before = self._files
            largest_first = sorted(cuts(), key=lambda cut: -cut.size(self._files))
            self._try(largest_first, self._last_call, weight(before) * _SWEEP_BELOW)
            if self._files is not before:
                self._sweep()
                return

    def _sweep(self) -> None:
        symbol = self._session.bad.observation.symbol
        self._try(unreachable_cuts(self._program(), symbol and kernel_name(symbol).full))
        self._try(unused_header_cuts(self._files, self._modules))

    def _module_cuts(self) -> Iterable[Cut]:
        needed = [path for path, module in self._modules.items() if module == self._session.regression.finding.module]
        return module_cuts(self._files, self._modules, next(iter(needed), None))

    def _program(self) -> Program:
        return Program(self._files, self._session.regression.bad.recipe.flags_of_all_units)

    def _try(self, cuts: Iterable[Cut], until: float | None = None, small_enough: float = 0) -> None:
        """Takes each cut that passes the check on top of those taken before it. All refer to the present files."""
        base, taken, waiting = self._files, Cut(), deque(cuts)
        running: dict[Future[Sides | None], tuple[Cut, Cut, Files]] = {}
        while waiting or running:
            if waiting and time.monotonic() >= (until or self._deadline):
                self._cut_short = True
                waiting.clear()
            if waiting and len(running) < self._session.workers:
                cut = waiting.popleft()
                if cut.mark(base) not in self._refused:
                    files = applied(base, joined([taken, cut]))
                    if self._is_worth_a_compile(files, cut):
                        running[self._pool.submit(self._check, files)] = cut, taken, files
                continue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                cut, on_top_of, files = running.pop(future)
                try:
                    sides = future.result()
                except OutOfTime:
                    self._cut_short = True
                    continue
                self._tries += 1
                if sides is None:
                    self._refused.add(cut.mark(base))
                    self._in_vain.add(_digest(files))
                elif on_top_of is not taken:
                    # Another cut was taken meanwhile, and the two may not pass together.
                    waiting.appendleft(cut)
                else:
                    taken, self._files, self._sides = joined([taken, cut]), files, sides
                    self._keep(self._reduction(out_of_time=True))
                    if weight(files) < small_enough:
                        waiting.clear()

    def _is_worth_a_compile(self, files: Files, cut: Cut) -> bool:
        if weight(files) >= weight(self._files) or not any(name in files for name in self._modules):
            return False
        return _digest(files) not in self._in_vain and not leaves_a_name_undefined(files, cut)

    def _reduction(self, out_of_time: bool) -> Reduction:
        good, bad = self._sides
        return Reduction(
            files=dict(self._files),
            lines_before=sum(len(content.splitlines()) for content in self._original.values()),
            lines_after=sum(len(content.splitlines()) for content in self._files.values()),
            code_lines_before=sum(map(code_lines, self._original.values())),
            code_lines_after=sum(map(code_lines, self._files.values())),
            good=good,
            bad=bad,
            change=self._session.regression.change(good, bad).sentence(),
            out_of_time=out_of_time,
            tries=self._tries,
            seconds=time.monotonic() - self._began + (self._start.seconds if self._start else 0),
            refused=frozenset(self._refused if out_of_time else ()),
        )


def _digest(files: Files) -> bytes:
    return hashlib.sha256(b"\0".join(part for name in files for part in (name.encode(), files[name]))).digest()
