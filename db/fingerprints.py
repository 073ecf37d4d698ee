"""Tells whether a build still has the figures that it had when something was made from it.

`run --rebuild`, `import` and `merge` replace a build's figures and keep its row. So what hangs off a build stores the
build's fingerprint, and is never deleted with the figures.
"""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, text

from .recipe import digest

# Stored fingerprints must stay true, so these lists are fixed: they do not grow with the metrics.
_BUILD = text("SELECT key, status FROM builds WHERE id = :id")
_MODULES = text("SELECT name, constant_bytes FROM modules WHERE build_id = :id ORDER BY name")
_KERNELS = text(
    """SELECT key, registers, stack, cumulative_stack, spill_stores, spill_loads, callee_stack, callee_spill_stores,
    callee_spill_loads, smem, cmem_bytes, barriers, code_size, code_hash
    FROM measurements JOIN kernels ON kernels.id = kernel_id WHERE build_id = :id ORDER BY key"""
)
_ID_OF_KEY = text("SELECT id FROM builds WHERE key = :key")


def fingerprints(connection: Connection, build_ids: Iterable[int]) -> dict[str, str]:
    """By the builds' keys. They are the same in any database that has the same figures."""
    found = {}
    for build_id in build_ids:
        build = connection.execute(_BUILD, {"id": build_id}).one()
        parts = [[list(row) for row in connection.execute(query, {"id": build_id})] for query in (_MODULES, _KERNELS)]
        found[build.key] = digest(build.status, parts)[:16]
    return found


def joint_fingerprint(connection: Connection, *build_ids: int) -> str:
    return " ".join(fingerprints(connection, build_ids).values())


def any_changed(connection: Connection, earlier: Mapping[str, str]) -> bool:
    """Whether a build in `earlier`, a result of `fingerprints`, has other figures now."""
    ids = [build_id for key in earlier if (build_id := connection.scalar(_ID_OF_KEY, {"key": key}))]
    return any(earlier[key] != now for key, now in fingerprints(connection, ids).items())
