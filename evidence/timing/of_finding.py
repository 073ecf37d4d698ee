"""Chooses and builds what to time for a finding, on an arch that need not be one of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...collector.build.compile import Compiled, Parts, build
from ...collector.toolkits import Toolkit
from ...common.arch import arch_number
from ...common.errors import WorkError
from ...db.builds import BuildResult
from ..rebuild.regression import Regression
from ..rebuild.session import RebuildSession, Trial
from ..rebuild.stored_build import same_toolkit
from ..workarounds import Workaround, try_again
from .packer import BuildToTime, Packer, SetupCompiler


def nearest_arch(affected: Sequence[str], arch: str) -> str:
    """The affected arch whose sides stand for the finding on `arch`. PTX assembles only for later archs."""
    if arch in affected:
        return arch
    earlier = [each for each in affected if arch_number(each) <= arch_number(arch)]
    return max(earlier, key=arch_number) if earlier else min(affected, key=arch_number)


def add_finding(
    packer: Packer, home: RebuildSession, arch: str, newest: Toolkit, workarounds: Sequence[Workaround]
) -> None:
    """`home` is on an arch of the finding's, and `newest` is an nvcc that builds `arch`."""
    session = replace(home, regression=_on_arch(home.regression, arch))
    setup = SetupCompiler(home.runner, newest, home.timeout)
    good, bad = (same_toolkit(side, home.downloading) for side in (home.regression.good, home.regression.bad))
    sides: Sequence[Trial] = ()
    if arch in good.archs and arch in bad.archs:
        sides = session.sides()
        rows = [_side(*each) for each in zip(("good", "bad"), sides, strict=True)]
        if newest.title not in (good.title, bad.title):
            rows.append(_side("newest", session.trial(newest)))
        shows = session.regression.regressed(*(side.observation for side in sides))
        packer.add("sides", arch, rows, setup, shows_regression=shows)
    elif arch_number(home.regression.arch) <= arch_number(arch):
        sides = [_reassembled(side, session, newest) for side in home.sides()]
        rows = [_side(*each, of="PTX of ") for each in zip(("good", "bad"), sides, strict=True)]
        shows = session.regression.regressed(*(side.observation for side in sides))
        route = {"ptx_arch": home.regression.arch, "assembler": newest.version}
        packer.add("reassembled", arch, rows, setup, shows_regression=shows, **route)
    else:
        home.notice(f"The two sides cannot be compared on {arch}: they do not both build it, and their PTX is too new.")
    if workarounds:
        base = session.bad if arch in bad.archs else session.trial(newest)
        rows = [_side("as it is", base), *_workarounds(session, base.toolkit, workarounds)]
        shows = session.regression.regressed(sides[0].observation, base.observation) if sides else None
        packer.add("workarounds", arch, rows, setup, shows_regression=shows)


def _on_arch(regression: Regression, arch: str) -> Regression:
    good, bad = (replace(side, arch=arch) for side in (regression.good, regression.bad))
    return replace(regression, good=good, bad=bad, context=regression.context._replace(arch=arch))


def _side(role: str, trial: Trial, of: str = "") -> BuildToTime:
    return _candidate(f"{of}{trial.toolkit.title} ({role})", trial)


def _candidate(label: str, trial: Trial) -> BuildToTime:
    return BuildToTime(label, trial.toolkit, trial.compiled, trial.observation.symbol)


def _workarounds(session: RebuildSession, toolkit: Toolkit, workarounds: Sequence[Workaround]) -> Iterator[BuildToTime]:
    def attempt(workaround: Workaround) -> BuildToTime | None:
        if workaround.kind == "name":
            session.notice(f"Left out: {workaround.title}: a launch names its kernel")
            return None
        if workaround.kind != "toolkit":
            workaround = workaround.model_copy(update={"toolkit": toolkit.record})
        elif session.regression.arch not in (workaround.toolkit.archs or ()) or workaround.toolkit == toolkit.record:
            return None
        try:
            return _candidate(workaround.title, try_again(session, workaround))
        except WorkError as error:
            session.notice(f"Left out: {workaround.title}: {error}")
            return None

    with session.threads() as threads:
        yield from filter(None, threads.map(attempt, workarounds))


def _reassembled(side: Trial, session: RebuildSession, assembler: Toolkit) -> Trial:
    stored, own = session.regression.bad, side.compiled.result
    by_source = {module.name: module.ptx for module in side.compiled.modules}
    ptx = [by_source.get(unit.source) or "" for unit in stored.recipe.units]
    if all(ptx):
        compiled = build(
            session.runner, stored.recipe, stored.sources(), assembler, stored.arch, session.timeout, Parts(ptx=ptx)
        )
    else:
        compiled = Compiled(BuildResult("failed", own.reason or "it gave no PTX"))
    return Trial(side.toolkit, compiled, session.regression.observe(compiled.result))
