"""The one reader of measurements: from stored builds, or from a build in hand, to the records that are judged."""

from collections.abc import Iterable
from functools import lru_cache

from pydantic_core import from_json
from sqlalchemy import Connection

from .bulk import as_json
from .metrics import SIZES, CompileCost, KernelFigures, ModuleFigures
from .records import IMPORTED, LINKED, LOG_PRODUCERS, Measurement, Module

STORED_FIGURES = tuple(name for name in KernelFigures._fields if name != "from_log")
"""The fields of KernelFigures that are columns of `measurements`."""

Measured = tuple[int, str, KernelFigures]
"""A kernel's id, the producer of its figures, and those. Only figures of one producer may be compared."""

# Rows come as one JSON text: the driver takes half as long again to hand them over value by value. A row's figures
# are a text within that, since most are those of some other row and need not be read again.
_KERNELS = """
    SELECT json_group_array(json_array(kernel_id, producer, '' || json_array({}))),
      (SELECT origin FROM builds WHERE id = :build)
    FROM measurements WHERE build_id = :build"""
_WITH_SIZES = _KERNELS.format(", ".join(STORED_FIGURES))
_WITHOUT_SIZES = _KERNELS.format(", ".join("NULL" if name in SIZES else name for name in STORED_FIGURES))
_ONLY_THESE = " AND kernel_id IN (SELECT value FROM json_each(:kernels))"

_OF_HISTORY = f"""
    SELECT build_id, origin, kernel_id, producer, {", ".join(STORED_FIGURES)}
    FROM json_each(?) wanted CROSS JOIN builds b CROSS JOIN measurements
    WHERE b.id = wanted.value AND build_id = b.id AND kernel_id IN (SELECT id FROM kernels WHERE history = ?)"""

_MODULES = """
    SELECT build_id, name, constant_bytes FROM modules
    WHERE build_id IN (SELECT value FROM json_each(?)) AND constant_bytes IS NOT NULL ORDER BY name"""

_COSTS = """
    SELECT id, cpu_seconds, peak_memory, repeated_alone FROM builds
    WHERE id IN (SELECT value FROM json_each(?)) AND status = 'ok' AND cpu_seconds IS NOT NULL"""


def load_figures(
    connection: Connection, build_id: int, kernel_ids: Iterable[int] | None = None, *, sizes: bool = True
) -> list[Measured]:
    """The kernels of one build, or those of them that are named. Without `sizes`, equal costs are equal figures."""
    cursor, query = connection.connection.cursor(), _WITH_SIZES if sizes else _WITHOUT_SIZES
    if kernel_ids is None:
        cursor.execute(query, {"build": build_id})
    else:
        cursor.execute(query + _ONLY_THESE, {"build": build_id, "kernels": as_json(list(kernel_ids))})
    ((rows, origin),) = cursor.fetchall()
    logs = _log_producers(origin)
    return [(kernel, producer, _figures(text, producer in logs)) for kernel, producer, text in from_json(rows)]


@lru_cache(maxsize=2**14)
def _figures(text: str, from_log: bool) -> KernelFigures:
    return KernelFigures(*from_json(text), from_log=from_log)


def load_history_figures(connection: Connection, history: str, build_ids: Iterable[int]) -> dict[int, Measured]:
    """One kernel, by each of these builds that holds it."""
    rows = connection.exec_driver_sql(_OF_HISTORY, (as_json(list(build_ids)), history))
    return {
        build_id: (kernel_id, producer, KernelFigures(*stored, from_log=producer in _log_producers(origin)))
        for build_id, origin, kernel_id, producer, *stored in rows
    }


def code_hashes(connection: Connection, history: str, build_ids: Iterable[int]) -> dict[int, str | None]:
    """One kernel's, by each of these builds that holds it."""
    query = """SELECT build_id, code_hash FROM measurements WHERE build_id IN (SELECT value FROM json_each(?))
        AND kernel_id IN (SELECT id FROM kernels WHERE history = ?)"""
    rows = connection.exec_driver_sql(query, (as_json(list(build_ids)), history))
    return {row.build_id: row.code_hash for row in rows}


def _log_producers(origin: str) -> tuple[str, ...]:
    return LOG_PRODUCERS if origin == IMPORTED else ()


def load_module_figures(connection: Connection, build_ids: Iterable[int]) -> dict[int, dict[str, ModuleFigures]]:
    """By build and name, the modules to which the limit on constant memory applies."""
    found: dict[int, dict[str, ModuleFigures]] = {build_id: {} for build_id in build_ids}
    for build_id, name, size in connection.exec_driver_sql(_MODULES, (as_json(list(found)),)):
        found[build_id][name] = ModuleFigures(size)
    return {build_id: _limited(modules) for build_id, modules in found.items()}


def load_compile_costs(connection: Connection, build_ids: Iterable[int]) -> dict[int, CompileCost]:
    """Of those builds that were compiled, and succeeded."""
    rows = connection.exec_driver_sql(_COSTS, (as_json(list(build_ids)),))
    return {build_id: CompileCost(seconds, memory, bool(alone)) for build_id, seconds, memory, alone in rows}


def kernel_figures(measurement: Measurement) -> KernelFigures:
    """Of a build that was just made."""
    return KernelFigures(**{name: getattr(measurement, name) for name in STORED_FIGURES})


def module_figures(modules: Iterable[Module]) -> dict[str, ModuleFigures]:
    """Of a build that was just made."""
    known = (module for module in modules if module.constant_bytes is not None)
    return _limited({module.name: ModuleFigures(module.constant_bytes) for module in known})


def _limited(modules: dict[str, ModuleFigures]) -> dict[str, ModuleFigures]:
    """The limit applies to the linked whole, where there is one."""
    return {LINKED: modules[LINKED]} if LINKED in modules else modules
