"""What a run could gain over bare `nvcc -cubin`, by sharing compilers' work or by another order of builds.

python benchmarks/under_the_floor.py sharing 12.9.41,12.9.86 sm_80,sm_90    (compiles the corpus)
python benchmarks/under_the_floor.py order FILE.db                          (replays that database's compile times)
"""

import heapq
import re
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from ptxwatch.collector.build.order import starting_order
from speed.bare import BareBuild, bare_builds, copy_corpus, under_xargs
from tabulate import tabulate

_HEAD = re.compile(r"^(?://|\.version|\.target).*\n", re.MULTILINE)
_TIMES = """SELECT cpu_seconds, coalesce((SELECT avg(cpu_seconds) FROM (SELECT cpu_seconds FROM builds earlier
        WHERE earlier.revision_id = b.revision_id AND earlier.toolkit_id != b.toolkit_id
        AND status IN ('ok', 'failed', 'crashed')
        ORDER BY id DESC LIMIT 20)), 0)
    FROM builds b WHERE command IS NOT NULL
    AND toolkit_id = (SELECT id FROM toolkits WHERE compiler = 'nvcc' ORDER BY version DESC) ORDER BY revision_id, id"""


def sharing(toolkits: Sequence[str], archs: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        builds = bare_builds(copy_corpus(Path(name), small=False), toolkits, archs, Path(name))
        front = under_xargs(builds, lambda build: build.line("-ptx", "-o", str(_ptx(build))))
        back = under_xargs(builds, lambda build: build.cubin_line(_ptx(build)))
        share = back.cpu_seconds / (front.cpu_seconds + back.cpu_seconds)
        print(f"{len(builds)} builds; assembling is {share:.0%} of their CPU time")

        bodies = {build.place: _HEAD.sub("", _ptx(build).read_text()) for build in builds}

        def repeats(alike: Callable[[BareBuild], Hashable]) -> int:
            return len(builds) - len({(alike(build), bodies[build.place]) for build in builds})

        print("builds whose PTX, less its comments, version and target, is that of an earlier build")
        print(f"  under the same toolkit and arch: {repeats(lambda build: build.place[2:])}")
        print(f"  for another arch: {repeats(lambda build: build.place[:3])}")
        print(f"  under another toolkit: {repeats(lambda build: (*build.place[:2], build.arch))}")

        for low, high in pairwise(archs):
            _share_front_end(builds, low, high)


def _share_front_end(builds: Sequence[BareBuild], low: str, high: str) -> None:
    lower = {build.place[:3]: _ptx(build) for build in builds if build.arch == low}
    higher = [build for build in builds if build.arch == high and build.place[:3] in lower]
    under_xargs(higher, lambda build: build.cubin_line(lower[build.place[:3]], log="shared"))
    wrong = sum(build.figures() != build.figures("shared") for build in higher)
    print(f"{low}'s PTX assembled for {high} gives other figures in {wrong} of {len(higher)} builds")


def order(path: Path) -> None:
    """The newest nvcc's builds, on a night when the earlier toolkits' times are known."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        seconds, expected = zip(*database.execute(_TIMES), strict=True)
    print(f"{len(seconds)} builds; seconds until the last ends")
    rows = [
        [
            cores,
            _end(seconds, cores),
            _end((seconds[index] for index in starting_order(expected, cores)), cores),
            _end((seconds[index] for index in sorted(range(len(seconds)), key=lambda i: -expected[i])), cores),
        ]
        for cores in (2, 4, 8, 16, 32)
    ]
    print(tabulate(rows, ["cores", "case by case", "as a run orders them", "longest first"], "github", floatfmt=".1f"))


def _end(seconds: Iterable[float], cores: int) -> float:
    free_at = [0.0] * cores
    for each in seconds:
        heapq.heapreplace(free_at, free_at[0] + each)
    return max(free_at)


def _ptx(build: BareBuild) -> Path:
    return build.out / "module.ptx"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sharing", toolkits, archs]:
            sharing(toolkits.split(","), archs.split(","))
        case ["order", path]:
            order(Path(path))
        case _:
            sys.exit(__doc__)
