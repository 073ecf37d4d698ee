"""One revision's figures over toolkits."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection, select

from ...common.compilers import NVCC
from ...db.builds import StoredBuild, load_builds
from ...db.kernels import StoredKernel
from ...db.measurements import load_compile_costs, load_figures, load_module_figures
from ...db.metrics import BuildOutcome
from ...db.schema import builds, revisions
from ...db.toolkits import StoredToolkit
from .contexts import Contexts
from .costly_builds import unconfirmed
from .lanes import Point
from .replayed import replayed_series

Series = dict[str, list[Point]]
"""By arch, oldest toolkit first."""


def _by_name_and_arch() -> dict[str, Series]:
    return defaultdict(lambda: defaultdict(list))


@dataclass(frozen=True)
class RevisionFigures:
    id: int
    hash: str
    builds: dict[int, StoredBuild]
    """Oldest toolkit first."""
    outcomes: Series = field(default_factory=lambda: defaultdict(list))
    costs: Series = field(default_factory=lambda: defaultdict(list))
    """Less the builds that seem costly and were not yet repeated alone."""
    kernels: dict[str, Series] = field(default_factory=_by_name_and_arch)
    """By history, from the builds that succeeded. Empty where nothing could be found in them."""
    kernel_ids: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By history. There are several if a library renamed the kernel."""
    modules: dict[str, Series] = field(default_factory=_by_name_and_arch)
    replayed: dict[str, Series] = field(default_factory=dict)
    """By history: what replays measured."""

    @cached_property
    def has_other_compilers(self) -> bool:
        return any(build.toolkit.compiler != NVCC for build in self.builds.values())


def load_revision(
    connection: Connection,
    revision_id: int,
    toolkits: Mapping[int, StoredToolkit],
    kernels: Mapping[int, StoredKernel],
    contexts: Contexts,
) -> RevisionFigures:
    stored = {build.id: build for build in load_builds(connection, toolkits, builds.c.revision_id == revision_id)}
    content_hash = connection.execute(select(revisions.c.hash).filter_by(id=revision_id)).scalar_one()
    revision = RevisionFigures(revision_id, content_hash, stored)
    modules = load_module_figures(connection, stored)
    costs = load_compile_costs(connection, stored)
    in_doubt = {step.after.id for step in unconfirmed(stored.values(), costs)}
    # With one build on each arch there is no step, so a kernel could only be found not to launch.
    has_steps = len({build.arch for build in stored.values()}) < len(stored)
    seen: set[int] = set()
    for build in stored.values():
        arch = build.arch
        if outcome := outcome_of(build):
            revision.outcomes[arch].append(Point(build, outcome))
        if build.id in costs and build.id not in in_doubt:
            revision.costs[arch].append(Point(build, costs[build.id]))
        for name, figures in modules[build.id].items():
            revision.modules[name][arch].append(Point(build, figures))
        if build.status == "ok" and (has_steps or contexts.knows_a_launch(build.case_id)):
            for kernel_id, producer, figures in load_figures(connection, build.id):
                revision.kernels[kernels[kernel_id].history][arch].append(Point(build, figures, producer))
                seen.add(kernel_id)
    for kernel_id in seen:
        revision.kernel_ids[kernels[kernel_id].history].add(kernel_id)
    revision.replayed.update(replayed_series(connection, stored.values(), kernels))
    return revision


def outcome_of(build: StoredBuild) -> BuildOutcome | None:
    """None for a build that says nothing of whether the source builds."""
    if build.status == "unsupported" or build.provisional:
        return None
    # An imported log with no kernels, as from an incremental build, has lost none.
    if build.toolkit.imported and build.status == "ok" and not build.kernel_count:
        return None
    return BuildOutcome(build.status, build.kernel_count > 0, build.reason)
