"""Kernels: one row for each distinct name in a case, with the label that users see."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Column, Connection, Table, bindparam

from .bulk import as_json, insert_rows
from .recipe import digest
from .records import KernelName, Measurement
from .schema import kernels, symbols

_PRESENT_HISTORIES = """
    SELECT history FROM kernels k WHERE id IN (SELECT value FROM json_each(?)) AND EXISTS (
      SELECT 1 FROM cases c CROSS JOIN revisions r ON r.case_id = c.id CROSS JOIN builds b ON b.revision_id = r.id
      CROSS JOIN measurements m ON m.build_id = b.id WHERE c.name = ? AND r.is_current = 1 AND m.kernel_id = k.id)"""
# Any other kernel is alone in its history, has its brief name to itself, and is labelled with that already.
_LABEL_IN_QUESTION = """
    SELECT id, key, module, label, history, brief, short, family FROM kernels WHERE case_name = :case AND history IN (
      SELECT history FROM kernels WHERE case_name = :case AND (label != brief OR history != key OR brief IN (
        SELECT brief FROM kernels WHERE case_name = :case GROUP BY brief HAVING count(*) > 1)))"""


class StoredKernel(NamedTuple):
    id: int
    key: str
    module: str
    label: str
    history: str
    """Shared by the kernels that are one kernel under different toolkits; otherwise the same as `key`."""
    brief: str
    short: str
    family: str | None


@lru_cache(maxsize=2**14)
def kernel_key(case: str, module: str, full: str) -> str:
    return digest(case, module, full)[:16]


class KernelIds:
    """Stores the kernels and symbols of a case, for as long as one transaction lasts.

    Builds that give a symbol the same name can share one, and each symbol is then looked up only once.
    """

    def __init__(self, connection: Connection, case: str) -> None:
        self._connection, self._case = connection, case
        self._by_module: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        self._any_new = False

    def store(self, measured: Sequence[Measurement], names: Sequence[KernelName]) -> list[tuple[int, int]]:
        """The ids of each one's kernel and symbol."""
        named = zip(measured, names, strict=True)
        if unknown := [(each, name) for each, name in named if each.symbol not in self._by_module[each.module]]:
            kernel_ids = self._store_kernels([(each.module, name) for each, name in unknown])
            symbol_ids = self._store_symbols([each.symbol for each, _ in unknown])
            for (each, _), kernel_id, symbol_id in zip(unknown, kernel_ids, symbol_ids, strict=True):
                self._by_module[each.module][each.symbol] = kernel_id, symbol_id
        return [self._by_module[each.module][each.symbol] for each in measured]

    def relabel(self) -> None:
        """A new kernel may have the label of another."""
        if self._any_new:
            relabel(self._connection, self._case)
        self._any_new = False

    def _store_kernels(self, names: Sequence[tuple[str, KernelName]]) -> list[int]:
        keys = [kernel_key(self._case, module, name.full) for module, name in names]
        ids = _ids(self._connection, kernels.c.key, keys)
        missing = {
            key: (key, key, self._case, module, name.brief, name.full, name.brief, name.short, name.family)
            for key, (module, name) in zip(keys, names, strict=True)
            if key not in ids
        }
        if missing:
            columns = "key", "history", "case_name", "module", "label", "full", "brief", "short", "family"
            ids.update(zip(missing, self._insert(kernels, columns, list(missing.values())), strict=True))
            self._any_new = True
        return [ids[key] for key in keys]

    def _store_symbols(self, texts: Sequence[str]) -> list[int]:
        ids = _ids(self._connection, symbols.c.text, texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in ids]:
            ids.update(zip(missing, self._insert(symbols, ["text"], [(text,) for text in missing]), strict=True))
        return [ids[text] for text in texts]

    def _insert(self, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> range:
        """The ids of the new rows, which SQLite gives in order."""
        insert_rows(self._connection, table, columns, rows)
        last = self._connection.exec_driver_sql("SELECT last_insert_rowid()").scalar_one()
        return range(last - len(rows) + 1, last + 1)


def load_kernels(connection: Connection, case: str) -> dict[int, StoredKernel]:
    query = f"SELECT {', '.join(StoredKernel._fields)} FROM kernels WHERE case_name = ?"
    return {row[0]: StoredKernel._make(row) for row in connection.connection.cursor().execute(query, (case,))}


def family_appearances(connection: Connection, case: str, revision_ids: Sequence[int]) -> list[tuple[int, int]]:
    """Builds that hold a library kernel of the case, each with that kernel's id.

    They are those of these revisions, and for the rest of the past the project's first and last with each such kernel.
    """
    of_family = "SELECT id FROM kernels k WHERE case_name = :case AND family IS NOT NULL"
    holding = """SELECT build_id FROM measurements CROSS JOIN builds b ON b.id = build_id
        CROSS JOIN revisions r ON r.id = revision_id
        WHERE kernel_id = k.id AND position IS NOT NULL ORDER BY build_id"""
    query = f"""
        WITH library AS ({of_family}), wanted AS (
          SELECT id FROM builds WHERE revision_id IN (SELECT value FROM json_each(:revisions))
          UNION SELECT ({holding} LIMIT 1) FROM library k UNION SELECT ({holding} DESC LIMIT 1) FROM library k)
        SELECT build_id, kernel_id FROM wanted CROSS JOIN measurements ON build_id = wanted.id
        WHERE EXISTS (SELECT 1 FROM library) AND +kernel_id IN library"""
    values = {"case": case, "revisions": as_json(list(revision_ids))}
    return [(*row,) for row in connection.exec_driver_sql(query, values)]


def set_histories(connection: Connection, case: str, histories: Mapping[int, str]) -> None:
    _update(connection, "history", histories)
    relabel(connection, case)


def relabel(connection: Connection, case: str) -> None:
    _update(connection, "label", new_labels(connection, case))


def new_labels(connection: Connection, case: str) -> dict[int, str]:
    """For the kernels whose label must change, so that each history has the shortest name that no other has.

    The present source's kernels choose first, so that no renamed file or experiment lengthens their names.
    """
    stored = [StoredKernel(*row) for row in connection.exec_driver_sql(_LABEL_IN_QUESTION, {"case": case})]
    # The plainest name of a history's members, so that the order of builds does not decide it.
    speakers = {k.history: k for k in sorted(stored, key=lambda k: (len(k.short), k.short), reverse=True)}
    briefs = Counter(kernel.brief for kernel in speakers.values())
    rivals = [kernel.id for kernel in stored if briefs[speakers[kernel.history].brief] > 1]
    present = connection.exec_driver_sql(_PRESENT_HISTORIES, (as_json(rivals), case)).scalars()
    labels = _labels(speakers, settled=_labels({history: speakers[history] for history in present}, settled={}))
    return {kernel.id: labels[kernel.history] for kernel in stored if kernel.label != labels[kernel.history]}


def _labels(speakers: Mapping[str, StoredKernel], settled: Mapping[str, str]) -> dict[str, str]:
    labels = {history: settled.get(history, kernel.brief) for history, kernel in speakers.items()}
    in_module = Counter((kernel.module, kernel.brief) for kernel in speakers.values())

    def within_module(kernel: StoredKernel) -> str:
        return kernel.short if in_module[kernel.module, kernel.brief] > 1 else kernel.brief

    for longer in (
        within_module,
        lambda kernel: f"{within_module(kernel)} [{kernel.module}]",
        lambda kernel: f"{kernel.short} [{kernel.history[:8]}]",
    ):
        uses = Counter(labels.values())
        shared = [history for history, label in labels.items() if uses[label] > 1 and history not in settled]
        labels |= {history: longer(speakers[history]) for history in shared}
    return labels


def _update(connection: Connection, column: str, values: Mapping[int, str]) -> None:
    if values:
        statement = kernels.update().where(kernels.c.id == bindparam("kernel")).values({column: bindparam("value")})
        connection.execute(statement, [{"kernel": kernel, "value": value} for kernel, value in values.items()])


def _ids(connection: Connection, column: Column[str], values: Iterable[str]) -> dict[str, int]:
    among = f"{column.name} IN (SELECT value FROM json_each(?))"
    query = f"SELECT json_group_object({column.name}, id) FROM {column.table.name} WHERE {among}"
    return from_json(connection.exec_driver_sql(query, (as_json(list(values)),)).scalar_one())
