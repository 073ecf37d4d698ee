"""The bytes of device code in the binaries that two sides were imported from."""

from typing import NamedTuple

from sqlalchemy import Connection

from ...common.blocks import Block, Table
from ...db.device_code import DeviceCode, load_device_code
from .comparison import Comparison

WHOLE = "whole"


class PartSize(NamedTuple):
    part: str
    bytes_before: int
    bytes_after: int


def device_code_sizes(connection: Connection, comparison: Comparison) -> list[PartSize]:
    """The whole, and then each arch. Empty unless both sides of some builds came from binaries."""
    if comparison.move.of == "arch":  # One binary holds both sides.
        return []
    imported = [pair for pair in comparison.kernels.pairs.builds if pair.after.toolkit.imported]
    pairs = [pair for pair in imported if all(load_device_code(connection, [build.id]) for build in pair)]
    before = load_device_code(connection, (pair.before.id for pair in pairs))
    after = load_device_code(connection, (pair.after.id for pair in pairs))
    if before is None or after is None:
        return []
    parts = DeviceCode.of([before.by_arch, after.by_arch]) or before
    by_arch = [PartSize(part, before.by_arch.get(part, 0), after.by_arch.get(part, 0)) for part in parts.by_arch]
    return [PartSize(WHOLE, before.total, after.total), *by_arch]


def device_code_section(connection: Connection, comparison: Comparison) -> list[Block]:
    rows = [
        [part, f"{before:,}", f"{after:,}", f"{after / before - 1:+.0%}" if before else "new"]
        for part, before, after in device_code_sizes(connection, comparison)
    ]
    header = ["part", comparison.move.before.title, comparison.move.after.title, "change"]
    return [Table("Device code in the binaries, in bytes", header, rows)] if rows else []
