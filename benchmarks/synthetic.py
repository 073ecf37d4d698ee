"""Synthetic measurements for benchmarks: seeded random walks with planted regressions. No compiler made them.

python benchmarks/synthetic.py FILE.db [CASES]
"""

import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, Slot, build_key, store_build
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.db.records import DEFAULT_VARIANT, Figures, KernelName, Measurement, Module, ToolkitRecord
from ptxwatch.db.runs import Matrix, finish_run, start_run
from ptxwatch.db.toolkits import store_toolkit, toolkit_key

ARCHS = ("sm_75", "sm_80", "sm_90", "sm_120")
TOOLKITS = [ToolkitRecord(f"{12 + n // 10}.{n % 10}.1", "nvcc", "synthetic", archs=ARCHS) for n in range(20)]
KERNELS_PER_CASE = 100
MEASUREMENTS_PER_CASE = KERNELS_PER_CASE * len(TOOLKITS) * len(ARCHS)
MILLION = 10**6 // MEASUREMENTS_PER_CASE

PLANTED_SHARE = 0.05
REGISTER_CHANGE_SHARE = 0.2
CODE_CHANGE_SHARE = 0.4

_ALWAYS_ZERO = ("stack", "cumulative_stack", "callee_stack", "callee_spill_stores", "callee_spill_loads", "smem")


@dataclass(frozen=True)
class Planted:
    case: str
    kernel: str
    kind: str
    first_bad: str


@dataclass(frozen=True)
class SyntheticCase:
    name: str
    builds: dict[tuple[int, str], list[Measurement]]
    """By the toolkit's index and the arch."""
    planted: list[Planted]


def synthetic_cases(count: int, kernels: int = KERNELS_PER_CASE) -> Iterator[SyntheticCase]:
    for number in range(count):
        rng = random.Random(number)
        case = SyntheticCase(f"synthetic_{number:04}", {(n, a): [] for n in range(len(TOOLKITS)) for a in ARCHS}, [])
        for kernel in range(kernels):
            _add_kernel(case, f"kernel_{kernel:03}", rng)
        yield case


def _add_kernel(case: SyntheticCase, name: str, rng: random.Random) -> None:
    kind = rng.choice(["registers", "local memory"]) if rng.random() < PLANTED_SHARE else None
    step = rng.randrange(1, len(TOOLKITS))
    if kind:
        case.planted.append(Planted(case.name, name, kind, TOOLKITS[step].version.removesuffix(".1")))
    # Unplanted registers wander within one allocation step, so only what is planted is major.
    top = rng.choice([24, 32, 40, 48, 64])
    for arch in ARCHS:
        registers, code_size = top, 128 * rng.randrange(4, 200)
        for index in range(len(TOOLKITS)):
            if rng.random() < REGISTER_CHANGE_SHARE:
                registers = top - rng.randrange(8)
            if rng.random() < CODE_CHANGE_SHARE:
                code_size = max(128, code_size + 128 * rng.choice([-2, -1, 1, 2]))
            bad = kind if index >= step else None
            spills = 64 * (bad == "local memory")
            figures = dict.fromkeys(_ALWAYS_ZERO, 0) | {"spill_stores": spills, "spill_loads": spills}
            figures |= {"registers": registers + 100 * (bad == "registers"), "code_size": code_size, "barriers": 0}
            case.builds[index, arch].append(Measurement(name, "synthetic.cu", "ptxas", cmem={0: 400}, **figures))


class Run(NamedTuple):
    id: int
    revision: str
    revision_id: int
    toolkit_ids: list[int]


def start(database: Database, case: SyntheticCase, revision: str = "synthetic") -> Run:
    with database.write() as connection:
        toolkit_ids = [store_toolkit(connection, record) for record in TOOLKITS]
        case_id = store_case(connection, case.name, DEFAULT_VARIANT, CaseSettings(block_size=256), "Synthetic data.")
        revision_id = store_revision(connection, case_id, revision, None, {})
        run_id = start_run(connection, "run", Matrix([revision_id], toolkit_ids, ARCHS), len(case.builds))
    return Run(run_id, revision, revision_id, toolkit_ids)


def store_builds(database: Database, case: SyntheticCase, run: Run) -> None:
    """As a run does it, with a transaction for each build."""
    names = tuple(KernelName(*[measured.symbol] * 3) for measured in case.builds[0, ARCHS[0]])
    for (index, arch), measured in case.builds.items():
        key = build_key(case.name, DEFAULT_VARIANT, run.revision, toolkit_key(TOOLKITS[index]), arch)
        result = BuildResult("ok", None, Figures(tuple(measured), (Module("synthetic.cu", 0, {}, 0),)), names)
        with database.write() as connection:
            store_build(connection, run.id, Slot(key, case.name, run.revision_id, run.toolkit_ids[index], arch), result)


def store(database: Database, case: SyntheticCase) -> None:
    run = start(database, case)
    store_builds(database, case, run)
    with database.write() as connection:
        finish_run(connection, run.id)


def serious_findings(path: Path) -> set[Planted]:
    with Database(path) as database, database.read() as connection:
        return {Planted(each.case, each.kernel, each.kind, each.first_bad) for each in load_findings(connection)}


def make_database(path: Path, cases: int = MILLION) -> list[Planted]:
    """Stored, and not yet analysed."""
    planted = []
    with Database(path, create=True) as database:
        for case in synthetic_cases(cases):
            store(database, case)
            planted += case.planted
    return planted


if __name__ == "__main__":
    make_database(Path(sys.argv[1]), *map(int, sys.argv[2:]))
    with Database(Path(sys.argv[1])) as made:
        analyse(made)
