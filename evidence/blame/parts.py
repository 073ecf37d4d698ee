"""Builds from the parts of two toolkits: one's PTX through another's ptxas, one's objects through another's linker."""

import re
from collections.abc import Sequence

from ...collector.build.compile import Compiled, Parts, build
from ...collector.compilers import COMPILERS, compiler_of
from ...collector.toolkits import Toolkit, Wanted
from ...common.errors import WorkError
from ...common.versions import version_order
from ...db.records import LINKED
from ..rebuild.observation import Observation
from ..rebuild.samples import toolkit_for
from ..rebuild.session import RebuildSession, Trial

# .version 8.8
_PTX_VERSION = re.compile(r"^\.version\s+\S+", re.MULTILINE)
_NUMBER_OR_PATH = re.compile(r"\S*/\S*|0x[0-9a-f]+|\d+")
_COMMENT = re.compile(r"//.*")
# ptxas error   : ...        nvcc error   : 'ptxas' died due to signal 11
_FROM_PTXAS = re.compile(r"^ptxas\b[^\n]*?\b(?:error|fatal)\s*:|'\S*ptxas\"?' died", re.MULTILINE)


def ptx_of(session: RebuildSession, trial: Trial) -> list[str] | None:
    """Each module's PTX, or None unless the front end got through all of them."""
    texts = [module.ptx for module in trial.compiled.modules if module.name != LINKED and module.ptx]
    whole = len(texts) == len(session.regression.bad.recipe.units) and not stopped_in_front_end(trial)
    return texts if whole else None


def reached_link(trial: Trial) -> bool:
    return any(module.name == LINKED for module in trial.compiled.modules)


def stopped_in_front_end(trial: Trial) -> bool:
    result = trial.compiled.result
    if result.status == "ok" or reached_link(trial) or _FROM_PTXAS.search(result.log or ""):
        return False
    if result.status == "failed":
        return True
    if not compiler_of(trial.toolkit).drives_tools:  # One process does it all, and leaves nothing when it dies.
        return False
    return not (trial.compiled.modules[-1].ptx or "").rstrip().endswith(("}", ";"))


def same_ptx(one: Sequence[str], other: Sequence[str]) -> bool:
    return [_plain(text) for text in one] == [_plain(text) for text in other]


def _plain(ptx: str) -> list[str]:
    return _COMMENT.sub("", _PTX_VERSION.sub("", ptx)).split()


def with_version_of(ptx: Sequence[str], older: Sequence[str]) -> list[str]:
    """An older ptxas refuses a newer `.version` unread, though it may know every instruction in the text."""
    version = _PTX_VERSION.search(older[0])
    return [_PTX_VERSION.sub(version[0], text, count=1) if version else text for text in ptx]


def build_crossed(session: RebuildSession, toolkit: Toolkit, parts: Parts) -> Observation:
    """nvcc itself hands the case's flags to ptxas and nvlink, as in the recorded builds."""
    stored = session.regression.bad
    compiled = build(
        session.runner, stored.recipe, stored.sources(), toolkit, stored.arch, session.timeout, parts=parts
    )
    return observed(session, compiled)


def observed(session: RebuildSession, compiled: Compiled) -> Observation:
    if session.was_cut_short(compiled):
        raise WorkError(f"a crossed build was cut short: {compiled.result.reason}")
    return session.regression.observe(compiled.result)


def is_conclusive(session: RebuildSession, crossing: Observation) -> bool:
    """Parts that do not fit can break a build by themselves, so a failure counts only if it is like a side's own."""

    def manner(observation: Observation) -> tuple[str, str]:
        return observation.status, _NUMBER_OR_PATH.sub("", observation.reason or "")

    known = [manner(side.observation) for side in (session.good, session.bad)]
    return crossing.figures is not None and (crossing.status == "ok" or manner(crossing) in known)


def assembler_for(session: RebuildSession, toolkit: Toolkit, offered: Sequence[Wanted]) -> Toolkit | None:
    """NVRTC's ptxas cannot be run alone, so the oldest nvcc that is new enough stands in, if it builds the arch."""
    if compiler_of(toolkit).takes_ptx:
        return toolkit
    release = version_order(toolkit.release)
    left = [each for each in offered if COMPILERS[each.compiler].takes_ptx and version_order(each.release) >= release]
    left.sort(key=lambda each: version_order(each.version), reverse=True)
    left.sort(key=lambda each: (version_order(each.release), not each.installed, each.version != toolkit.version))
    why = "none is on offer"
    while left:
        found = toolkit_for(session, left.pop(0))
        if isinstance(found, Toolkit):
            return found
        if found.lasting:
            return None
        left, why = [each for each in left if each.installed], f"{found.label} {found.why}"
    raise WorkError(f"the PTX of {toolkit.title} needs an nvcc to assemble it, and {why}")
