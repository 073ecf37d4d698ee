"""Pairs a library's kernels across the renamings that its new versions bring."""

from collections import Counter
from collections.abc import Iterable, Mapping

from ...db.kernels import StoredKernel
from ...db.recipe import digest


def histories(case: str, kernels: Mapping[int, StoredKernel], appearances: Iterable[tuple[int, int]]) -> dict[int, str]:
    """The history of each kernel that has a family. A family is one history unless some build holds two of it."""
    family = {id_: (kernel.module, kernel.family) for id_, kernel in kernels.items() if kernel.family}
    per_build = Counter((build, family[kernel]) for build, kernel in appearances)
    ambiguous = {shared for (_, shared), count in per_build.items() if count > 1}
    return {
        id_: kernels[id_].key if shared in ambiguous else digest(case, *shared, "family")[:16]
        for id_, shared in family.items()
    }
