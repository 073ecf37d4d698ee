"""A run after a comment in a header that all files include, against the cold run. Exits with 1 if it misses its target.

python benchmarks/comment_in_header.py [--files 4] [--flags=-lineinfo]

Each file sorts with Thrust, which takes seconds to compile. The comment is put at the top, so that every line moves.
An unused macro is then added, which takes the preprocessor to see through, and has no target.
A last run with --rebuild must give the same figures and messages.
"""

import argparse
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ptxwatch.db.metrics import METRICS
from speed.measure import PROGRAM, run

TARGET_TIMES_FASTER = 5
HEADER = """#pragma once
#include <thrust/device_vector.h>
#include <thrust/sort.h>

template <int N> struct ByRemainder {
  __device__ bool operator()(int a, int b) const {
    int unused;
    return a % N < b % N;
  }
};
"""
SOURCE = """#include "order.cuh"
void sort_by_{n}(thrust::device_vector<int>& values) {{
  thrust::sort(values.begin(), values.end(), ByRemainder<{n}>());
}}
"""
_OF_LAST_RUN = f"""SELECT toolkit_id, arch, kernel_id, b.diagnostics, code_hash, {", ".join(METRICS)}
    FROM builds b JOIN measurements ON build_id = b.id WHERE run_id = (SELECT max(id) FROM runs) ORDER BY 1, 2, 3"""


def stored_last(folder: Path) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(folder / "ptxwatch.db")) as database:
        return database.execute(_OF_LAST_RUN).fetchall()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--flags", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "order.cuh").write_text(HEADER)
        for n in range(3, 3 + options.files):
            (folder / f"sort_{n}.cu").write_text(SOURCE.format(n=n))
        (folder / "ptxwatch.toml").write_text(
            "toolkits = ['12.9', 'latest']\narchs = ['sm_80', 'sm_90']\nrunner = 'host'\n"
            f"[cases.app]\nsources = ['*.cu']\nsplit = true\nflags = {options.flags.split()}\n"
        )
        run([PROGRAM, "toolkits", "install", "12.9", "latest"], folder)
        command = [PROGRAM, "run", "--db=ptxwatch.db"]
        cold = run(command, folder)
        (folder / "order.cuh").write_text(f"// Orders for the sorts.\n\n{HEADER}")
        commented, taken = run(command, folder), stored_last(folder)
        (folder / "order.cuh").write_text(f"#define UNUSED\n\n{HEADER}")
        with_macro, also_taken = run(command, folder), stored_last(folder)
        run([*command, "--rebuild"], folder)
        is_same = bool(taken) and taken == also_taken == stored_last(folder)
    times, cpu_times = cold.seconds / commented.seconds, cold.cpu_seconds / commented.cpu_seconds
    print(f"cold: {cold}\nafter the comment: {commented}\nafter the unused macro: {with_macro}")
    print(f"the comment: {times:.1f}x faster, {cpu_times:.1f}x by CPU time (target: {TARGET_TIMES_FASTER}x)")
    print(f"{len(taken):,} measurements, {'the same as' if is_same else 'DIFFERENT from'} those of --rebuild")
    sys.exit(not is_same or times < TARGET_TIMES_FASTER)


if __name__ == "__main__":
    main()
