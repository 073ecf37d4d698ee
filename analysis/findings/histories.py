"""A kernel's history joins the names that a library's versions gave it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...db.kernels import StoredKernel
from ...db.recipe import digest
from ..rules.pairing import NamedKernel, same_kernels


def histories(case: str, kernels: Mapping[int, StoredKernel], appearances: Iterable[tuple[int, int]]) -> dict[int, str]:
    """The history of each kernel that has a family. `appearances` has a build's id and a kernel's."""
    by_build: dict[int, list[StoredKernel]] = defaultdict(list)
    for build_id, kernel_id in appearances:
        by_build[build_id].append(kernels[kernel_id])
    builds = list(by_build.values())
    named = [[NamedKernel(kernel.module, kernel.key, kernel.family) for kernel in build] for build in builds]
    by_family: dict[str, list[set[StoredKernel]]] = defaultdict(list)
    for places in same_kernels(named):
        names = {builds[build][index] for build, index in places}
        one = next(iter(names))
        by_family[digest(case, one.module, one.family, "family")[:16]].append(names)
    # A family that is one kernel names its history, which so does not depend on the toolkits that were built.
    return {
        kernel.id: family if len(members) == 1 else min(name.key for name in names)
        for family, members in by_family.items()
        for names in members
        for kernel in names
    }
