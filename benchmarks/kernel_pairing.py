"""How many of a Thrust and CUB program's kernels keep their history from one toolkit to the next.

python benchmarks/kernel_pairing.py [RELEASE ...]
"""

import re
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from ptxwatch.collector.compilers import tool_command
from ptxwatch.collector.names import kernel_name
from ptxwatch.collector.toolkits import Toolkit, obtain, resolve
from ptxwatch.containers.host import HostRunner

RELEASES = ["12.0", "12.6", "12.9", "13.0", "latest"]
ARCHS = ["sm_80", "sm_90"]
SOURCE = Path(__file__).resolve().with_suffix(".cu")
# .visible .entry _Z5saxpyPf(
_ENTRY = re.compile(r"\.entry (\S+?)\(")


def symbols_of(runner: HostRunner, toolkit: Toolkit, arch: str) -> set[str]:
    ptx = Path(tempfile.mkdtemp(dir=runner.scratch)) / "module.ptx"
    arguments = ["-ptx", f"-arch={arch}", "--extended-lambda", "-o", str(ptx), SOURCE.name]
    outcome = runner.run(tool_command(toolkit, arguments, cwd=SOURCE.parent, out=ptx.parent, timeout=1800))
    if not outcome.succeeded:
        sys.exit(outcome.output)
    return set(_ENTRY.findall(ptx.read_text()))


def report(arch: str, builds: dict[str, set[str]]) -> None:
    names = {release: {kernel_name(symbol) for symbol in symbols} for release, symbols in builds.items()}
    ambiguous = set()
    for release, build in names.items():
        if len({name.full for name in build}) < len(builds[release]):
            sys.exit(f"two kernels share a name under {release}")
        ambiguous |= {family for family, count in Counter(name.family for name in build).items() if count > 1}
    for old, new in pairwise(builds):
        before, after = ({name.family for name in names[a] - names[b]} for a, b in ((old, new), (new, old)))
        by_symbol, by_name = len(builds[old] & builds[new]), len(names[old] & names[new])
        by_family = len(before & after - ambiguous - {None})
        lost, added = (len(builds[release]) - by_name - by_family for release in (old, new))
        cells = [arch, f"{old} to {new}", len(builds[old]), by_symbol, by_name, by_family, lost, added]
        print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    toolkits = [obtain(wanted) for wanted in resolve(sys.argv[1:] or RELEASES)]
    runner = HostRunner()
    print("| arch | step | kernels before | same symbol | same name | paired by family | lost | added |")
    try:
        for arch in ARCHS:
            report(arch, {toolkit.release: symbols_of(runner, toolkit, arch) for toolkit in toolkits})
    finally:
        runner.close()


if __name__ == "__main__":
    main()
