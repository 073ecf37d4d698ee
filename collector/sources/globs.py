"""The patterns that choose among a project's files and cases."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase


def names_variant(given: str, case: str, variant: str) -> bool:
    """`given` is `CASE` or `CASE:VARIANT`, each a name or a pattern."""
    case_pattern, _, variant_pattern = given.partition(":")
    return matches(case, [case_pattern]) and fnmatchcase(variant, variant_pattern or "*")


def matches(name: str, patterns: Iterable[str]) -> bool:
    """`*` crosses folders, `**/` may stand for none, and a folder's name covers all that is in it."""
    plain = (os.path.normpath(pattern) for pattern in patterns)
    forms = {form for pattern in plain for form in (pattern, pattern.replace("**/", ""), f"{pattern}/*")}
    return name in forms or any(fnmatchcase(name, form) for form in forms)
