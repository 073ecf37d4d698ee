"""Times the cubins of a ptxwatch pack on this machine's GPU. Choose the card with CUDA_VISIBLE_DEVICES."""

from __future__ import annotations

import argparse
import hashlib
import json
import statistics
import sys
import time
import zipfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from .driver import Gpu
from .measure import LEAST_ROUNDS, Json
from .supervise import Stopped, describe, run_group

DEFAULT_ROUNDS = 40
NO_GPU = "no GPU can be used here"


def best_arch(archs: Iterable[str], device: str) -> str | None:
    """A cubin runs on its own arch and on later ones of the same major number; an `a` cubin only on its own."""

    def number(arch: str) -> int:
        return int(arch[3:].rstrip("af"))

    def runs(arch: str) -> bool:
        own, card = number(arch), number(device)
        return own == card if arch.endswith("a") else own // 10 == card // 10 and own <= card

    return max(filter(runs, archs), key=lambda arch: (number(arch), arch), default=None)


def arch_for(archs: Collection[str], device: Json) -> str:
    arch = best_arch(archs, device["arch"])
    if arch is None:
        raise Stopped(
            f"this pack is for {', '.join(sorted(archs))}, which {device['name']} cannot run. "
            f"Pack again with --arch {device['arch']}"
        )
    return arch


def run_pack(pack: Path, rounds: int, timeout: float, open_gpu: Callable[[], Gpu] = Gpu) -> Json:
    with zipfile.ZipFile(pack) as archive:
        text = archive.read("manifest.json").decode()
        images = [archive.read(name) for name in archive.namelist() if name.endswith(".cubin")]
    # By what they hold and not by their names, so that a result speaks only of the cubins that were packed.
    cubins = {hashlib.sha256(image).hexdigest(): image for image in images}
    groups = json.loads(text)["groups"]
    entries = [entry for group in groups for entry in group["entries"] if entry]
    if any(each["cubin"] not in cubins for entry in entries for each in (entry, *entry["targets"])):
        raise Stopped("the pack is damaged: it lacks a cubin that its manifest names")
    device = usable_device(open_gpu)
    arch = arch_for({group["comparison"]["arch"] for group in groups}, device)
    results = {}
    for index, group in enumerate(groups):
        if group["comparison"]["arch"] == arch:
            print(f"Timing {group['comparison']['kernel']} on {device['name']}", file=sys.stderr)
            results[index] = run_group(group, cubins, rounds, timeout, open_gpu)
            for row, found in zip(group["comparison"]["rows"], results[index]["rows"]):  # noqa: B905
                median = f"{statistics.median(found['samples']):.4f} ms" if "samples" in found else None
                print(f"  {row['label']}: {median or found.get('error') or row['error']}", file=sys.stderr)
    return {
        "pack": hashlib.sha256(text.encode()).hexdigest(),
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "device": device,
        "groups": results,
        "manifest": text,
    }


def usable_device(open_gpu: Callable[[], Gpu] = Gpu) -> Json:
    try:
        return describe(open_gpu)
    except Stopped as stop:
        raise Stopped(f"{NO_GPU}: {stop}") from None


def check_options(parser: argparse.ArgumentParser, options: argparse.Namespace, pack: Path) -> None:
    if options.rounds < LEAST_ROUNDS:
        parser.error(f"a spread needs at least {LEAST_ROUNDS} rounds")
    if not 0 < options.timeout <= 86_400:
        parser.error("--timeout is in seconds, above 0 and up to a day")
    if not options.output.parent.is_dir() or options.output.is_dir() or options.output.resolve() == pack.resolve():
        parser.error(f"the result cannot be written to {options.output}")


def main(pack: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path(f"{pack.stem}.result.json"), metavar="FILE")
    parser.add_argument("--rounds", type=int, default=DEFAULT_ROUNDS, help="timed launches of each cubin")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one launch")
    parser.add_argument("--device", action="store_true", help="only describe the GPU")
    options = parser.parse_args()
    check_options(parser, options, pack)
    try:
        if options.device:
            print(json.dumps(usable_device()))
            return 0
        options.output.write_text(json.dumps(run_pack(pack, options.rounds, options.timeout)))
    except (Stopped, OSError, zipfile.BadZipFile) as error:
        print(error, file=sys.stderr)
        return 3
    print(f"Wrote {options.output}. Bring it back for `ptxwatch time --import`.", file=sys.stderr)
    return 0
