"""A toolkit that has been asked for, and may not be here yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...common.compilers import CompilerName, compiler_order, toolkit_title
from ...common.versions import release_of, version_order
from . import store
from .catalogue import Offer
from .unusable import why_unusable


@dataclass(frozen=True)
class Wanted:
    version: str
    """Only the release, if it could not be looked up."""
    compiler: CompilerName
    label: str = field(compare=False)
    """The shortest spec that names it."""
    offers: tuple[Offer, ...] = field(default=(), compare=False)
    path: Path | None = None
    """The nvcc of a toolkit that is on the machine already."""
    problem: str | None = field(default=None, compare=False)
    """Why it could not be looked up."""
    image: str | None = None
    """The digest of the container image that holds it."""

    @property
    def release(self) -> str:
        return release_of(self.version)

    @property
    def title(self) -> str:
        return toolkit_title(self.version, self.compiler)

    @property
    def folder(self) -> Path:
        return store.toolkit_folder(self.compiler, self.version)

    @property
    def installed(self) -> bool:
        if self.image:
            return self.problem is None
        return self.path is not None or store.load(self.folder) is not None

    @property
    def unusable(self) -> bool:
        """Whether every package of it is known not to work."""
        return bool(self.offers) and all(map(why_unusable, self.offers))

    @property
    def version_is_unknown(self) -> bool:
        """Its `version` is then the number of a `cudatoolkit` update, until it has been installed."""
        return any(offer.version_is_unknown and offer.version == self.version for offer in self.offers)

    def compared_with(self, version: str, parts: Mapping[str, str]) -> int:
        """-1 if it is older than the toolkit with that version and those parts, 1 if it is newer, else 0."""
        if self.version_is_unknown:
            version = parts.get(self.offers[0].package, version)
        own, other = version_order(self.version), version_order(version)
        return (own > other) - (own < other)

    @property
    def order(self) -> tuple[object, ...]:
        """Oldest first, and a release's NVRTC before its nvcc."""
        place = str(self.path or self.image or "")
        return version_order(self.release), compiler_order(self.compiler), version_order(self.version), place
