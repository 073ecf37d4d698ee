"""Packages that arrived whole and gave no working compiler, remembered so that they are not fetched again."""

import contextlib
import time
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ...common.atomic_write import replacing
from ...common.errors import WorkError
from ...common.locations import cache_name
from .catalogue import Offer
from .machine import glibc_version
from .memory import catalogue_folder

_SECONDS_REMEMBERED = 30 * 24 * 3600
_PUBLISHED_INCOMPLETE = {("nvidia-cuda-nvcc", "13.0.48"): "its wheels lack link.stub, and have cicc out of place"}


class Unusable(WorkError):
    """The toolkit itself does not work, so another try would end the same way."""


def why_unusable(offer: Offer) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if time.time() - _note(offer).stat().st_mtime < _SECONDS_REMEMBERED:
            return f"{_note(offer).read_text()} (found earlier; `ptxwatch toolkits install --refresh` tries again)"
    return _PUBLISHED_INCOMPLETE.get((offer.package, offer.package_version))


def remember(offer: Offer, cause: str) -> None:
    with contextlib.suppress(OSError), replacing(_note(offer)) as file:
        file.write(cause.encode())


def forget(offers: Iterable[Offer]) -> None:
    for offer in offers:
        _note(offer).unlink(missing_ok=True)


def _note(offer: Offer) -> Path:
    """Another system, or another ptxwatch, may get it to work."""
    return catalogue_folder() / f"{cache_name(repr((offer, glibc_version(), version('ptxwatch'))))}.unusable"
