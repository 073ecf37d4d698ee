"""Decides, for each place in the matrix, whether to compile, keep what is stored, or mark it unsupported."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from ...common.arch import arch_number
from ...common.versions import version_order
from ...config.libraries import FIRST_NVRTC_WITH_RUNTIME, LIBRARIES, RUNTIME
from ...db.builds import Slot, StoredBuild, build_key, load_builds, usual_seconds
from ...db.cases import StandingCases, note_seen, store_case, store_revision
from ...db.recipe import Recipe
from ...db.runs import Matrix
from ...db.same_text import KnownTexts, load_known_texts
from ...db.schema import builds
from ...db.toolkits import load_toolkits, store_toolkit, toolkit_key
from ..cases import Case
from ..compilers import Toolkit, compiler_of
from ..sources.revision import Revision
from .shard import Shard


@dataclass(frozen=True)
class BuildJob:
    slot: Slot
    revision: Revision
    toolkit: Toolkit
    timeout: float
    alone: bool = False
    """A limit stopped it last time. It now gets the machine to itself, and what happens then counts."""
    expected_seconds: float = 0
    known_texts: KnownTexts = field(default_factory=dict)
    """Those of the variant's stored builds under this toolkit and arch."""

    @property
    def title(self) -> str:
        return f"{self.slot.case} under {self.toolkit.title} for {self.slot.arch}"


@dataclass
class BuildPlan:
    matrix: Matrix
    case_ids: list[int]
    jobs: list[BuildJob] = field(default_factory=list)
    """Case by case, so that a case's findings can be shown as soon as it is done."""
    unsupported: list[tuple[Slot, str]] = field(default_factory=list)
    unchanged: Counter[int] = field(default_factory=Counter)
    """By revision, the number of stored builds that stand."""
    of_project: set[str] = field(default_factory=set)
    """The cases with a variant that is no experiment."""
    partial: set[str] = field(default_factory=set)
    """The cases that lack builds which belong to other shards. Judging them would give false findings."""

    @property
    def busy_toolkits(self) -> list[Toolkit]:
        """Those that have a job."""
        return list({job.slot.toolkit_id: job.toolkit for job in self.jobs}.values())


def make_plan(
    connection: Connection,
    cases: Sequence[tuple[Case, Revision]],
    toolkits: Sequence[Toolkit],
    archs: Sequence[str],
    timeout: float,
    rebuild: bool = False,
    shard: Shard | None = None,
) -> BuildPlan:
    """Also stores the toolkits, cases and revisions."""
    by_key = {toolkit_key(toolkit.record): toolkit for toolkit in toolkits}
    toolkit_ids = {key: store_toolkit(connection, toolkit.record) for key, toolkit in by_key.items()}
    case_ids, revision_ids = _store_cases(connection, cases)
    plan = BuildPlan(Matrix(revision_ids, list(toolkit_ids.values()), archs), case_ids)
    plan.of_project = {case.name for case, _ in cases if not case.is_experiment}
    inside = builds.c.revision_id.in_(revision_ids), builds.c.arch.in_(archs)
    stored = {build.key: build for build in load_builds(connection, load_toolkits(connection), *inside)}
    for (case, revision), case_id, revision_id in zip(cases, case_ids, revision_ids, strict=True):
        recipe = revision.recipe
        to_build: list[BuildJob] = []
        for key, toolkit in by_key.items():
            for position, arch in enumerate(archs):
                slot_key = build_key(case.name, case.variant, recipe.hash, key, arch)
                slot = Slot(slot_key, case.name, revision_id, toolkit_ids[key], arch)
                known = stored.get(slot_key)
                if shard and not shard.has(case.name, case.variant, toolkit.release, toolkit.compiler, position):
                    if not known:
                        plan.partial.add(case.name)
                elif reason := why_not_tried(case, recipe, toolkit, arch):
                    if known and (known.status == "ok" or (known.status, known.reason) == ("unsupported", reason)):
                        plan.unchanged[revision_id] += 1
                    else:
                        plan.unsupported.append((slot, reason))
                elif known and not rebuild and _is_final(known, timeout):
                    plan.unchanged[revision_id] += 1
                else:
                    to_build.append(BuildJob(slot, revision, toolkit, timeout, bool(known and known.stopped_by)))
        plan.jobs += _with_history(connection, case_id, to_build, reuse=not rebuild) if to_build else []
    return plan


def _store_cases(connection: Connection, cases: Sequence[tuple[Case, Revision]]) -> tuple[list[int], list[int]]:
    """Returns the ids of the cases, and those of their revisions."""
    standing, case_ids, revision_ids, seen = StandingCases(connection), [], [], []
    for case, revision in cases:
        recipe, described = revision.recipe, (case.name, case.variant, case.settings, case.why, case.location)
        if not case.is_experiment and (ids := standing.ids_of(*described, content_hash=recipe.hash)):
            case_id, revision_id = ids
            seen.append(revision_id)
        else:
            case_id = store_case(connection, *described, experiment=case.is_experiment)
            revision_id = store_revision(
                connection, case_id, recipe.hash, recipe, revision.contents, experiment=case.is_experiment
            )
        case_ids.append(case_id)
        revision_ids.append(revision_id)
    note_seen(connection, seen)
    return case_ids, revision_ids


def _with_history(connection: Connection, case_id: int, jobs: Sequence[BuildJob], *, reuse: bool) -> list[BuildJob]:
    seconds = usual_seconds(connection, case_id)
    texts = load_known_texts(connection, case_id) if reuse else {}
    return [
        replace(job, expected_seconds=seconds, known_texts=texts.get((job.slot.toolkit_id, job.slot.arch), {}))
        for job in jobs
    ]


def why_not_tried(case: Case, recipe: Recipe, toolkit: Toolkit, arch: str) -> str | None:
    """Why the toolkit cannot build the case for the arch, as far as that is known without trying."""
    if arch not in toolkit.archs:
        return f"{toolkit.compiler} {toolkit.release} does not build {arch}"
    if case.min_arch and arch_number(arch) < arch_number(case.min_arch):
        return f"the case needs {case.min_arch} or later"
    if case.min_toolkit and version_order(toolkit.version) < version_order(case.min_toolkit):
        return f"the case needs CUDA {case.min_toolkit} or later"
    # The driver API's headers come with the runtime's, and other libraries' are fetched for any toolkit that has those.
    at_hand = set(toolkit.libraries)
    if "headers" in at_hand:
        at_hand.update(["driver", RUNTIME, *LIBRARIES])
    elif version_order(toolkit.version) >= FIRST_NVRTC_WITH_RUNTIME:
        at_hand.add(RUNTIME)
    if missing := [need for need in case.needs if need not in at_hand]:
        return f"the case needs {' and '.join(missing)}, which {toolkit.compiler} {toolkit.release} lacks"
    return compiler_of(toolkit).why_not_tried(toolkit, recipe)


def _is_final(known: StoredBuild, timeout: float) -> bool:
    now_has_longer = known.stopped_by == "time" and timeout > (known.compile_seconds or 0)
    return known.compiled and not known.provisional and not now_has_longer
