"""Measured run time as paragraphs and tables."""

from collections.abc import Iterator, Sequence

from ...common.blocks import Block, Paragraph, Table
from ...common.text import counted
from .model import Device, GpuRun, OutputDifference, Spread, Timed, TimedComparison, Timing

EARLIER_BUILD = "These times are of an earlier build: the figures have changed since. Time it again."
HEADER = ("cubin", "registers", "blocks per SM", "median ms", "spread ms", "against the first", "outputs")


def timing_blocks(timing: Timing | None) -> list[Block]:
    if timing is None or not timing.runs:
        return [Paragraph("No run time was measured. Every figure here comes from the compiler.")]
    return [block for run in timing.runs for block in _run_blocks(run)]


def device_sentence(device: Device, time: str) -> str:
    driver = f"driver {device.driver}" if device.driver else "a driver"
    return (
        f"Run on {device.name} ({device.arch}, {device.sms} SMs), {driver} for CUDA {device.cuda}, on {time[:10]}. "
        "The spread is from the 10th to the 90th percentile, and a difference inside it is not counted."
    )


def time_cells(time: Spread | None) -> list[str | None]:
    """The median and the spread."""
    return [f"{time.median:.4f}", f"{time.low:.4f} to {time.high:.4f}"] if time else [None, None]


def against(ratio: float | None, verdict: str | None) -> str | None:
    return verdict if verdict in (None, "no difference") else f"{ratio:.3f}x, {verdict}"


def _run_blocks(run: GpuRun) -> Iterator[Block]:
    device = run.device
    yield Paragraph(device_sentence(device, run.time))
    if run.earlier_build:
        yield Paragraph(EARLIER_BUILD)
    if run.finding_archs and device.arch not in run.finding_archs:
        yield Paragraph(f"The finding is on {', '.join(run.finding_archs)}. These times are from another arch.")
    for comparison in run.comparisons:
        yield Table(_title(comparison), HEADER, [_row(row, not i) for i, row in enumerate(comparison.rows)])
        yield from map(Paragraph, _remarks(comparison))
    yield Paragraph(_agreement([row for comparison in run.comparisons for row in comparison.rows]))


def _title(comparison: TimedComparison) -> str:
    arch = comparison.arch
    what = {
        "sides": f"each toolkit's own cubin for {arch}",
        "toolkits": f"each toolkit's own cubin for {arch}",
        "reassembled": f"NOT the toolkits' own cubins, but their {comparison.ptx_arch} PTX "
        f"assembled for {arch} by ptxas {comparison.assembler}",
        "workarounds": f"workarounds against {comparison.rows[0].toolkit}, native cubins for {arch}",
        "variants": f"the case's variants under {comparison.rows[0].toolkit}, native cubins for {arch}",
    }[comparison.kind]
    return f"{comparison.kernel}, grid {shape_text(comparison.grid)}, block {shape_text(comparison.block)}: {what}"


def shape_text(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)).removesuffix("x1").removesuffix("x1")


def _row(row: Timed, first: bool) -> list[object]:
    figures = [row.label, row.registers, row.blocks_per_sm]
    if row.time is None:
        return [*figures, None, None, "did not run", None]
    outputs = None if first or row.differences is None else _differences(row.differences)
    return [*figures, *time_cells(row.time), against(row.ratio, row.verdict), outputs]


def _differences(differences: Sequence[OutputDifference]) -> str:
    if not differences:
        return "identical"
    if unlike := [each.buffer for each in differences if each.largest is None]:
        return f"NaN or infinity differs in {unlike[0]}"
    worst = max(differences, key=lambda each: (each.largest or 0) / (each.scale or 1e-300))
    return f"off by up to {worst.largest:.2g} in {worst.buffer} (values to {worst.scale:.3g})"


def _remarks(comparison: TimedComparison) -> Iterator[str]:
    if comparison.kind == "reassembled":
        yield (
            f"Not both sides can build {comparison.arch}. This shows what the change in their PTX costs; "
            "a change in their own ptxas is not in it."
        )
    if comparison.shows_regression is False and comparison.kind == "workarounds":
        yield "The first cubin does not show this regression in its figures, so a gain here is not its cost."
    elif comparison.shows_regression is False:
        yield "The first two cubins do not show this regression in their figures, so their times are not its cost."
    for row in comparison.rows:
        if row.error:
            yield f"{row.label} did not run: {row.error}"
    if comparison.unsteady:
        yield f"Two launches of the first cubin differ from each other too: {_differences(comparison.unsteady)}."
    yield from comparison.warnings


def _agreement(rows: Sequence[Timed]) -> str:
    checked = [
        (row.label, name, ours, theirs)
        for row in rows
        for name, ours, theirs in (
            ("registers", row.registers, row.driver_registers),
            ("blocks per SM", row.blocks_per_sm, row.driver_blocks_per_sm),
        )
        if ours is not None and theirs is not None
    ]
    if wrong := [f"{label}: {theirs} {name}, not {ours}" for label, name, ours, theirs in checked if ours != theirs]:
        return f"The driver DISAGREES with the figures above. {'; '.join(wrong)}."
    if not checked:
        return "No figure could be checked against the driver."
    return f"The driver agrees with all {counted(len(checked), 'figure')} of registers and blocks per SM that it gave."
