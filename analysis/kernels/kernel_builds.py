"""From the names that a user types to the stored builds of one kernel."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from sqlalchemy import Connection, select

from ...common.arch import arch_order, parse_arch
from ...common.errors import InputError
from ...common.text import listed
from ...db.builds import StoredBuild, load_builds
from ...db.measurements import load_figures
from ...db.metrics import KernelFigures
from ...db.results import Selection
from ...db.schema import builds, kernels, measurements
from ...db.toolkits import load_toolkits, match_toolkits
from ..findings.contexts import Contexts
from ..rules import Context, judge_step
from .grid_queries import revisions_of
from .listings import select as select_results
from .lookup import look_up

# sm_90    compute_120a    90a
_ARCH = re.compile(r"(?:sm|compute)_?\d+[af]?|\d{2,3}[af]", re.IGNORECASE)


@dataclass(frozen=True)
class KernelBuild:
    """One kernel in one stored build."""

    build: StoredBuild
    case: str
    history: str
    key: str
    label: str
    module: str
    full_name: str
    figures: KernelFigures
    code_hash: str | None
    context: Context

    @property
    def title(self) -> str:
        return f"{self.build.toolkit.title} on {self.build.arch}"


def load_kernel_builds(connection: Connection, history: str, stored: Sequence[StoredBuild]) -> list[KernelBuild]:
    """Those of `stored` that hold the kernel."""
    query = select(kernels, measurements.c.build_id, measurements.c.code_hash).join_from(measurements, kernels)
    query = query.where(kernels.c.history == history, measurements.c.build_id.in_([build.id for build in stored]))
    rows, contexts = {row.build_id: row for row in connection.execute(query)}, Contexts(connection)
    found = []
    for build in stored:
        if build.status == "ok" and (row := rows.get(build.id)):
            ((_, _, figures),) = load_figures(connection, build.id, [row.id])
            context = contexts.of(build.case_id, history, build.arch)
            names = row.case_name, history, row.key, row.label, row.module, row.full
            found.append(KernelBuild(build, *names, figures, row.code_hash, context))
    return found


def builds_by_id(connection: Connection, history: str, ids: Sequence[int]) -> list[KernelBuild]:
    """In the order of `ids`. Raises InputError if one does not hold the kernel."""
    stored = load_builds(connection, load_toolkits(connection), builds.c.id.in_(ids))
    held = {each.build.id: each for each in load_kernel_builds(connection, history, stored)}
    if lacking := [build_id for build_id in ids if build_id not in held]:
        raise InputError(f"build {lacking[0]} does not hold that kernel.")
    return [held[build_id] for build_id in ids]


def kernel_builds(connection: Connection, name: str, selection: Selection) -> list[KernelBuild]:
    """The builds that hold a named kernel, in the latest revision that has it. Oldest toolkit first."""
    named = look_up(connection, name, selection.case_ids)
    if named.history is None:
        raise InputError(f"{name!r} is a case. Name one of its kernels; `ptxwatch show {name}` lists them.")
    for variant in named.variants:
        for revision in revisions_of(connection, [variant.id], named.history)[:1]:
            stored = load_builds(connection, load_toolkits(connection), builds.c.revision_id == revision.id)
            held = load_kernel_builds(connection, named.history, stored)
            if chosen := [each for each in held if _is_selected(each.build, selection)]:
                return chosen
    raise InputError(f"no stored build of that toolkit and arch holds {named.kernel}. `ptxwatch run` makes one.")


def _is_selected(build: StoredBuild, selection: Selection) -> bool:
    if selection.toolkit_ids and build.toolkit.id not in selection.toolkit_ids:
        return False
    return not selection.archs or build.arch in selection.archs


def newest_build(
    connection: Connection, name: str, cases: Sequence[str], toolkit: str | None, arch: str | None
) -> KernelBuild:
    """Under the newest toolkit and on the newest arch, unless they are given."""
    selection = select_results(connection, cases, [toolkit] if toolkit else [], [arch] if arch else [])
    held = kernel_builds(connection, name, selection)
    return max(held, key=lambda each: (each.build.toolkit.order, arch_order(each.build.arch)))


def two_builds(
    connection: Connection,
    name: str,
    sides: tuple[str, str],
    cases: Sequence[str],
    toolkit: str | None,
    arch: str | None,
) -> tuple[KernelBuild, KernelBuild]:
    """`sides` are two toolkits or two archs. Of several pairs, it takes one of one compiler that changed most."""
    are_archs = [bool(_ARCH.fullmatch(side.strip())) for side in sides]
    if are_archs[0] != are_archs[1]:
        raise InputError(f"give two toolkits or two archs, not {sides[0]} and {sides[1]}.")
    of_archs = are_archs[0]
    if arch if of_archs else toolkit:
        raise InputError("with two archs, only --toolkit narrows the choice; with two toolkits, only --arch.")
    selection = select_results(connection, cases, [toolkit] if toolkit else [], [arch] if arch else [])
    held = kernel_builds(connection, name, selection)
    before, after = (_of_side(connection, held, side, of_archs) for side in sides)
    if of_archs:
        pairs = [(old, new) for old, new in product(before, after) if old.build.toolkit.id == new.build.toolkit.id]
    else:
        pairs = [(old, new) for old, new in product(before, after) if old.build.arch == new.build.arch]
    pairs = [(old, new) for old, new in pairs if old.build.id != new.build.id]
    if not pairs:
        shared = "toolkit" if of_archs else "arch"
        raise InputError(f"{held[0].label} has no two builds of {sides[0]} and {sides[1]} with the same {shared}.")
    if of_archs:
        return max(pairs, key=lambda pair: pair[1].build.toolkit.order)
    return max(pairs, key=lambda pair: _interest(*pair))


def _of_side(connection: Connection, held: Sequence[KernelBuild], side: str, is_arch: bool) -> list[KernelBuild]:
    if is_arch:
        found = [each for each in held if each.build.arch == parse_arch(side)]
    else:
        ids = {toolkit.id for toolkit in match_toolkits(list(load_toolkits(connection).values()), side)}
        found = [each for each in held if each.build.toolkit.id in ids]
    if not found:
        have = listed(each.title for each in held)
        raise InputError(f"no stored build of {side} holds {held[0].label}. These do: {have}.")
    return found


def _interest(before: KernelBuild, after: KernelBuild) -> tuple[object, ...]:
    old, new = before.build.toolkit, after.build.toolkit
    step = judge_step(before.figures, after.figures, after.context)
    alike = old.compiler == new.compiler, old.host_compiler == new.host_compiler
    changed = step.loss(), step.gain(), before.code_hash != after.code_hash
    return *alike, new.order, old.order, *changed, arch_order(after.build.arch)
