"""Findings that no step in a kernel's figures gives: a launch that never worked, and what a compile costs."""

from dataclasses import replace

import pytest
from made_up import built, kernel
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.upgrade import upgrade_verdict
from ptxwatch.analysis.findings.list_text import block_size_blocks
from ptxwatch.collector.build.execute import run_job
from ptxwatch.common.blocks import to_terminal
from ptxwatch.common.errors import InputError
from ptxwatch.db.database import Database
from ptxwatch.db.findings import findings_that_may_be_major, load_findings
from ptxwatch.evidence.rebuild.regression import good_and_bad
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix


def open_launches(history, before, after):
    with history.database.read() as connection:
        return upgrade_verdict(connection, compare(connection, before, after)).open_launches


def test_a_kernel_that_never_launched_is_critical_until_it_does(history):
    history.add({"12.9": 46, "13.0": 46}, arch="sm_80", block_size=1024)
    finding = history.add({"12.9": 78, "13.0": 78}, arch="sm_90", block_size=1024).finding()
    assert (finding.kind, finding.severity, finding.last_good, finding.lead.before) == (
        "launch",
        "critical",
        None,
        None,
    )
    assert finding.summary.startswith("cannot launch 1024 threads with 78 registers in 13.0: largest block 768")
    assert [arch.verdict for arch in finding.per_arch] == ["unaffected", "regressed"]
    with pytest.raises(InputError, match="no good toolkit before"):
        good_and_bad(finding)
    assert history.add({"13.1": 64}, arch="sm_90", block_size=1024).finding().fixed_in == "13.1"
    (sentence,) = open_launches(history, "12.9", "13.0")
    assert sentence.endswith(f"launches on neither side, on sm_90 (finding {finding.id}).")
    assert open_launches(history, "13.0", "13.1") == []


@pytest.mark.parametrize(
    ("series", "settings", "kinds"),
    [
        ({"12.9": 78}, {}, []),
        ({"12.9": 78}, {"block_size": 1024}, ["launch"]),
        ({"12.9": 32}, {"dynamic_smem": 200_000}, ["launch"]),
        ({"12.9": kernel("cub::Scan", max_threads=128)}, {"block_size": 256}, []),
        ({"11.2:nvrtc": 64, "11.8:nvrtc": 78, "12.0": 78}, {"block_size": 1024}, ["registers"]),
    ],
)
def test_a_launch_is_judged_only_as_declared_and_only_once(history, series, settings, kinds):
    assert [finding.kind for finding in history.add(series, **settings).findings()] == kinds


def costing(seconds, megabytes=100, alone=True):
    return replace(built(kernel()), cpu_seconds=seconds, peak_memory=megabytes * 10**6, repeated_alone=alone)


@pytest.mark.parametrize(
    ("after", "summaries"),
    [
        (costing(9), ["compile time 2.0 -> 9.0 CPU seconds in 13.0: 4.5 times as much"]),
        (costing(2, 800), ["compile memory 100 -> 800 MB in 13.0: 8.0 times as much"]),
        (costing(9, 800, alone=False), []),
        (costing(6.5, 550), []),
    ],
)
def test_compile_cost_is_a_finding_once_repeated_alone(history, after, summaries):
    found = history.add({"12.9": costing(2, alone=False), "13.0": after}).findings(everything=True)
    assert [finding.summary for finding in found] == summaries
    with history.database.read() as connection:
        (comparison,) = compare(connection, "12.9", "13.0").comparisons
    assert [change.kind for change in comparison.builds] == [finding.kind for finding in found]


def test_a_costly_build_that_was_not_repeated_is_no_fix(history):
    finding = history.add({"12.9": costing(2), "13.0": costing(9), "13.1": costing(9, alone=False)}).finding()
    assert (finding.status, finding.newest) == ("open", "13.0")
    with pytest.raises(InputError, match="about compile time"):
        good_and_bad(finding)


@pytest.mark.parametrize(("block_size", "sizes"), [(None, [[192, 256]]), (64, [])])
def test_a_step_that_depends_on_the_block_size_is_told(history, block_size, sizes):
    assert history.add({"12.6": 77, "13.0": 82}, arch="sm_90", block_size=block_size).findings() == []
    with history.database.read() as connection:
        found = findings_that_may_be_major(connection)
    assert [finding.major_at for finding in found] == sizes
    assert ("blocks of 192 or 256 threads" in to_terminal(block_size_blocks(found))) == bool(sizes)
    assert ["192 or 256" in sentence for sentence in open_launches(history, "12.6", "13.0")] == [True] * len(sizes)


def test_a_run_repeats_a_costly_build_alone_and_only_once(tmp_path, monkeypatch):
    """The compiles are real, and their CPU time is made up."""
    alone = []

    def costlier(job, *arguments):
        alone.append(job.alone)
        job, result = run_job(job, *arguments)
        return job, replace(result, cpu_seconds=9 if job.toolkit.release == "11.3" else 1)

    monkeypatch.setattr("ptxwatch.collector.build.execute.run_job", costlier)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cu").write_text("__global__ void k(int* p) { *p = 1; }")
    prepared = prepare(RunRequest([tmp_path / "k.cu"], toolkits=["11.2", "11.3"], archs=["sm_80"], runner="host"))
    with Database(prepared.db, create=True) as database:
        for _ in range(2):
            run_matrix(prepared, database)
        with database.read() as connection:
            assert [finding.kind for finding in load_findings(connection)] == ["compile time"]
    assert alone == [False, False, True, True]
