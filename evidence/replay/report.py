"""A replay as paragraphs and tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...common.blocks import Block, Item, ItemList, Paragraph, Table
from ...common.text import counted, percent
from ...db.timings import SHORT_MILLISECONDS
from ..timing.report import EARLIER_BUILD, HEADER, against, device_sentence, shape_text, time_cells
from .judge import launch_verdict
from .model import Replay, ReplayedCubin, ReplayedKernel, ReplayedLaunch

_MOST_NAMED = 8
_NEARLY_ALL = 0.99


def replay_blocks(replay: Replay) -> list[Block]:
    if replay.finding and any(kernel.replayed for kernel in replay.kernels):
        return kernel_blocks(replay)
    blocks: list[Block] = [
        Paragraph(f"{device_sentence(replay.device, replay.time)} Outputs are compared with the program's own.")
    ]
    if replay.earlier_build:
        blocks.append(Paragraph(EARLIER_BUILD))
    timed = [kernel for kernel in replay.kernels if kernel.replayed]
    for kernel in timed:
        blocks += [_table(kernel), *map(Paragraph, _remarks(kernel))]
    if skipped := _skipped(replay.kernels):
        blocks.append(ItemList("Not replayed", skipped))
    return [*blocks, *map(Paragraph, [*replay.problems, *_warnings(replay, timed), *_estimates(replay, timed)])]


def kernel_blocks(replay: Replay) -> list[Block]:
    """For a replay of one finding's kernel, which says nothing of the whole program."""
    blocks: list[Block] = [Paragraph(device_sentence(replay.device, replay.time))]
    if replay.earlier_build:
        blocks.append(Paragraph(EARLIER_BUILD))
    for kernel in (each for each in replay.kernels if each.replayed):
        blocks += [_table(kernel), *map(Paragraph, _remarks(kernel))]
    return blocks


def _table(kernel: ReplayedKernel) -> Table:
    launch = kernel.heaviest
    share = "" if kernel.share is None else f", {percent(kernel.share)} of the GPU time"
    which = f"launch {launch.ordinal}" + (f" of {kernel.launches:,}" if kernel.launches else "")
    title = f"{kernel.name}{share}: {which}, grid {shape_text(launch.grid)}, block {shape_text(launch.block)}"
    rows = [
        [
            row.label,
            row.registers,
            row.blocks_per_sm,
            *time_cells(next(iter(row.batches), None)),
            _against(launch, i),
            _outputs(row),
        ]
        for i, row in enumerate(launch.rows)
    ]
    return Table(title, HEADER, rows)


def _against(launch: ReplayedLaunch, index: int) -> str | None:
    first, row = launch.rows[0], launch.rows[index]
    if row.error:
        return "did not run"
    if not index or not (found := launch_verdict(launch, 0, index)):
        return None
    if row.code_hash and row.code_hash == first.code_hash:
        return "the same code"
    return against(row.batches[0].median / first.batches[0].median, found)


def _outputs(row: ReplayedCubin) -> str | None:
    if row.rounding:
        return f"within {row.rounding[1]:.1g}, as {row.rounding[0]}"
    if row.outputs == "different":
        return f"DIFFERENT in up to {row.differing_bytes:,} bytes"
    return "vary from launch to launch" if row.outputs == "unsteady" else row.outputs


def _remarks(kernel: ReplayedKernel) -> Iterator[str]:
    lead = kernel.heaviest
    failures = (f"{row.label} did not run: {row.error}" for each in kernel.replayed for row in each.rows if row.error)
    yield from dict.fromkeys(failures)
    for launch in kernel.replayed:
        for index, row in enumerate(launch.rows):
            found = launch_verdict(launch, 0, index)
            which = f"In launch {launch.ordinal}, grid {shape_text(launch.grid)},"
            if row.outputs == "different" and lead.rows[index].outputs != "different":
                yield f"{which} the outputs of {row.label} are {_outputs(row)}."
            elif found in ("slower", "faster") and found != launch_verdict(lead, 0, index):
                yield f"{which} {row.label} is {_against(launch, index)}."
    if kernel.covered < _NEARLY_ALL:
        yield f"Launches of other sizes take {percent(1 - kernel.covered)} of its time, and were not replayed."
    if 0 < lead.milliseconds / lead.stands_for < SHORT_MILLISECONDS:
        yield "The kernel is so short that much of this time is the launch itself."


def _skipped(kernels: Sequence[ReplayedKernel]) -> list[Item]:
    by_reason = defaultdict(list)
    for kernel in kernels:
        share = f" ({percent(kernel.share)})" if kernel.share else ""
        for reason in kernel.skipped:
            by_reason[reason].append(f"some launches of {kernel.name}" if kernel.replayed else kernel.name + share)
    items = []
    for reason, names in by_reason.items():
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        items.append(Item(", ".join(names[:_MOST_NAMED]) + more, [reason]))
    return items


def _warnings(replay: Replay, timed: Sequence[ReplayedKernel]) -> Iterator[str]:
    shared = {launch.shared for kernel in timed for launch in kernel.replayed}
    if True in shared:
        yield "Another process was using the card. No difference that was measured meanwhile counts as confirmed."
    elif None in shared:
        yield "NVML did not tell whether another process was using the card."
    if replay.status:
        yield f"The program ended with status {replay.status}."


def _estimates(replay: Replay, timed: Sequence[ReplayedKernel]) -> Iterator[str]:
    yield f"{len(timed):,} of the {counted(len(replay.kernels), 'kernel')} that ran could be replayed."
    if not any(kernel.share for kernel in timed):
        if timed:
            yield "The kernels' shares of the GPU time are unknown, so there is no estimate for the whole program."
        return
    labels = list(dict.fromkeys(row.label for kernel in timed for row in kernel.heaviest.rows))
    for label in labels[1:]:
        known = [
            (kernel.share * kernel.covered, step.ratio)
            for kernel in timed
            for step in kernel.steps
            if (step.before, step.after) == (labels[0], label) and kernel.share and step.is_settled
        ]
        if not known:
            yield f"From {labels[0]} to {label}, no kernel's time could be compared."
            continue
        change = sum(share * (ratio - 1) for share, ratio in known)
        outcome = f"an estimated {change:+.1%} of" if change else "no difference was confirmed in"
        covered = f"The launches compared stand for {percent(sum(share for share, _ in known))} of it."
        yield f"From {labels[0]} to {label}: {outcome} the program's GPU time. {covered}"
