"""Getting a toolkit: from the cache, else from the first source that yields one that compiles."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from ...common.cache_locks import claimed, hold
from ...common.errors import WorkError
from ...common.versions import release_of
from ...containers.host import HostRunner
from ..compilers import COMPILERS, Toolkit
from . import host_compiler, image, inventory, local, store, unusable
from .catalogue import Offer
from .contents import DownloadProgress, PackageSet
from .machine import this_machine
from .proof import confirm, prove, unproved
from .recipes import contents_of
from .unusable import Unusable
from .wanted import Wanted


def obtain(wanted: Wanted, progress: DownloadProgress | None = None) -> Toolkit:
    """Raises WorkError, with the cause at each source, if it cannot be had."""
    if wanted.image:
        if wanted.problem:
            raise WorkError(wanted.problem)
        return image.obtain(wanted.image)
    if COMPILERS[wanted.compiler].has_host_compiler:
        hold(host_compiler.folder())
    if wanted.path:
        return local.obtain(wanted.path, progress)
    hold(wanted.folder)
    if COMPILERS[wanted.compiler].has_host_compiler:
        host_compiler.repair(progress)
    if store.is_sound(wanted.folder, _works) and (toolkit := store.load(wanted.folder)):
        return toolkit
    this_machine()
    try:
        return _install(wanted, progress)
    except WorkError as error:
        if store.is_ours(wanted.folder) and wanted.folder.exists():
            raise WorkError(f"{wanted.folder} is damaged, and could not be fetched again: {error}") from error
        raise


def _install(wanted: Wanted, progress: DownloadProgress | None) -> Toolkit:
    if not wanted.offers:
        raise WorkError(f"it is not installed, and could not be looked up: {wanted.problem or 'no source offers it'}")
    causes: dict[str, str] = {}
    for offer in wanted.offers:
        if cause := unusable.why_unusable(offer):
            causes.setdefault(cause, offer.source)
            continue
        try:
            store.ensure(wanted.folder, partial(_fill, offer, wanted, progress), _works)
            if toolkit := store.load(wanted.folder):
                return toolkit
        except WorkError as error:
            causes.setdefault(str(error), offer.source)
            if isinstance(error, Unusable):
                unusable.remember(offer, str(error))
    kind = Unusable if wanted.unusable else WorkError
    raise kind("; ".join(f"from {source}: {cause}" for cause, source in causes.items()))


def _works(folder: Path) -> bool:
    """One that has no inventory must compile before its files are taken to be the right ones."""
    toolkit = store.load(folder)
    if toolkit is None or inventory.exists(folder):
        return toolkit is not None
    try:
        with closing(HostRunner()) as runner:
            confirm(runner, toolkit, link=COMPILERS[toolkit.compiler].links)
    except Unusable:
        return False
    return True


def download_size(wanted: Sequence[Wanted]) -> int:
    return sum(download_sizes(wanted).values())


def download_sizes(wanted: Sequence[Wanted]) -> dict[Wanted, int]:
    """The bytes still to download for each that is missing and can be had, the smallest first.

    The first that needs the shared host compiler is charged with it.
    """
    missing = [one for one in dict.fromkeys(wanted) if one.offers and not (one.installed or one.unusable)]
    with ThreadPoolExecutor(4) as threads:
        sizes = {
            one: plan.size if plan else 0 for one, plan in zip(missing, threads.map(_first_plan, missing), strict=True)
        }
    sizes = dict(sorted(sizes.items(), key=lambda item: item[1]))
    if first := next((one for one in sizes if COMPILERS[one.compiler].has_host_compiler), None):
        with contextlib.suppress(WorkError):
            sizes[first] += plan.size if (plan := host_compiler.still_to_download()) else 0
    return sizes


def remove(wanted: Wanted) -> None:
    """The shared host compiler goes with the last toolkit that uses it."""
    with claimed(wanted.folder) as free:
        if not free:
            raise WorkError(f"{wanted.title} is in use. Remove it when that run has ended.")
        store.remove(wanted.folder)
    users = [*store.installed(), *local.remembered_toolkits()]
    if not any(host_compiler.folder() in toolkit.folders for toolkit in users):
        for folder in (host_compiler.folder(), *store.shared_folder("").glob("gcc-[0-9]*")):
            store.remove(folder)


def _first_plan(wanted: Wanted) -> PackageSet | None:
    for offer in wanted.offers:
        with contextlib.suppress(WorkError):
            return contents_of(offer)
    return None


def _fill(offer: Offer, wanted: Wanted, progress: DownloadProgress | None, draft: Path) -> None:
    contents, compiler = contents_of(offer), COMPILERS[offer.compiler]
    contents.fetch(draft, wanted.label, progress)
    if offer.source == "archives":
        (draft / "lib").symlink_to("lib64")
    program = min(draft.glob(compiler.program_pattern), default=None)
    if program is None:
        raise Unusable(f"{offer.package} {offer.package_version} holds no {offer.compiler}")
    toolkit = unproved(offer.version, offer.compiler, program, (draft,), contents.parts, offer.source)
    if compiler.has_host_compiler:
        toolkit = host_compiler.with_our_gcc(toolkit, progress)
    toolkit = prove(toolkit, must_link=True)
    if toolkit.release != release_of(offer.version):
        raise Unusable(f"{offer.package} {offer.package_version} holds the compiler of {toolkit.version}")
    if wanted.version not in (offer.version, toolkit.version):
        raise WorkError(f"{offer.package} {offer.package_version} holds {toolkit.title}")
    store.save(toolkit, draft)
