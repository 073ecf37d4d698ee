import os

import pytest
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.db import file_system
from ptxwatch.db.cases import load_cases
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings


@pytest.mark.parametrize(
    "damage",
    [
        """UPDATE findings SET detail = replace(detail, '"per_arch":', '"per_arch"o')""",
        "UPDATE findings SET detail = replace(detail, 'per_arch', 'per_arcx')",
        "UPDATE findings SET summary = CAST(x'ff' AS TEXT)",
        "UPDATE findings SET archs = '[sm'",
        "UPDATE cases SET settings = '{'",
    ],
)
def test_a_damaged_value_is_named(history, damage):
    history.add({"12.0": 32, "12.9": 128}).finding()
    with history.database.write() as connection:
        connection.exec_driver_sql(damage)
    with pytest.raises(WorkError, match=r"ptxwatch\.db is damaged"), history.database.read() as connection:
        load_findings(connection)
        load_cases(connection)


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "fuse.sshfs"])
def test_a_network_file_system_is_refused_before_anything_is_written(tmp_path, monkeypatch, kind):
    device, mounts = tmp_path.stat().st_dev, tmp_path / "mounts"
    monkeypatch.setattr(file_system, "MOUNTS", mounts)
    own = f"36 35 {os.major(device)}:{os.minor(device)} / /my\\040home rw shared:1 - {{}} server:/home rw\n"
    mounts.write_text(own.format(kind))
    with pytest.raises(InputError, match="network file system"):
        Database(tmp_path / "ptxwatch.db", create=True)
    assert list(tmp_path.iterdir()) == [mounts]
    mounts.write_text(f"35 1 999:9 / /far rw - {kind} server:/far rw\n" + own.format("ext4"))
    Database(tmp_path / "ptxwatch.db", create=True).close()
