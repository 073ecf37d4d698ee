"""The tables. docs/architecture.md explains them; migrations/ creates them."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from .metrics import METRICS

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

Json = JSON(none_as_null=True)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, type_: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _flag(name: str) -> Column[bool]:
    return _required(name, Boolean, server_default="0")


def _position(**options: Any) -> Column[str]:
    """See `order.py`. SQLite adds a required column to a table only with a default."""
    return _required("position", server_default="", **options)


def _reference(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=False, **options)


blobs = Table("blobs", metadata, Column("hash", Text, primary_key=True), _required("zlib", LargeBinary))

toolkits = Table(
    "toolkits",
    metadata,
    _id(),
    _required("key", unique=True),
    _required("release"),
    _required("version"),
    _required("compiler"),
    Column("host_compiler", Text),
    Column("default_std", Text),
    _required("parts", Json),
    Column("source", Text),
    Column("archs", Json),
)

cases = Table(
    "cases",
    metadata,
    _id(),
    _required("name"),
    _required("variant"),
    _required("why"),
    Column("location", Text),
    _required("settings", Json),
    Column("project", Text),
    Column("run_key", Text),
    UniqueConstraint("name", "variant"),
)

revisions = Table(
    "revisions",
    metadata,
    _id(),
    _reference("case_id", "cases"),
    _required("hash"),
    Column("recipe", Json),
    _required("first_seen"),
    _required("last_seen"),
    Column("position", Integer),
    _flag("is_current"),
    _flag("all_toolkits"),
    UniqueConstraint("case_id", "hash"),
    Index(None, "case_id", "position"),
    Index(None, "is_current", "case_id"),
)

asked_headers = Table(
    "asked_headers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)

commits = Table(
    "commits",
    metadata,
    _id(),
    _required("hash", unique=True),
    _required("time"),
    _required("authored"),
    _required("subject"),
)

checkouts = Table(
    "checkouts",
    metadata,
    _reference("revision_id", "revisions", primary_key=True),
    _reference("commit_id", "commits", primary_key=True),
    Column("dirty", Boolean, primary_key=True),
    _required("first_seen"),
    _required("last_seen"),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    _id(),
    _required("key", unique=True),
    _required("kind"),
    Column("runner", Text),
    _required("started", index=True),
    Column("finished", Text),
    _required("matrix", Json),
    _required("planned", Integer),
    _required("problems", Json),
    _position(index=True),
    Column("project", Text),
    _flag("is_narrowed"),
    _flag("is_shard"),
    Index(None, "project", "position"),
)

builds = Table(
    "builds",
    metadata,
    _id(),
    _required("key", unique=True),
    _reference("revision_id", "revisions", index=True),
    _reference("toolkit_id", "toolkits", index=True),
    _reference("run_id", "runs", index=True),
    _required("arch"),
    _required("origin"),
    _required("status"),
    Column("reason", Text),
    Column("stopped_by", Text),
    _required("provisional", Boolean),
    _required("kernel_count", Integer),
    Column("std", Text),
    Column("host_compiler", Text),
    Column("command", Text),
    Column("log", Text, ForeignKey("blobs.hash")),
    Column("diagnostics", Json),
    Column("compile_seconds", Float),
    Column("cpu_seconds", Float),
    Column("peak_memory", Integer),
    Column("time_limit", Float),
    Column("repeated_alone", Boolean),
    Column("device_code", Json),
    Column("text_key", Text),
    Column("cited_lines", Json),
    Column("reused", Boolean),
)

modules = Table(
    "modules",
    metadata,
    Column("build_id", Integer, ForeignKey("builds.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("gmem", Integer),
    Column("cmem", Json),
    Column("constant_bytes", Integer),
    Column("constants", Json),
)

kernels = Table(
    "kernels",
    metadata,
    _id(),
    _required("key", unique=True),
    _required("case_name", index=True),
    _required("module"),
    _required("label"),
    _required("history", index=True),
    _required("brief"),
    _required("short"),
    Column("family", Text),
    _required("full"),
)

symbols = Table("symbols", metadata, _id(), _required("text", unique=True))

measurements = Table(
    "measurements",
    metadata,
    Column("build_id", Integer, ForeignKey("builds.id", ondelete="CASCADE"), primary_key=True),
    _reference("kernel_id", "kernels", primary_key=True, index=True),
    _reference("symbol_id", "symbols"),
    _required("producer"),
    *(Column(name, Integer) for name in METRICS),
    Column("max_threads", Integer),
    Column("required_threads", Integer),
    Column("min_blocks", Integer),
    Column("advisory_codes", Text),
    Column("cmem", Json),
    Column("code_hash", Text),
    Column("functions", Json),
    Column("advisories", Json),
    sqlite_with_rowid=False,
)

PARTS_OF_A_BUILD = (modules, measurements)
"""What a compile gives. These rows are replaced with their build, and all else that hangs off it stays."""

source_lines = Table(
    "source_lines",
    metadata,
    Column("build_id", Integer, ForeignKey("builds.id", ondelete="CASCADE"), primary_key=True),
    _reference("kernel_id", "kernels", primary_key=True),
    _required("report", Json),
    Column("fingerprint", Text),
)

findings = Table(
    "findings",
    metadata,
    Column("id", Text, primary_key=True),
    _reference("case_id", "cases", index=True),
    _reference("revision_id", "revisions"),
    Column("history", Text, index=True),
    Column("kernel", Text),
    _required("kind"),
    _required("severity"),
    _required("status"),
    _required("state"),
    _required("rank", Float),
    _required("summary"),
    _required("archs", Json),
    Column("last_good", Text),
    Column("first_bad", Text),
    Column("fixed_in", Text),
    _required("detail", Json),
    Index(None, "severity", "rank"),
)

judged = Table(
    "judged", metadata, Column("case_name", Text, primary_key=True), _required("inputs"), Column("bearing", Json)
)

triage = Table(
    "triage",
    metadata,
    _id(),
    _required("key", unique=True),
    _required("finding", index=True),
    _required("time"),
    Column("state", Text),
    Column("bug", Text),
    Column("note", Text),
    Column("author", Text),
    _required("mark", Json),
    _position(),
)

changes = Table(
    "changes",
    metadata,
    _id(),
    _required("key", unique=True),
    _reference("run_id", "runs", index=True),
    _required("time"),
    _required("subject", index=True),
    _required("change"),
    Column("mark", Json),
    _required("detail", Json),
    Column("reported", Text),
    Column("delivered", Text),
    _position(),
)

timings = Table(
    "timings",
    metadata,
    _reference("revision_id", "revisions", primary_key=True),
    Column("pack", Text, primary_key=True),
    Column("card", Text, primary_key=True),
    Column("time", Text, primary_key=True),
    _required("result", Json),
    Column("fingerprints", Json),
)

evidence = Table(
    "evidence",
    metadata,
    Column("finding", Text, primary_key=True),
    Column("good_build_id", Integer, ForeignKey("builds.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("bad_build_id", Integer, ForeignKey("builds.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("step", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    _required("time"),
    _required("result", Json),
)
