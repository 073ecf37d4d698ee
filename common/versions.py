"""CUDA version numbers: a release is `12.9`, a version `12.9.86`."""

import re
from functools import cache

# cuda-12.9    CUDA 12.9    v12.9    cuda-12.4..cuda-13.0
_PREFIX = re.compile(r"(?:^|(?<=\.\.))(?:cuda[-_ ]?v?|v)(?=\d)", re.IGNORECASE)


@cache
def version_order(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def without_prefix(spec: str) -> str:
    """`cuda-12.9` and `v12.9` are 12.9."""
    return _PREFIX.sub("", spec)


def release_of(version: str) -> str:
    return ".".join(version.split(".")[:2])
