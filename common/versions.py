"""CUDA version numbers: a release is `12.9`, a version `12.9.86`."""

from functools import cache


@cache
def version_order(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def release_of(version: str) -> str:
    return ".".join(version.split(".")[:2])
