"""What `ptxwatch check` compares: each build's kernels, in a form that needs no database."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...analysis.compare.matching import COLUMNS
from ...common.arch import arch_order
from ...common.versions import version_order
from ...config.settings import CaseSettings
from ...db.kernels import StoredKernel
from ...db.records import LINKED
from ...db.series import KERNEL_COLUMNS, RevisionFigures, StoredBuild

LAUNCH = ("block_size", "dynamic_smem")
FIGURES = (*(name for name in KERNEL_COLUMNS if name in COLUMNS), *LAUNCH)
"""Those with a consequence. Code size is left out: it changes with every edit."""

_DIGEST = re.compile(r" \[[0-9a-f]{8}\]$")


class Place(NamedTuple):
    case: str
    """As `--case` takes it."""
    toolkit: str
    """The exact version and the compiler, as a spec: `12.9.86:nvcc`."""
    arch: str

    @property
    def target(self) -> str:
        return f"{self.toolkit.removesuffix(':nvcc')} {self.arch}"

    @property
    def order(self) -> tuple[Any, ...]:
        return self.case, version_order(self.toolkit.partition(":")[0]), self.toolkit, arch_order(self.arch)


class Kernel(NamedTuple):
    module: str
    name: str
    """With its parameters. No other kernel of the module has it."""
    figures: Mapping[str, Any]
    brief: str | None = None
    family: str | None = None


@dataclass
class Built:
    status: str = "ok"
    reason: str | None = None
    provisional: bool = False
    kernels: list[Kernel] = field(default_factory=list)
    constants: dict[str, int] = field(default_factory=dict)
    """Bytes of constant memory, by module."""


State = dict[Place, Built]


def state_of(
    case: str,
    settings: CaseSettings,
    revision: RevisionFigures,
    kernels: Mapping[int, StoredKernel],
    wanted: Callable[[StoredBuild], bool],
) -> State:
    builds = {id_: Built(b.status, b.reason, b.provisional) for id_, b in revision.builds.items() if wanted(b)}
    rows = [
        dict(zip(KERNEL_COLUMNS, row, strict=True))
        for by_arch in revision.kernels.values()
        for series in by_arch.values()
        for row in series
        if row[-1] in builds
    ]
    found = [(row, kernels[row["kernel_id"]]) for row in rows]
    uses = Counter((row["build_id"], kernel.module, kernel.short) for row, kernel in found)
    for row, kernel in found:
        shape = settings.shape_of(kernel.brief)
        row |= {"block_size": shape.block_size, "dynamic_smem": shape.dynamic_smem or 0}
        name = kernel.short + f" [{kernel.key[:8]}]" * (uses[row["build_id"], kernel.module, kernel.short] > 1)
        figures = {figure: row[figure] for figure in FIGURES}
        builds[row["build_id"]].kernels.append(Kernel(kernel.module, name, figures, kernel.brief, kernel.family))
    for module, by_arch in revision.constants.items():
        for build_id, size in (entry for sizes in by_arch.values() for entry in sizes if entry[0] in builds):
            builds[build_id].constants[module] = size
    state: State = {}
    for id_, built in builds.items():
        built.kernels.sort(key=lambda kernel: (kernel.module, kernel.name))
        # The limit applies to the linked whole, where there is one.
        built.constants = {LINKED: built.constants[LINKED]} if LINKED in built.constants else built.constants
        toolkit, arch = revision.builds[id_].toolkit, revision.builds[id_].arch
        state[Place(case, f"{toolkit.version}:{toolkit.compiler}", arch)] = built
    return dict(sorted(state.items(), key=lambda item: item[0].order))


def without_parameters(name: str) -> str:
    name, depth = _DIGEST.sub("", name), 0
    for index in reversed(range(len(name) * name.endswith(")"))):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if not depth:
            return name[:index]
    return name


_WAYS_TO_PAIR: tuple[Callable[[Kernel], Hashable], ...] = (
    lambda kernel: (kernel.module, kernel.name),
    lambda kernel: kernel.family and (kernel.module, kernel.family),
    lambda kernel: (kernel.module, without_parameters(kernel.name)),
    lambda kernel: kernel.name,
    lambda kernel: without_parameters(kernel.name),
)


def pair_kernels(before: Sequence[Kernel], after: Sequence[Kernel]) -> dict[int, int]:
    """The place in `before` of each kernel of `after` that was there already.

    A kernel stays itself through a library's renaming, a new parameter or a move to another file, if that leaves no
    doubt. Under a new name it stays itself only with the same figures, so that no pairing can hide a change.
    """
    pairs: dict[int, int] = {}

    def groups(key: Callable[[Kernel], Hashable]) -> list[tuple[list[int], list[int]]]:
        sides: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (kernels, taken) in enumerate(((before, set(pairs.values())), (after, set(pairs)))):
            for index, kernel in enumerate(kernels):
                if index not in taken and (shared := key(kernel)):
                    sides[shared][side].append(index)
        return list(sides.values())

    for key in _WAYS_TO_PAIR:
        pairs |= {new[0]: old[0] for old, new in groups(key) if len(old) == len(new) == 1}
    for old, new in groups(lambda kernel: tuple(kernel.figures[name] for name in FIGURES)):
        pairs.update(zip(new, old, strict=False))
    return pairs


KernelAt = tuple[Place, int]


def pair_states(before: State, after: State, whole: bool = True) -> dict[KernelAt, KernelAt]:
    """`pair_kernels` within each build, and then between cases, since a file may be a case of its own.

    `whole`: `after` has every case of the project, so those that it lacks are gone.
    """
    pairs: dict[KernelAt, KernelAt] = {}
    for place in after.keys() & before.keys():
        found = pair_kernels(before[place].kernels, after[place].kernels)
        pairs |= {(place, new): (place, old) for new, old in found.items()}
    left: dict[tuple[str, ...], tuple[list[KernelAt], list[KernelAt]]] = defaultdict(lambda: ([], []))
    for side, (state, taken) in enumerate(((before, set(pairs.values())), (after, set(pairs)))):
        for place, built in state.items():
            if after[place].status == "ok" if place in after else whole:
                alike = left[place.case.partition(":")[2], place.toolkit, place.arch][side]
                alike += [(place, index) for index in range(len(built.kernels)) if (place, index) not in taken]
    for old, new in left.values():
        found = pair_kernels([before[p].kernels[i] for p, i in old], [after[p].kernels[i] for p, i in new])
        pairs |= {new[index]: old[earlier] for index, earlier in found.items()}
    return pairs
