"""One archive from a package source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

PackageSource = Literal["conda-forge", "wheels", "archives"]

Received = Callable[[int], None]
"""Told how many bytes of a download have arrived so far."""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: PackageSource
    size: int
    url: str = ""
    """Empty for a wheel, which pip finds and verifies."""
    sha256: str = ""
