"""The CPU time of a run of many files in which nothing has changed. Exits with 1 if it misses its target.

python benchmarks/unchanged_run.py [--files 2000] [--compile-database] [--keep FOLDER]

No compiler fills the database: every build gets one made-up kernel. The runs that are timed are real.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ptxwatch.collector.build.plan import make_plan
from ptxwatch.collector.names import kernel_name
from ptxwatch.collector.toolkits import obtain
from ptxwatch.db.builds import BuildResult, store_build
from ptxwatch.db.database import Database
from ptxwatch.db.records import Figures, Measurement
from ptxwatch.db.runs import finish_run, start_run
from ptxwatch.jobs.run import RunRequest, prepare
from speed.measure import PROGRAM, run

TARGET_CPU_SECONDS = 3
SHARED_HEADERS = 5
MATRIX = "toolkits = ['12.9', 'latest']\narchs = ['sm_80', 'sm_90']\nrunner = 'host'\n"


def write_project(folder: Path, count: int, compile_database: bool) -> None:
    """Each file includes a header of its own, which includes the shared ones."""
    (folder / "include").mkdir(parents=True)
    shared = [f"shared_{index}.cuh" for index in range(SHARED_HEADERS)]
    for index, name in enumerate(shared):
        (folder / "include" / name).write_text(f"#pragma once\n#include <cstdint>\nconstexpr int n{index} = {index};\n")
    sources = [Path("src", f"part_{index // 50}", f"k{index}.cu") for index in range(count)]
    for source in sources:
        (folder / source.parent).mkdir(parents=True, exist_ok=True)
        (folder / source.with_suffix(".cuh")).write_text(
            "".join(f"#include <{name}>\n" for name in shared) + f"// {source}\n"
        )
        (folder / source).write_text(f'#include "{source.stem}.cuh"\n__global__ void k(float* x) {{ *x *= n2; }}\n')
    if compile_database:
        entries = [
            {"directory": str(folder), "file": str(source), "command": f"nvcc -Iinclude -O3 -c {source} -o {source}.o"}
            for source in sources
        ]
        (folder / "compile_commands.json").write_text(json.dumps(entries))
        cases = "compile_commands = 'compile_commands.json'\n"
    else:
        cases = "[cases.app]\nsources = ['src/**/*.cu']\nincludes = ['include']\nsplit = true\n"
    (folder / "ptxwatch.toml").write_text(MATRIX + cases)
    for words in (["init"], ["add", "."], ["commit", "--message=All"]):
        git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", *words]
        subprocess.run(git, cwd=folder, check=True, capture_output=True)


def fill_database(folder: Path) -> None:
    prepared = prepare(RunRequest(config=folder / "ptxwatch.toml", db=folder / "ptxwatch.db"))
    toolkits = [obtain(wanted) for wanted in prepared.wanted]
    with Database(prepared.db, create=True) as database, database.write() as connection:
        plan = make_plan(connection, prepared.cases, toolkits, prepared.archs, prepared.timeout)
        run_id = start_run(connection, "run", plan.matrix)
        for job in plan.jobs:
            kernel = Measurement("_Z1kPf", job.revision.recipe.units[0].source, "ptxas", registers=8)
            result = BuildResult("ok", figures=Figures((kernel,)), names=(kernel_name(kernel.symbol),), command="")
            store_build(connection, run_id, job.slot, result)
        finish_run(connection, run_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--compile-database", action="store_true", help="take the cases from a compile_commands.json")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the project there, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        write_project(folder, options.files, options.compile_database)
        fill_database(folder)
        command = [PROGRAM, "run", "--db=ptxwatch.db"]
        judging = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        costs = [run(command, folder) for _ in range(3)]
    cpu_seconds = statistics.median(cost.cpu_seconds for cost in costs)
    print(judging.stderr.strip())
    print(f"{options.files:,} unchanged files: {cpu_seconds:.2f} CPU seconds (target: {TARGET_CPU_SECONDS} for 2,000)")
    sys.exit(cpu_seconds > TARGET_CPU_SECONDS)


if __name__ == "__main__":
    main()
