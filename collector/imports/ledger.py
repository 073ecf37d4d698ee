"""All that has been imported into one build, kept as its log, so that a later import can add to it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import Any

from ...db.records import Diagnostic
from .sightings import Banks, BinarySighting, ModuleSighting, Record, Sighting

_HEADING = f"# Imported records, not the log itself. A kernel's are: {', '.join(Sighting._fields)}\n"
_encode = json.JSONEncoder(check_circular=False, default=astuple).encode


def write_ledger(records: Iterable[Record]) -> str:
    kinds = {Sighting: "kernel", ModuleSighting: "module", BinarySighting: "binary", Diagnostic: "diagnostic"}
    return "".join([_HEADING, *(f"{kinds[type(record)]} {_encode(record)}\n" for record in records)])


def read_ledger(text: str) -> Iterator[Record]:
    for line in text.split("\n")[1:-1]:
        kind, _, data = line.partition(" ")
        values = json.loads(data)
        if kind == "diagnostic":
            yield Diagnostic(*values)
        elif kind == "module":
            yield ModuleSighting(values[0], values[1], _banks(values[2]))
        elif kind == "binary":
            yield BinarySighting(values[0], tuple((arch, size) for arch, size in values[1]))
        else:
            kernel = Sighting(*values)
            advisories = tuple(Diagnostic(*advisory) for advisory in values[-1])
            yield kernel._replace(
                cmem=kernel.cmem if kernel.cmem is None else _banks(kernel.cmem), advisories=advisories
            )


def _banks(pairs: Any) -> Banks:
    return tuple((bank, size) for bank, size in pairs)
