"""Edits as a unified diff that keeps every byte of the user's files."""

import difflib
import io
import os
import posixpath
import re
from collections.abc import Sequence

from ..rebuild.edits import Edit, Files, edited

_EXTERNAL = re.compile(r"_external/\d+(?=/)")
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\]')


def unified_diff(files: Files, edits: Sequence[Edit], directory: str) -> tuple[bytes, str]:
    """The patch, and the folder to apply it in, as seen from `directory`. Neither tool takes a path with `..`."""
    names = list(dict.fromkeys(edit.file for edit in edits))
    if not names:
        return b"", "."
    external = _EXTERNAL.match(names[0])
    base = posixpath.commonpath([external[0] if external else directory, *names]) or "."
    after, lines = edited(files, edits), []
    for name in names:
        path = os.fsencode(posixpath.relpath(name, base))
        # Only \n ends a line for these tools, where splitlines() would also split at a lone \r.
        old, new = (io.BytesIO(side[name]).readlines() for side in (files, after))
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, _label(b"a/" + path), _label(b"b/" + path))
    patch = b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return patch, base if external else posixpath.relpath(base, directory)


def _label(path: bytes) -> bytes:
    if _NEEDS_QUOTES.search(path):
        return b'"%s"' % _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], path)
    return path + b"\t" if b" " in path else path
