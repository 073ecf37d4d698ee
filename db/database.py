"""Opens, creates and upgrades the SQLite file."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, cast

from sqlalchemy import URL, Connection, Engine, NullPool, QueuePool, create_engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from ..common.errors import InputError, WorkError
from .damage import DamagedValue, decode_json
from .file_system import require_local

if TYPE_CHECKING:
    from alembic.config import Config

FORMAT_VERSION = "0002"
APPLICATION_ID = b"PTXW"
LOCK_WAIT_SECONDS = 120
LEAST_SQLITE = (3, 34)
"""RHEL 9's. It has no RETURNING, and no `->>`."""
MATERIALIZED = "MATERIALIZED" if sqlite3.sqlite_version_info >= (3, 35) else ""

_LEAST_FREE_BYTES = 2**16
_ENVIRONMENT_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_DAMAGE_MESSAGES = ("malformed JSON", "Could not decode to UTF-8")


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        require_local(path)
        if not exists(path):
            if not create:
                raise InputError(f"no database at {path}. Make one with `ptxwatch run`, or name another with --db.")
            _create(path)
        self._engine, self._closed = _engine(path), False
        self._upgraded_copy: _UpgradedCopy | None = None
        # A background thread's connection can come back after `close`, to a pool that no one empties any more.
        event.listen(self._engine, "checkin", lambda _, record: self._closed and record.close())
        event.listen(self._engine, "connect", self._note_file)
        event.listen(self._engine, "checkout", self._require_same_file)
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which neither waits for a writer nor holds one up."""
        engine = self._upgraded_copy.engine() if self._upgraded_copy else self._engine
        with self._naming_damage(), engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection
            if (before := connection.info.get("unlocked_at")) and before != self.path.stat().st_mtime_ns:
                raise WorkError(f"the database {self.path} was written to while it was read. Try again.")

    @contextlib.contextmanager
    def write(self) -> Iterator[Connection]:
        # A transaction that starts as a reader fails at once, with no wait, if another writer gets in first.
        with self._naming_damage(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()
        if self._upgraded_copy:
            self._upgraded_copy.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _note_file(self, _: object, record: ConnectionPoolEntry) -> None:
        record.info["inode"] = self.path.stat().st_ino

    def _require_same_file(self, _: object, record: ConnectionPoolEntry, __: object) -> None:
        """A kept connection would go on reading and writing a file that was deleted, or made again."""
        if not self.path.exists():
            raise WorkError(f"the database {self.path} is no longer there.")
        if record.info["inode"] != self.path.stat().st_ino:
            raise DisconnectionError

    @contextlib.contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedValue as error:
            raise WorkError(f"the database {self.path} is damaged: {error}. Restore it from a copy.") from error

    def _upgrade(self) -> None:
        with self.read() as connection:
            version = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if version == FORMAT_VERSION:
            return
        from alembic.script import ScriptDirectory

        if version not in {step.revision for step in ScriptDirectory.from_config(alembic_config()).walk_revisions()}:
            raise InputError(
                f"{self.path} was written by a newer ptxwatch (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade ptxwatch. The file was not changed."
            )
        if _only_read(self.path.resolve()):
            self._upgraded_copy = _UpgradedCopy(self.path.resolve(), self._engine)
            return
        with self.write() as connection:
            _migrate(connection)


class _UpgradedCopy:
    """What is read in place of a database of an older format that may not be written to."""

    def __init__(self, path: Path, original: Engine) -> None:
        self._files, self._original = (path, path.with_name(f"{path.name}-wal")), original
        self._folder = TemporaryDirectory(prefix="ptxwatch-")
        self._path = Path(self._folder.name, path.name)
        self._engine, self._lock = _engine(self._path), Lock()
        self._copied_at: list[int] | None = None

    def engine(self) -> Engine:
        """Copies the original again if its owner has written to it."""
        with self._lock:
            written_at = [file.stat().st_mtime_ns for file in self._files if file.exists()]
            if written_at != self._copied_at:
                with self._original.connect() as source, contextlib.closing(sqlite3.connect(self._path)) as copy:
                    cast(sqlite3.Connection, source.connection.driver_connection).backup(copy)
                Database(self._path).close()
                self._copied_at = written_at
        return self._engine

    def close(self) -> None:
        self._engine.dispose()
        self._folder.cleanup()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def exists(path: Path) -> bool:
    """Whether a database is there. Anything else that is there is refused, untouched."""
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        raise WorkError(
            f"ptxwatch needs SQLite {'.'.join(map(str, LEAST_SQLITE))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Install it with a Python from uv or conda-forge, which bring their own."
        )
    try:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return False
        ours = path.is_file() and _application_id(path) == int.from_bytes(APPLICATION_ID)
    except (OSError, sqlite3.OperationalError) as error:
        raise InputError(f"cannot open the database {path}: {getattr(error, 'strerror', error)}") from None
    if not ours:
        raise InputError(f"{path} is not a ptxwatch database. It was not changed; name another file with --db.")
    return True


def _application_id(path: Path) -> int | None:
    # Only SQLite may open the file: closing any other descriptor of it drops this whole process's locks on it.
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
        # In the middle of a checkpoint the header counts more pages than the file has, and this lets that pass.
        connection.execute("PRAGMA writable_schema = ON")
        try:
            return connection.execute("PRAGMA application_id").fetchone()[0]
        except sqlite3.DatabaseError:
            return None


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def _migrate(connection: Connection) -> None:
    from alembic.command import upgrade

    config = alembic_config()
    config.attributes["connection"] = connection
    upgrade(config, "head")


def _create(path: Path) -> None:
    """Built aside and moved into place, so that no one ever sees half a schema."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise InputError(f"cannot create the database {path}: there is no folder {path.parent}")
    draft = path.with_name(f"{path.name}.new-database")
    with _folder_lock(path.parent):
        if exists(path):
            return
        _remove_with_logs(draft)
        engine = _engine(draft, shown=path)
        try:
            with engine.begin() as connection:
                connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")
                connection.exec_driver_sql("BEGIN")
                _migrate(connection)
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            engine.dispose()
            # A log left by a deleted database would be replayed into the new one.
            _remove_with_logs(path)
            draft.rename(path)
        finally:
            engine.dispose()
            _remove_with_logs(draft)


def _remove_with_logs(path: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


@contextlib.contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _only_read(real: Path) -> bool:
    return not os.access(real.parent, os.W_OK) or (real.exists() and not os.access(real, os.W_OK))


def _engine(path: Path, shown: Path | None = None) -> Engine:
    real = path.resolve()
    only_read = _only_read(real)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
        json_deserializer=decode_json,
        poolclass=NullPool if only_read else QueuePool,
    )

    @event.listens_for(engine, "do_connect")
    def make_no_log(_: Any, record: Any, arguments: list[Any], options: dict[str, Any]) -> sqlite3.Connection | None:
        # Even to read, SQLite makes a log. Either it cannot, or it leaves one that the file's owner cannot write to.
        if only_read and real.exists() and not real.with_name(f"{real.name}-wal").exists():
            record.info["unlocked_at"] = real.stat().st_mtime_ns
            return sqlite3.connect(f"{real.as_uri()}?immutable=1", uri=True, **options)
        return None

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # In WAL mode this cannot corrupt the file; a power cut costs the last builds, which the next run repeats.
        connection.execute("PRAGMA synchronous = NORMAL")
        # With the default of 2 MB, a large transaction writes the pages of an index of hashes again and again.
        connection.execute("PRAGMA cache_size = -10000")
        # Each checkpoint waits for the disk, and an import would otherwise make one after every few builds.
        connection.execute("PRAGMA wal_autocheckpoint = 4000")

    @event.listens_for(engine, "handle_error")
    def name_the_cause(context: ExceptionContext) -> None:
        error = context.original_exception
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _ENVIRONMENT_FAULTS:
            # With no room for its index of the log, SQLite says only "disk I/O error".
            full = path.parent.is_dir() and shutil.disk_usage(path.parent).free < _LEAST_FREE_BYTES
            cause = "the disk is full" if full else error
            raise WorkError(f"cannot use the database {shown or path}: {cause}") from error
        if isinstance(error, sqlite3.OperationalError) and str(error).startswith(_DAMAGE_MESSAGES):
            raise DamagedValue("a stored text cannot be read") from error

    return engine
