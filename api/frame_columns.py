"""The columns of each DataFrame, with their types. They are the same whether or not there are rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..common.arch import arch_order
from ..common.versions import version_order
from ..db.metrics import METRICS
from ..db.toolkits import StoredToolkit

Columns = Mapping[str, str]
"""A pandas type by name, or one of the orders of `frame`."""


def _typed(kind: str, names: str | Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names.split() if isinstance(names, str) else names, kind)


_WHOSE = _typed("string", "case variant kernel")
_WHERE = {"toolkit": "release", "version": "version", "compiler": "string", "arch": "arch"}

RESULTS: Columns = {
    **_WHOSE,
    **_WHERE,
    "status": "string",
    **_typed("Int64", METRICS),
    "occupancy": "Float64",
    "limiter": "string",
    **_typed("Int64", "blocks_per_sm block_size max_block_size best_block_size shed_registers shed_smem"),
    "next_occupancy": "Float64",
    **_typed("Int64", "max_threads required_threads min_blocks module_gmem module_constant_bytes"),
    **_typed("object", "cmem module_cmem advisories functions"),
    **_typed("string", "symbol module history code_hash producer revision commit"),
    **_typed("boolean", "dirty current paired"),
    "toolkit_label": "label",
    **_typed("string", "host_compiler std origin reason command"),
    **_typed("Float64", "compile_seconds cpu_seconds"),
    **_typed("Int64", "peak_memory build"),
    "reused": "boolean",
}
FINDINGS: Columns = {
    "id": "string",
    **_WHOSE,
    "kind": "string",
    "severity": "severity",
    **_typed("string", "summary status state"),
    **_typed("any toolkit", "last_good first_bad fixed_in improved_in newest"),
    "arch": "arch",
    **_typed("object", "archs per_arch episodes notes measured"),
    **_typed("string", "bug module history revision"),
    "block_size": "Int64",
    **_typed("boolean", "current paired"),
}
COMPARISON: Columns = {
    **_typed("label", "before after"),
    **_WHOSE,
    "arch": "arch",
    "outcome": "string",
    "severity": "severity",
    "change": "string",
    **_typed("Int64", [f"{name}_{side}" for name in METRICS for side in ("before", "after")]),
    "history": "string",
    "paired": "boolean",
}
COMMITS: Columns = {
    **_WHOSE,
    **_WHERE,
    "commit": "string",
    "dirty": "boolean",
    "time": "datetime64[s, UTC]",
    **_typed("string", "subject revision"),
    **_typed("Int64", [*METRICS, "max_block_size"]),
    "occupancy": "Float64",
    "severity": "severity",
    **_typed("string", "change gap reason"),
    "toolkit_label": "label",
}
TOOLKITS: Columns = {
    "toolkit": "release",
    "version": "version",
    "toolkit_label": "label",
    **_typed("string", "compiler host_compiler source"),
    "archs": "object",
}


def frame(
    rows: Iterable[Mapping[str, Any]], columns: Columns, toolkits: Sequence[StoredToolkit], archs: Iterable[str]
) -> pd.DataFrame:
    """`toolkits` are the database's, oldest first, so that frames from one database share their categories."""
    values: dict[str, list[Any]] = {name: [] for name in columns}
    for row in rows:
        for name, column in values.items():
            column.append(row.get(name))
    named = [value for name, kind in columns.items() if kind == "any toolkit" for value in values[name] if value]
    orders = {
        "release": [toolkit.release for toolkit in toolkits],
        "version": [toolkit.version for toolkit in toolkits],
        "label": [toolkit.label for toolkit in toolkits],
        "any toolkit": sorted([*(toolkit.release for toolkit in toolkits), *sorted(named)], key=_version_in),
        "arch": sorted(archs, key=arch_order),
        "severity": ["improvement", "minor", "major", "critical"],
    }
    types = {kind: pd.CategoricalDtype(list(dict.fromkeys(order)), ordered=True) for kind, order in orders.items()}
    return pd.DataFrame({name: pd.Series(values[name], dtype=types.get(kind, kind)) for name, kind in columns.items()})


def _version_in(name: str) -> tuple[int, ...]:
    return version_order(name.partition(":")[0].partition(" ")[0])
