"""Step 3: which part of the toolkit is the cause, found by building with parts of both sides."""

import re
from collections.abc import Sequence

from ...collector.build.compile import Parts
from ...collector.compilers import compiler_of
from ...collector.toolkits import Toolkit, Wanted
from ...common.compilers import toolkit_title
from ..rebuild.observation import Observation
from ..rebuild.samples import verdict_of
from ..rebuild.session import RebuildSession, Trial
from .headers import swap_headers
from .parts import (
    assembler_for,
    build_crossed,
    is_conclusive,
    ptx_of,
    reached_link,
    same_ptx,
    stopped_in_front_end,
    with_version_of,
)
from .result import Blame, Crossing, Culprit

_VERSION_MACRO = re.compile(rb"\b(?:__CUDACC_VER_\w+__|CUDART_VERSION|CUDA_VERSION)\b")

Answer = tuple[Culprit, str]


def blame(session: RebuildSession, offered: Sequence[Wanted]) -> Blame:
    """`offered` is every obtainable toolkit."""
    return _Inquiry(session, offered).run()


class _Inquiry:
    def __init__(self, session: RebuildSession, offered: Sequence[Wanted]) -> None:
        self._session, self._regression, self._offered = session, session.regression, offered
        self._good, self._bad = session.sides()
        self._is_linked = self._regression.bad.recipe.separate
        self._linker_cleared = not self._is_linked
        self._rows: list[Crossing] = []
        self._notes: list[str] = []

    def run(self) -> Blame:
        for side in (self._good, self._bad):
            self._add(side.observation, side.toolkit, side.toolkit)
        culprit, reason = self._linker() or self._front_end_or_ptxas()
        if culprit in ("front end", "both", "undetermined") and compiler_of(self._bad.toolkit).has_host_compiler:
            culprit, reason = self._headers() or (culprit, reason)
        if culprit != "linker":
            self._note_other_differences()
        return Blame(culprit=culprit, reason=reason, crossings=tuple(self._rows), notes=tuple(self._notes))

    def _linker(self) -> Answer | None:
        good, bad = self._good, self._bad
        if not reached_link(bad):
            self._linker_cleared = True
            return None
        linked = build_crossed(self._session, good.toolkit, Parts(linker=bad.toolkit))
        if not is_conclusive(self._session, linked):
            self._notes.append(f"The bad linker does not take the good objects ({self._regression.figure(linked)}).")
            return None
        self._add(linked, good.toolkit, good.toolkit, linker=bad.toolkit)
        if self._shows(linked):
            if self._regression.regressed(linked, bad.observation):
                self._notes.append("The bad toolkit's own objects are worse still, so the compiler adds to it.")
            return "linker", "The good toolkit's objects show the regression when the bad toolkit links them."
        self._linker_cleared = True
        return None

    def _front_end_or_ptxas(self) -> Answer:
        good, bad = self._good, self._bad
        if stopped_in_front_end(bad):
            return "front end", "The bad toolkit stops before it has written any PTX."
        old_ptx, new_ptx = ptx_of(self._session, good), ptx_of(self._session, bad)
        if old_ptx is None or "-dlto" in self._regression.bad.recipe.units[0].flags:
            return "undetermined", "The build leaves no PTX that could be assembled on its own."
        assembler = assembler_for(self._session, bad.toolkit, self._offered)
        if assembler is None:
            return self._by_text(old_ptx, new_ptx, f"No obtainable ptxas builds {self._regression.arch}.")

        with self._session.threads() as threads:
            jobs = [(assembler, old_ptx), (assembler, new_ptx), (good.toolkit, old_ptx)]
            futures = [
                threads.submit(build_crossed, self._session, toolkit, Parts(ptx=ptx))
                if ptx and compiler_of(toolkit).takes_ptx
                else None
                for toolkit, ptx in jobs
            ]
            old_through_new, new_through_new, old_through_old = (each and each.result() for each in futures)
        assert old_through_new is not None
        for side, control in ((good, old_through_old), (bad, new_through_new)):
            if (
                compiler_of(side.toolkit).takes_ptx
                and control
                and not self._regression.agree(control, side.observation)
            ):
                return "undetermined", (
                    f"Assembled on its own, the PTX of {side.toolkit.title} does not give that build's result "
                    f"({self._regression.figure(control)}), so a crossing would prove nothing."
                )
        self._add(old_through_new, good.toolkit, assembler)
        is_own = assembler.release == bad.toolkit.release
        if is_own and (new_through_new is None or self._regression.agree(new_through_new, bad.observation)):
            if new_through_new and old_through_old:
                self._notes.append("Each side's PTX, assembled on its own by its own ptxas, gives that side's result.")
            elif not compiler_of(bad.toolkit).takes_ptx:
                self._notes.append(f"The ptxas inside NVRTC cannot be run alone; that of {assembler.title} stands in.")
            return self._with_own_ptxas(old_through_new, old_ptx, new_ptx)
        return self._with_stand_in(assembler, old_through_new, new_through_new, old_ptx, new_ptx)

    def _with_own_ptxas(self, old_through_new: Observation, old_ptx: list[str], new_ptx: list[str] | None) -> Answer:
        if not is_conclusive(self._session, old_through_new):
            return "undetermined", "The good PTX could not be measured under the bad ptxas."
        by_ptxas = self._shows(old_through_new)
        if by_ptxas and not self._linker_cleared:
            return "undetermined", "It lies with ptxas or the linker, which could not be told apart."
        if new_ptx is None:
            if by_ptxas:
                return "ptxas", "The good PTX shows the regression under the bad ptxas."
            return "undetermined", "The bad ptxas takes the good PTX, and the bad build left no PTX to cross."
        new_through_old = None if same_ptx(old_ptx, new_ptx) else self._through_old_ptxas(old_ptx, new_ptx)
        by_front_end = self._regression.regressed(old_through_new, self._bad.observation)
        if by_ptxas and new_through_old and self._shows(new_through_old):
            return "both", "Either the bad PTX or the bad ptxas is enough to show the regression."
        if by_ptxas and by_front_end:
            return "both", "The bad ptxas regresses the good PTX, and the bad PTX makes it worse again."
        if by_ptxas:
            return "ptxas", "The good PTX shows the regression under the bad ptxas."
        if new_through_old and self._shows(new_through_old):
            return "front end", "The regression follows the PTX, whichever ptxas assembles it."
        if new_through_old or not by_front_end:
            return "both", "Neither is enough alone: it takes the bad PTX and the bad ptxas together."
        return "front end", "Under the bad ptxas, the good PTX is good and the bad PTX is bad."

    def _through_old_ptxas(self, old_ptx: list[str], new_ptx: list[str]) -> Observation | None:
        old = self._good.toolkit
        if not compiler_of(old).takes_ptx:
            return None
        lowered = with_version_of(new_ptx, old_ptx)
        result = build_crossed(self._session, old, Parts(ptx=lowered))
        if not is_conclusive(self._session, result):
            self._notes.append("The good ptxas does not take the bad PTX, so that crossing is missing.")
            return None
        self._add(result, self._bad.toolkit, old)
        if lowered != new_ptx:
            self._notes.append("For the good ptxas, the bad PTX had its .version line lowered, and nothing else.")
        return result

    def _with_stand_in(
        self,
        assembler: Toolkit,
        old: Observation,
        new: Observation | None,
        old_ptx: list[str],
        new_ptx: list[str] | None,
    ) -> Answer:
        name = f"the ptxas of {assembler.version}"
        self._notes.append(
            f"The ptxas inside NVRTC cannot be run alone, so {name} stands in for both. "
            "That tests the front end; whether NVRTC's own ptxas changed too could not be isolated."
        )
        if new is None:
            return "undetermined", "The bad build left no PTX to cross."
        self._add(new, self._bad.toolkit, assembler)
        if self._regression.regressed(old, new):
            return "front end", f"The regression stays when {name} assembles both sides' PTX."
        return self._by_text(old_ptx, new_ptx, f"The two sides' PTX shows no regression under {name}.")

    def _by_text(self, old_ptx: list[str], new_ptx: list[str] | None, otherwise: str) -> Answer:
        if new_ptx and same_ptx(old_ptx, new_ptx):
            return "ptxas", "Both front ends write the same PTX."
        return "undetermined", otherwise

    def _headers(self) -> Answer | None:
        cured = self._swap(self._bad, self._good)
        brought = self._swap(self._good, self._bad)
        if cured and not self._shows(cured):
            if brought and not self._shows(brought):
                self._notes.append("The good compiler copes with the bad headers, so it takes the bad compiler too.")
            return "headers", "The regression goes when the bad compiler is given the good toolkit's headers."
        if brought and self._shows(brought):
            if cured is None:
                return "headers", "The regression comes when the good compiler is given the bad toolkit's headers."
            self._notes.append("The bad toolkit's headers are enough to show it too.")
        elif cured is None and brought is None:
            self._notes.append("The headers could not be swapped, so they may be the cause within the front end.")
        return None

    def _swap(self, compiler: Trial, donor: Trial) -> Observation | None:
        swap = swap_headers(self._session, compiler.toolkit, donor.toolkit)
        if swap is None:
            return None
        result = swap.observation
        if not is_conclusive(self._session, result):
            mixed = f"{compiler.toolkit.title} with the headers of {donor.toolkit.version}"
            self._notes.append(f"{mixed} tells nothing ({self._regression.figure(result)}).")
            return None
        headers = donor.toolkit.version + ("" if swap.whole else " (libraries only)")
        self._add(result, compiler.toolkit, compiler.toolkit, headers=headers)
        return result

    def _note_other_differences(self) -> None:
        good, bad = self._good, self._bad
        old_host, new_host = (side.toolkit_as_run.host_compiler_used for side in (good, bad))
        if old_host != new_host:
            hosts = f"{old_host} -> {new_host}"
            self._notes.append(f"The host compiler changed too ({hosts}). Its headers count as the front end here.")
        if good.compiled.result.std != bad.compiled.result.std:
            stds = f"{good.compiled.result.std} -> {bad.compiled.result.std}"
            self._notes.append(f"The default -std changed too ({stds}), which counts as the front end here.")
        found = (_VERSION_MACRO.search(content) for content in self._regression.bad.contents.values())
        if macro := next(filter(None, found), None):
            self._notes.append(f"The source mentions {macro[0].decode()}, so the sides may compile different code.")

    def _shows(self, observation: Observation) -> bool:
        return bool(self._regression.regressed(self._good.observation, observation))

    def _add(
        self,
        observation: Observation,
        front_end: Toolkit,
        assembler: Toolkit,
        *,
        headers: str | None = None,
        linker: Toolkit | None = None,
    ) -> None:
        def name(toolkit: Toolkit) -> str:
            return toolkit_title(toolkit.version, toolkit.compiler, brief=True)

        self._rows.append(
            Crossing(
                front_end=name(front_end),
                assembler=name(assembler),
                headers=headers or (front_end.version if compiler_of(front_end).has_host_compiler else None),
                linker=name(linker or assembler) if self._is_linked else None,
                observation=observation,
                figure=self._regression.figure(observation),
                verdict=verdict_of(self._session, observation),
            )
        )
