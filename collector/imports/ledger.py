"""All that has been imported into one build, kept as its log, so that a later import can add to it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from functools import lru_cache
from itertools import islice
from typing import Any

from ...db.records import Diagnostic
from .sightings import Banks, BinarySighting, ModuleSighting, Record, Sighting

_HEADING = f"# Imported records, not the log itself. A kernel's are: {', '.join(Sighting._fields)}\n"
_encode = json.JSONEncoder(check_circular=False, default=astuple).encode
_KINDS = {ModuleSighting: "module", BinarySighting: "binary", Diagnostic: "diagnostic"}
_LINES_IN_A_PIECE = 5_000


def write_ledger(records: Iterable[Record]) -> str:
    lines = map(_line, records)
    pieces = iter(lambda: "".join(islice(lines, _LINES_IN_A_PIECE)), "")
    return "".join([_HEADING, *pieces])


def _line(record: Record) -> str:
    if type(record) is Sighting:
        return f"kernel [{_encode(record.symbol)}, {_figures(record[1:])}\n"
    return f"{_KINDS[type(record)]} {_encode(record)}\n"


@lru_cache(maxsize=2**12)
def _figures(values: tuple[object, ...]) -> str:
    """The rest of a kernel's list. Many kernels have the same."""
    return _encode(values)[1:]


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
