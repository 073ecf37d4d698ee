"""From what users type (`12.9`, `latest`, `12.4..13.1`, a path) to the toolkits that it means."""

import os
import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from ...common.compilers import NVCC, NVRTC, CompilerName, compiler_order
from ...common.errors import InputError, unknown
from ...common.notices import warn
from ...common.versions import release_of, version_order, without_prefix
from ..compilers import COMPILERS
from . import image, store
from .archives import NVCC_COMPONENT
from .catalogue import OLDEST, Catalogue, Offer, archived, catalogue
from .local import wanted_at
from .wanted import Wanted

DEFAULT_RELEASES = ("11.2", "11.3", "11.8", "12.0", "12.4", "12.6", "12.9", "13.0")
"""With the newest, these are `default`."""

_LIMIT_VARIABLE = "PTXWATCH_NEWEST_TOOLKIT"
_WORDS = ("default", "latest", "all")
_FIRST_WITH_NVCC = (12, 0)
_VERSION = r"[1-9]\d?\.(?:0|[1-9]\d?)(?:\.\d{1,4})?"
# 12.9   12.9.41:nvrtc   12.4..13.1   ..12.0   latest
_SPEC = re.compile(
    rf"(?!\.\.$)(?:(?P<word>{'|'.join(_WORDS)})|(?P<version>{_VERSION})|(?P<low>{_VERSION})?\.\.(?P<high>{_VERSION})?)"
    rf"(?::(?P<compiler>{'|'.join(COMPILERS)}))?",
    re.ASCII,
)


def resolve(specs: Sequence[str], *, refresh: bool = False) -> list[Wanted]:
    """Oldest first, each once. Raises InputError for a spec that names no toolkit."""
    choices = _Choices(refresh)
    return _in_order([wanted for spec in specs for wanted in choices.named(spec.strip())])


def with_bridge(wanted: Sequence[Wanted]) -> list[Wanted]:
    """Where the list goes from NVRTC to nvcc, add that release's NVRTC, so that each step has a like comparison."""
    choices, ordered = _Choices(refresh=False), _in_order(wanted)
    bridges = [
        choices.of_release(after.release, NVRTC, near=after.version)
        for before, after in pairwise(ordered)
        if (before.compiler, after.compiler) == (NVRTC, NVCC) and before.release != after.release
    ]
    return _in_order([*ordered, *filter(None, bridges)])


def obtainable(refresh: bool = False) -> list[Wanted]:
    """Every patch of every release, through each compiler that it has."""
    return on_offer(refresh)[0]


def on_offer(refresh: bool = False) -> tuple[list[Wanted], bool]:
    """`obtainable`, and whether every source answered."""
    choices = _Choices(refresh)
    wanted = _in_order([choices.wanted(version, compiler) for version, compiler in choices.known])
    return wanted, not choices.catalogue.problems


def installed_under(specs: Sequence[str]) -> list[Wanted]:
    """Every installed toolkit that the specs cover, so `12.9` is each of its patches. Needs no network."""
    present = [Wanted(each.version, each.compiler, f"{each.version}:{each.compiler}") for each in store.installed()]
    found: list[Wanted] = []
    for spec in specs:
        match = _SPEC.fullmatch(without_prefix(spec.strip().lower()))
        covered = [one for one in present if match and _covers(match, one)]
        if not covered and spec != "all":
            raise unknown("installed toolkit", spec, [*(one.label for one in present), "all"])
        found += covered
    return _in_order(found)


def _covers(spec: re.Match[str], wanted: Wanted) -> bool:
    if spec["compiler"] not in (None, wanted.compiler) or spec["word"] not in (None, "all"):
        return False
    low = version_order(spec["version"] or spec["low"] or "0")
    return low <= version_order(wanted.version) and _is_within(wanted.version, spec["version"] or spec["high"])


def _is_within(version: str, limit: str | None) -> bool:
    """A limit that is a release takes in all its patches."""
    highest = version_order(limit or "99")
    return version_order(version)[: len(highest)] <= highest


def _newest_allowed() -> str | None:
    limit = os.environ.get(_LIMIT_VARIABLE, "").strip()
    if limit and not re.fullmatch(_VERSION, limit, re.ASCII):
        raise InputError(f"{_LIMIT_VARIABLE} must be a version such as 12.9 or 12.9.86, not {limit!r}")
    return limit or None


@cache
def _warn_once(problem: str) -> None:
    warn("The list of toolkits may be incomplete: %s", problem)


def _in_order(wanted: Sequence[Wanted]) -> list[Wanted]:
    return sorted(dict.fromkeys(wanted), key=lambda one: one.order)


class _Choices:
    """What is offered or installed. The catalogue is not read until a spec needs it."""

    def __init__(self, refresh: bool) -> None:
        self._refresh = refresh
        installed = store.installed()
        self._installed: set[tuple[str, CompilerName]] = {(each.version, each.compiler) for each in installed}
        # These count only where `:nvcc` asks for them, so that `11.8` means the same whatever is installed.
        self._from_archives = {(each.version, each.compiler) for each in installed if each.source == "archives"}
        self._archived_offers: list[Offer] = []
        self._limit = _newest_allowed()

    @cached_property
    def catalogue(self) -> Catalogue:
        found = catalogue(refresh=self._refresh, hurried=bool(self._installed) and not self._refresh)
        for problem in found.problems:
            _warn_once(problem)
        return found

    @cached_property
    def known(self) -> set[tuple[str, CompilerName]]:
        offered: set[tuple[str, CompilerName]] = {(offer.version, offer.compiler) for offer in self.catalogue.offers}
        return {key for key in offered | self._installed if _is_within(key[0], self._limit)}

    def named(self, spec: str) -> list[Wanted]:
        if image.names_image(spec):
            return [image.wanted_in(spec)]
        if not _SPEC.fullmatch(spec.lower()) and ("/" in spec or (spec and _holds_nvcc(spec))):
            return [wanted_at(spec)]
        match = _SPEC.fullmatch(without_prefix(spec.lower()))
        if match is None:
            raise self._unknown(spec)
        compiler: CompilerName | None = match["compiler"]  # type: ignore[assignment]
        if match["version"]:
            found = [self._one_from_any_source(match["version"], compiler)]
        elif match["word"] == "default":
            found = [*(self._one(release, compiler) for release in DEFAULT_RELEASES), *self._all(compiler)[-1:]]
        elif match["word"] == "latest":
            found = self._all(compiler)[-1:]
        else:
            found = self._between(match["low"], match["high"], compiler)
        if any(found):
            return list(filter(None, found))
        if self.catalogue.problems and not match["version"]:
            return [self._unreachable(match["low"] or match["high"] or DEFAULT_RELEASES[-1], compiler, spec)]
        raise self._unknown(spec)

    def of_release(self, release: str, compiler: CompilerName | None, near: str | None = None) -> Wanted | None:
        chosen = self._choose(release, compiler, near)
        return self.wanted(*chosen) if chosen else None

    def wanted(self, version: str, compiler: CompilerName) -> Wanted:
        release, key = release_of(version), (version, compiler)
        if self._choose(release, None) == key:
            label = release
        elif self._choose(release, compiler) == key:
            label = f"{release}:{compiler}"
        elif self._is_only_archived((version, compiler)):
            label = f"{version}:{compiler}"
        else:
            label = f"{version}:nvrtc" if compiler == NVRTC and (version, NVCC) in self.known else version
        offers = [*self.catalogue.offers, *self._archived_offers]
        if key in self._from_archives:  # For a repair. Nothing is asked until then.
            offers.append(Offer(compiler, version, "archives", NVCC_COMPONENT, version))
        fitting = dict.fromkeys(offer for offer in offers if (offer.version, offer.compiler) == key)
        return Wanted(version, compiler, label, tuple(fitting))

    def _is_only_archived(self, key: tuple[str, CompilerName]) -> bool:
        return key in self._from_archives and all((o.version, o.compiler) != key for o in self.catalogue.offers)

    def _choose(
        self, release: str, compiler: CompilerName | None, near: str | None = None
    ) -> tuple[str, CompilerName] | None:
        """The newest patch with nvcc, else with NVRTC. NVRTC by request is the patch that nvcc has."""
        patches = [key for key in self.known if release_of(key[0]) == release and compiler in (None, key[1])]
        if compiler is None:
            patches = [key for key in patches if not self._is_only_archived(key)] or patches
        if compiler == NVRTC and near is None and (usual := self._choose(release, None)):
            near = usual[0]
        offline = bool(self.catalogue.problems)
        return max(
            patches,
            key=lambda key: (
                compiler_order(key[1]),
                offline and key in self._installed,
                key[0] == near,
                version_order(key[0]),
            ),
            default=None,
        )

    def _one(self, version: str, compiler: CompilerName | None) -> Wanted | None:
        if version == release_of(version):
            found = self.of_release(version, compiler)
        else:
            aliases = {offer.package_version: offer.version for offer in self.catalogue.offers}
            exact = aliases.get(version, version)
            compilers: list[CompilerName] = [compiler] if compiler else list(COMPILERS)
            keys: list[tuple[str, CompilerName]] = [(exact, each) for each in compilers if (exact, each) in self.known]
            found = self.wanted(*min(keys, key=self._is_only_archived)) if keys else self._unnumbered(exact, compiler)
        if found is None and self.catalogue.problems and version_order(version) >= OLDEST:
            return self._unreachable(version, compiler, f"{version}:{compiler}" if compiler else version)
        return found

    def _one_from_any_source(self, version: str, compiler: CompilerName | None) -> Wanted | None:
        found = self._one(version, compiler)
        if compiler != NVCC or not _is_within(version, self._limit):
            return found
        # A source that is only out of reach may still serve it, unless it is older than any that it has.
        if found and (not found.problem or version_order(version) >= _FIRST_WITH_NVCC):
            return found
        more = archived(release_of(version), refresh=self._refresh)
        self._archived_offers += more.offers
        keys: set[tuple[str, CompilerName]] = {(offer.version, offer.compiler) for offer in more.offers}
        self._from_archives |= keys
        self.known.update(keys)
        if more.problems and not more.offers:
            return Wanted(version, NVCC, f"{version}:{NVCC}", problem=more.problems[0])
        return self._one(version, compiler)

    def _unnumbered(self, version: str, compiler: CompilerName | None) -> Wanted | None:
        """A version that a database or a baseline names may be in a package that only tells its update."""
        offers = [
            offer
            for offer in self.catalogue.offers
            if offer.version_is_unknown and release_of(offer.version) == release_of(version)
        ]
        if not offers or compiler != NVRTC or not _is_within(version, self._limit):
            return None
        offers.sort(key=lambda offer: version_order(offer.version), reverse=True)
        return Wanted(version, NVRTC, f"{version}:{NVRTC}", tuple(offers))

    def _all(self, compiler: CompilerName | None) -> list[Wanted]:
        releases = sorted({release_of(version) for version, _ in self.known}, key=version_order)
        return list(filter(None, (self.of_release(release, compiler) for release in releases)))

    def _between(self, low: str | None, high: str | None, compiler: CompilerName | None) -> list[Wanted | None]:
        """An end that names a patch stands for its release."""
        ends = [end for end in (low, high) if end]
        first, last = version_order(release_of(low or "0.0")), version_order(release_of(high or "99.99"))
        if first > last:
            raise InputError(f"the toolkit range {low}..{high} runs backwards. Write it as {high}..{low}.")
        patches = {end: self._one(end, compiler) for end in ends if end != release_of(end)}
        if missing := [end for end, wanted in patches.items() if wanted is None]:
            raise self._unknown(missing[0])
        taken = {release_of(end) for end in patches}
        between = [one for one in self._all(compiler) if first <= version_order(one.release) <= last]
        return [*patches.values(), *(one for one in between if one.release not in taken)]

    def _unreachable(self, version: str, compiler: CompilerName | None, label: str) -> Wanted:
        likely = NVCC if version_order(version) >= _FIRST_WITH_NVCC else NVRTC
        return Wanted(version, compiler or likely, label, problem="; ".join(self.catalogue.problems))

    def _unknown(self, spec: str) -> InputError:
        release = release_of(without_prefix(spec).partition(":")[0])
        patches = _in_order([self.wanted(*key) for key in self.known if release_of(key[0]) == release])
        names = [one.version + (":nvrtc" if one.compiler == NVRTC else "") for one in patches]
        error = unknown("toolkit", spec, [*(one.label for one in self._all(None)), *_WORDS])
        more = f" {release} comes as {', '.join(names)}." if names else ""
        if self._limit:
            more += f" {_LIMIT_VARIABLE} hides those after {self._limit}."
        return InputError(f"{error}{more} A range (12.4..13.1), 12.0:nvrtc, image:NAME and a folder work too.")


def _holds_nvcc(name: str) -> bool:
    try:
        return (Path(name) / "bin/nvcc").is_file() or (name == NVCC and Path(name).is_file())
    except (OSError, ValueError):
        return False
