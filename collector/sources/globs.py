"""The patterns that choose among a project's files and cases."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(name: str, patterns: Iterable[str]) -> bool:
    """`*` crosses folders, `**/` may stand for none, and a folder's name covers all that is in it."""
    plain = (os.path.normpath(pattern) for pattern in patterns)
    forms = {form for pattern in plain for form in (pattern, pattern.replace("**/", ""), f"{pattern}/*")}
    return name in forms or any(fnmatchcase(name, form) for form in forms)
