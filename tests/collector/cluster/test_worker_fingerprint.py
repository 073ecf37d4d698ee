"""A worker builds with what the coordinator has, or refuses."""

from contextlib import closing
from dataclasses import replace

import pytest
from engines import SMALL_KERNEL
from ptxwatch.collector.cluster.session import Ended, RunnerSettings, Session, Unlike
from ptxwatch.collector.cluster.worker_fingerprint import outside_digests
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import Source, freeze
from ptxwatch.common.errors import WorkError
from ptxwatch.db.builds import Slot
from real_toolkits import toolkit

SLOT = Slot("key", "k", 1, 1, "sm_80")


@pytest.fixture
def session():
    with closing(Session(RunnerSettings("host"))) as opened:
        yield opened


def equipped(session, folder, text=SMALL_KERNEL):
    real = toolkit("11.2")
    session.equip(1, real.record, real.program)
    (folder / "k.cu").write_text(text)
    revision = freeze([Source(folder / "k.cu")], folder, False, IncludeScanner())
    session.receive(revision.recipe, revision.contents, outside_digests(revision))
    return revision


def test_another_host_compiler_is_refused(session):
    real = toolkit("12.0")
    with pytest.raises(WorkError, match=r"coordinator has nvcc 12\.0\S+ with gcc 9\.1\.0 .* this machine has .*gcc 11"):
        session.equip(1, replace(real.record, host_compiler="gcc 9.1.0"), real.program)


def test_a_toolkit_by_path_must_be_there_with_the_same_files(session, tmp_path):
    real = toolkit(str(toolkit("12.0").program))
    session.equip(1, real.record, real.program)
    with pytest.raises(WorkError, match=r"coordinator has .*files patched"):
        session.equip(1, replace(real.record, parts=real.parts | {"contents": "patched"}), real.program)


def test_a_header_outside_the_snapshot_must_be_the_same(session, tmp_path):
    header = tmp_path / "site.h"
    header.write_text("#define N 1\n")
    revision = equipped(session, tmp_path, f'#define A "{header}"\n#define A "{header}" //\n#include A\n{SMALL_KERNEL}')
    assert session.build(SLOT, revision.recipe.hash, 60, False, [], {}).status == "ok"
    header.write_text("#error another version\n")
    with pytest.raises(Unlike, match=r"site\.h .* is different here"):
        session.build(SLOT, revision.recipe.hash, 60, False, [], {})
    header.unlink()
    with pytest.raises(Unlike, match=r"site\.h .* is missing here"):
        session.receive(revision.recipe, revision.contents, outside_digests(revision))


def test_other_library_headers_and_a_closed_session_give_no_result(session, tmp_path):
    revision = equipped(session, tmp_path)
    with pytest.raises(Unlike, match=r"coordinator has 12\.0\.1"):
        session.build(SLOT, revision.recipe.hash, 60, False, ["12.0.1"], {})
    session.close()
    with pytest.raises(Ended):
        session.build(SLOT, revision.recipe.hash, 60, False, [], {})
