"""The second format. Each function below is one change, and `upgrade` runs them in order.

Foreign keys are on here. To make a table anew, as `batch_alter_table` does, would delete the rows that hang off it, so
a table that others refer to is changed only with `add_column` and `create_index`.
"""

import json

import sqlalchemy as sa
from alembic import op

# alembic loads this file by its path, so it cannot import relatively.
from ptxwatch.db.advisories import meanings_text  # pyright: ignore[reportMissingImports]
from ptxwatch.db.fingerprints import fingerprints, joint_fingerprint  # pyright: ignore[reportMissingImports]

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _fingerprint_evidence()
    _fingerprint_source_lines()
    _fingerprint_timings()
    _keep_time_limits()
    _keep_costs()
    _keep_host_compilers()
    _keep_texts()
    _fill_judged_figures()
    _keep_asked_headers()
    _keep_order()
    _keep_current_revisions()
    _keep_scopes()


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default="0")


def _keep_order() -> None:
    """The first format went by the clock."""
    for table, time in (("runs", "started"), ("triage", "time"), ("changes", "time")):
        op.add_column(table, sa.Column("position", sa.Text(), nullable=False, server_default=""))
        op.execute(f"UPDATE {table} SET position = {time}")
    op.create_index("ix_runs_position", "runs", ["position"])


def _keep_current_revisions() -> None:
    """In the first format, the revision that was seen last is current."""
    op.add_column("revisions", sa.Column("position", sa.Integer()))
    op.add_column("revisions", _flag("is_current"))
    op.add_column("revisions", _flag("all_toolkits"))
    op.execute(
        """UPDATE revisions SET position = seen.position, is_current = seen.position = seen.count FROM (
          SELECT id, row_number() OVER (PARTITION BY case_id ORDER BY last_seen, id) AS position,
            count(*) OVER (PARTITION BY case_id) AS count FROM revisions) AS seen
        WHERE seen.id = revisions.id"""
    )
    op.create_index("ix_revisions_case_id_position", "revisions", ["case_id", "position"])
    op.create_index("ix_revisions_is_current_case_id", "revisions", ["is_current", "case_id"])
    op.add_column("judged", sa.Column("bearing", sa.JSON(none_as_null=True)))


def _keep_scopes() -> None:
    op.add_column("cases", sa.Column("project", sa.Text()))
    op.add_column("cases", sa.Column("run_key", sa.Text()))
    op.add_column("runs", sa.Column("project", sa.Text()))
    op.add_column("runs", _flag("is_narrowed"))
    op.add_column("runs", _flag("is_shard"))
    op.create_index("ix_runs_project_position", "runs", ["project", "position"])
    op.execute(
        """UPDATE cases SET run_key = last.key FROM (
          SELECT r.case_id, runs.key, max(started) FROM runs, json_each(matrix, '$.revision_ids') AS listed
          JOIN revisions r ON r.id = listed.value WHERE is_current AND kind IN ('run', 'nightly') GROUP BY 1) AS last
        WHERE last.case_id = cases.id"""
    )


def _keep_asked_headers() -> None:
    op.create_table(
        "asked_headers",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key", "name", name="pk_asked_headers"),
        sqlite_with_rowid=False,
    )


def _fingerprint_evidence() -> None:
    """The first format deleted these rows with their builds, so those that are there belong to the present figures."""
    connection = op.get_bind()
    op.add_column("evidence", sa.Column("fingerprint", sa.Text()))
    for good, bad in connection.exec_driver_sql("SELECT DISTINCT good_build_id, bad_build_id FROM evidence").all():
        connection.exec_driver_sql(
            "UPDATE evidence SET fingerprint = ? WHERE good_build_id = ? AND bad_build_id = ?",
            (joint_fingerprint(connection, good, bad), good, bad),
        )
    key = ["finding", "good_build_id", "bad_build_id", "step", "fingerprint"]
    with op.batch_alter_table("evidence", recreate="always") as table:
        table.drop_constraint("pk_evidence")
        table.alter_column("fingerprint", nullable=False)
        table.create_primary_key("pk_evidence", key)


def _fingerprint_source_lines() -> None:
    connection = op.get_bind()
    op.add_column("source_lines", sa.Column("fingerprint", sa.Text()))
    for build in connection.exec_driver_sql("SELECT DISTINCT build_id FROM source_lines").scalars().all():
        connection.exec_driver_sql(
            "UPDATE source_lines SET fingerprint = ? WHERE build_id = ?", (joint_fingerprint(connection, build), build)
        )


def _fingerprint_timings() -> None:
    connection = op.get_bind()
    op.add_column("timings", sa.Column("fingerprints", sa.JSON(none_as_null=True)))
    for row in connection.exec_driver_sql("SELECT rowid, revision_id, result FROM timings").all():
        archs = {comparison["arch"] for comparison in json.loads(row.result)["comparisons"]}
        builds = connection.exec_driver_sql("SELECT id, arch FROM builds WHERE revision_id = ?", (row.revision_id,))
        found = fingerprints(connection, [build.id for build in builds.all() if build.arch in archs])
        connection.exec_driver_sql(
            "UPDATE timings SET fingerprints = ? WHERE rowid = ?", (json.dumps(found), row.rowid)
        )


def _keep_time_limits() -> None:
    """The first format has a build's limit only where that stopped it, as in `stopped after 2.5 s`."""
    op.add_column("builds", sa.Column("time_limit", sa.Float()))
    op.execute("UPDATE builds SET time_limit = CAST(substr(reason, 15) AS REAL) WHERE reason LIKE 'stopped after % s'")


def _keep_costs() -> None:
    op.add_column("builds", sa.Column("repeated_alone", sa.Boolean()))
    op.add_column("builds", sa.Column("device_code", sa.JSON(none_as_null=True)))


def _keep_host_compilers() -> None:
    """In the first format, a build always had its toolkit's."""
    op.add_column("builds", sa.Column("host_compiler", sa.Text()))


def _keep_texts() -> None:
    op.add_column("builds", sa.Column("text_key", sa.Text()))
    op.add_column("builds", sa.Column("cited_lines", sa.JSON(none_as_null=True)))
    op.add_column("builds", sa.Column("reused", sa.Boolean()))


def _fill_judged_figures() -> None:
    """The first format has the banks of constant memory and the advisories' words, and judged neither."""
    connection = op.get_bind()
    op.add_column("measurements", sa.Column("compiler_constants", sa.Integer()))
    connection.exec_driver_sql(
        """UPDATE measurements SET compiler_constants = coalesce(json_extract(cmem, '$."2"'), 0)
        WHERE cmem IS NOT NULL"""
    )
    advised = "SELECT build_id, kernel_id, advisories FROM measurements WHERE advisories IS NOT NULL"
    for build, kernel, advisories in connection.exec_driver_sql(advised).all():
        meanings = meanings_text(advisory["message"] for advisory in json.loads(advisories))
        connection.exec_driver_sql(
            "UPDATE measurements SET advisory_codes = ? WHERE build_id = ? AND kernel_id = ?", (meanings, build, kernel)
        )
