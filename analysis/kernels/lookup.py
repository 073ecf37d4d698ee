"""From the name that a user types to one stored case or kernel."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sqlalchemy import Connection, Row

from ...common.errors import InputError, unknown
from ...db.cases import StoredCase, load_cases
from .grid_queries import kernel_names, kernels_with_symbol

_MOST_CHOICES = 30
_LONGEST_NAME = 100_000


@dataclass(frozen=True)
class Named:
    variants: Sequence[StoredCase]
    """Those of one case that the name allows, the default first."""
    history: str | None = None
    """None if the name is the case's."""
    kernel: str | None = None


def look_up(connection: Connection, name: str, case_ids: Sequence[int] = ()) -> Named:
    """A kernel's own name wins over a case of the same name, which `name/` then stands for."""
    if len(name) > _LONGEST_NAME:
        raise InputError(f"a name may have {_LONGEST_NAME:,} characters, and this one has {len(name):,}")
    name = name.strip()
    cases = [case for case in load_cases(connection) if not case_ids or case.id in case_ids]

    def variants(given: str) -> list[StoredCase]:
        return [case for case in cases if given.strip() in (case.name, f"{case.name}:{case.variant}")]

    # Both a case's name and a kernel's can hold a slash.
    for slash in reversed([index for index, character in enumerate(name) if character == "/"]):
        if chosen := variants(name[:slash]):
            cases, name = chosen, name[slash + 1 :].strip()
            if not name:
                return Named(chosen)
            break
    names = {case.name for case in cases}
    stored = [row for row in kernel_names(connection) if row.case_name in names]
    for exact, matches in _ways_to_match(connection, name):
        if not exact and variants(name):
            break
        if found := {row.history: row for row in stored if matches(row)}:
            kernel, *others = found.values()
            if others:
                choices = [_qualified(row) for row in found.values()]
                if variants(name):
                    choices.append(f"{name}/")
                raise _ambiguous(name, sorted(choices))
            return Named([case for case in cases if case.name == kernel.case_name], kernel.history, kernel.label)
    if variants(name):
        return Named(variants(name))
    raise _unknown(name, cases, stored)


def _unknown(name: str, cases: Sequence[StoredCase], kernels: Sequence[Row]) -> InputError:
    """The choices are spelled as the user began to: with a variant, or with a case before the kernel."""
    case_names = sorted({case.name for case in cases})
    if len(case_names) == 1 and ":" not in name:
        return unknown(f"kernel of {case_names[0]}", name[:200], sorted(row.label for row in kernels))
    names_a_variant = ":" in name.replace("::", "")
    case_choices = [f"{case.name}:{case.variant}" for case in cases] if names_a_variant else case_names
    kernel_choices = [_qualified(row) if "/" in name else row.label for row in kernels]
    return unknown("kernel or case", name[:200], case_choices + kernel_choices)


def _ways_to_match(connection: Connection, name: str) -> Iterator[tuple[bool, Callable[[Row], bool]]]:
    """The strictest first, each with whether it takes the name as it stands."""
    yield True, lambda row: name == row.label
    yield True, lambda row: name in (row.brief, row.short, row.full)
    ids = kernels_with_symbol(connection, name)
    yield True, lambda row: row.id in ids
    # sim::step<float, 4> answers to step and to sim::step.
    yield False, lambda row: f"::{re.sub('<.*>', '', row.brief)}".endswith(f"::{name}")
    yield False, lambda row: any(fnmatchcase(text, name) for text in (row.label, row.full))
    yield False, lambda row: fnmatchcase(_qualified(row), name)


def _qualified(row: Row) -> str:
    return f"{row.case_name}/{row.label}"


def _ambiguous(name: str, choices: Sequence[str]) -> InputError:
    more = [f"and {len(choices) - _MOST_CHOICES:,} more"] if len(choices) > _MOST_CHOICES else []
    return InputError("\n  ".join([f"{name[:200]!r} could be any of these:", *choices[:_MOST_CHOICES], *more]))
