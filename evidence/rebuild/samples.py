"""What one toolkit shows of a regression, in the words that every step of an investigation uses."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import BaseModel

from ...collector.toolkits import Toolkit, Wanted, obtain
from ...common.compilers import toolkit_title
from ...common.errors import InputError, WorkError
from .observation import Observation
from .session import RebuildSession, Trial

SampleVerdict = Literal["good", "bad", "unknown"]

NOT_OBTAINED = "could not be had"


def verdict_of(session: RebuildSession, observation: Observation) -> SampleVerdict:
    regressed = session.regression.regressed(session.good.observation, observation)
    return "unknown" if regressed is None else "bad" if regressed else "good"


class Sample(BaseModel, frozen=True):
    version: str
    compiler: str
    observation: Observation
    figure: str
    """As in `156 registers`, or why there is none."""
    verdict: SampleVerdict
    """Against the finding's good side."""

    @classmethod
    def of(cls, session: RebuildSession, trial: Trial) -> Self:
        return cls(
            version=trial.toolkit.version,
            compiler=trial.toolkit.compiler,
            observation=trial.observation,
            figure=session.regression.figure(trial.observation),
            verdict=verdict_of(session, trial.observation),
        )

    @property
    def label(self) -> str:
        return toolkit_title(self.version, self.compiler)


class Untried(BaseModel, frozen=True):
    version: str
    compiler: str
    why: str
    lasting: bool = True
    """False where the machine or the network was in the way, so that another try may succeed."""

    @property
    def label(self) -> str:
        return toolkit_title(self.version, self.compiler)


def toolkit_for(session: RebuildSession, wanted: Wanted) -> Toolkit | Untried:
    """Gets the toolkit, installing it if need be, or says why it cannot be tried."""
    if not (wanted.installed or wanted.unusable):
        session.notice(f"Getting {toolkit_title(wanted.version, wanted.compiler)}")
    try:
        toolkit = obtain(wanted, session.downloading)
    except (InputError, WorkError) as error:
        why = f"{NOT_OBTAINED}: {error}"
        return Untried(version=wanted.version, compiler=wanted.compiler, why=why, lasting=wanted.unusable)
    if session.regression.arch not in toolkit.archs:
        return Untried(
            version=toolkit.version, compiler=toolkit.compiler, why=f"does not build {session.regression.arch}"
        )
    return toolkit


def try_toolkit(
    session: RebuildSession, wanted: Wanted, keep: Callable[[Trial], None] = lambda trial: None
) -> Sample | Untried:
    """`keep` is given the build, unless it was cut short."""
    toolkit = toolkit_for(session, wanted)
    if isinstance(toolkit, Untried):
        return toolkit
    try:
        trial = session.trial(toolkit)
    except WorkError as error:
        return Untried(version=toolkit.version, compiler=toolkit.compiler, why=str(error), lasting=False)
    if session.was_cut_short(trial.compiled):
        why = str(trial.observation.reason)
        return Untried(version=toolkit.version, compiler=toolkit.compiler, why=why, lasting=False)
    keep(trial)
    return Sample.of(session, trial)
