"""An episode in one sentence. While it is open, that sentence holds for its newest toolkit."""

from typing import Any, NamedTuple

from ...common.compilers import toolkit_title
from ..rules import RUN_TIME, Change, Context, judge_step
from ..rules.launch import LAUNCH_RULE
from .episodes import Episode, judge_of
from .lanes import Point


class Headline(NamedTuple):
    sentence: str
    size: float
    """Of the change that it speaks of, from 0 to 1."""
    of_latest: bool = False
    """Whether it gives the newest toolkit's figures, as they are no longer those of the first bad one."""
    major_at: tuple[int, ...] = ()


def headline_of(episode: Episode, kind: str, context: Context, improvement: bool = False) -> Headline:
    if not episode.had_good_side:
        return _never_launched(episode, context)
    first = _change(episode.before, episode.first_bad, kind, context)
    began = _where_it_began(episode)
    if not episode.is_open or episode.latest.figures == episode.first_bad.figures:
        return Headline(first.sentence(began), first.size, major_at=first.major_at)

    start = _start_of(episode, kind, context, improvement)
    now = _change(start, episode.latest, kind, context)
    if now == first:
        return Headline(first.sentence(began), first.size, major_at=first.major_at)
    newest = _title(episode.latest, beside=episode.first_bad)
    if kind == RUN_TIME and judge_step(episode.first_bad.figures, episode.latest.figures, context).outcome == "same":
        # No two times are quite equal, and the first bad one would add nothing.
        sentence = now.sentence(f" since {_title(episode.first_bad, beside=episode.last_good)}")
    elif now.text == first.text:
        sentence = now.sentence(f"{began}; in {newest}" if now.effects else began)
    else:
        today = now.sentence(f" from {_title(start, beside=episode.latest)} to {newest}")
        sentence = f"{today}; it began with {first.text}{began}"
    return Headline(sentence, now.size, of_latest=True, major_at=now.major_at)


def _never_launched(episode: Episode, context: Context) -> Headline:
    latest = episode.latest
    figures: Any = latest.figures
    change = LAUNCH_RULE.describe(figures, figures, context)
    sentence = change.sentence(f" in {_title(latest, beside=episode.first_bad)}")
    return Headline(f"{sentence}; no earlier toolkit launches it", change.size)


def _start_of(episode: Episode, kind: str, context: Context, improvement: bool) -> Point:
    """The side that is shown as `before`, unless only a better toolkit accounts for today's severity."""
    against_before = judge_of(kind, context, improvement)(episode.before.figures, episode.latest.figures)
    return episode.before if against_before.severity >= episode.latest_severity else episode.baseline


def _where_it_began(episode: Episode) -> str:
    first_bad = _title(episode.first_bad, beside=episode.last_good)
    if episode.before.figures == episode.last_good.figures:
        return f" in {first_bad}"
    return f" in steps from {_title(episode.before, beside=episode.first_bad)} to {first_bad}"


def _change(before: Point, after: Point, kind: str, context: Context) -> Change:
    """For two points of an episode, between which there always is a verdict."""
    change = judge_step(before.figures, after.figures, context).change(kind)
    assert change is not None
    return change


def _title(point: Point, beside: Point) -> str:
    toolkit = point.build.toolkit
    return toolkit_title(toolkit.number_beside(beside.build.toolkit), toolkit.compiler, brief=True)
