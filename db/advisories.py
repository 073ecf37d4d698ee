"""What ptxas's advisories mean. Their codes and line numbers change between releases, so only meanings are compared."""

import re
from collections.abc import Iterable

SERIALISED = "wgmma is serialised"
INJECTED = "ptxas adds a wait or an arrive for wgmma"
SETMAXNREG_IGNORED = "setmaxnreg is ignored"

_PTXAS_WORDS = {
    SERIALISED: "instructions are serialized",
    INJECTED: "is injected in around",
    SETMAXNREG_IGNORED: "'setmaxnreg' ignored",
}
# ... in the function '_Z4gemmPf' in line 41
_PLACE = re.compile(r" (?:in|for) (?:the )?(?:function|entry) '.*| in (?:around )?line \d.*")

_CODE = re.compile(r"C\d+")
_BY_CODE = {
    **{f"C{number}": SETMAXNREG_IGNORED for number in range(7504, 7509)},
    **{f"C{number}": SERIALISED for number in (*range(7509, 7517), 7518, 7520)},
    "C7517": INJECTED,
}
"""C7519 is missing, as it is an injected arrive in 12.6 and a serialised pipeline in 13.5."""


def meaning_of(message: str) -> str:
    """One that is not known stands for itself, less the place that it names."""
    known = (meaning for meaning, words in _PTXAS_WORDS.items() if words in message)
    return next(known, None) or _PLACE.sub("", message)


def ptxas_words(meaning: str) -> str:
    """What every message with this meaning holds."""
    return _PTXAS_WORDS.get(meaning, meaning)


def meanings_text(messages: Iterable[str]) -> str:
    """As KernelFigures has them: a line for each."""
    return "\n".join(sorted(set(map(meaning_of, messages))))


def meanings_in(text: str | None) -> set[str] | None:
    """None if they are unknown. Baselines, triage marks and investigations of the first format hold codes instead."""
    if text is None:
        return None
    lines = text.splitlines()
    meanings = {_BY_CODE.get(line) if _CODE.fullmatch(line) else meaning_of(line) for line in lines}
    if None in meanings and SERIALISED not in meanings:
        return None
    return {meaning for meaning in meanings if meaning}
