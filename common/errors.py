"""The two errors that users see, each with its exit status."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES_LISTED = 40


class PtxwatchError(Exception):
    exit_status: int


class InputError(PtxwatchError):
    """Bad usage or input."""

    exit_status = 2


class WorkError(PtxwatchError):
    """The work could not be done. Never stored as a build's result."""

    exit_status = 3


def unknown(what: str, given: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest ones and, if they are few, all."""
    valid = list(dict.fromkeys(choices))
    message = f"unknown {what} {given!r}."
    few = len(valid) <= _MOST_CHOICES_LISTED
    if nearest := get_close_matches(given, valid, n=3, cutoff=0.6 if few else 0):
        message += f" Nearest: {', '.join(nearest)}."
    if valid and few:
        message += f" Valid: {', '.join(valid)}."
    return InputError(message)
