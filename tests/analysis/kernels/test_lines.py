"""Real builds of frames.cu, whose line numbers these tests name."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from ptxwatch.analysis.kernels import listings
from ptxwatch.collector.readers.sass import read_instructions
from ptxwatch.collector.toolkits.disassembler import fitting
from ptxwatch.common.errors import WorkError
from ptxwatch.db.results import Selection
from ptxwatch.db.schema import measurements
from ptxwatch.evidence.lines import stored as api
from ptxwatch.evidence.lines.spills import causes
from ptxwatch.evidence.rebuild.stored_build import load_inputs, same_toolkit
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix
from real_toolkits import toolkit

NAME = "fr\N{LATIN SMALL LETTER E WITH ACUTE}mes.cu"
PICK = (("pick", 2, True), ("twice", 3, True), ("both", 19, False))


@pytest.fixture
def measured(database, tmp_path, monkeypatch):
    """Runs the file, and then spoils it: only the stored sources can give the lines."""
    monkeypatch.chdir(tmp_path)

    def run(spec, arch, flags=(), **more):
        source = Path(shutil.copy(Path(__file__).with_name("frames.cu"), tmp_path / NAME))
        request = RunRequest(
            [source], toolkits=[spec], archs=[arch], flags=flags, db=database.path, runner="host", **more
        )
        run_matrix(prepare(request), database)
        source.write_text("edited since")
        with database.read() as connection:
            return {row["kernel"].rpartition("::")[2]: row for row in listings.results(connection, Selection())}

    return run


def lines_of(database, row):
    return api.kernel_lines(database, row["build"], row["history"], runner="host")


def steps(chain):
    return tuple((frame.function.rpartition("::")[2], frame.line, frame.inlined) for frame in chain)


@pytest.mark.parametrize(
    ("spec", "arch", "flags"),
    [("11.2", "sm_61", ()), ("12.0", "sm_80", ("-rdc=true",)), ("12.9", "sm_100", ()), ("latest", "sm_90", ())],
)
def test_arrays_and_spills_are_told_apart_with_their_chains(database, measured, spec, arch, flags):
    row = measured(spec, arch, flags)["both"]
    report = lines_of(database, row)
    assert (report.differences, report.notes) == ((), ())
    arrays = {steps(line.chain): (line.store_bytes, line.load_bytes) for line in report.local if line.cause == "array"}
    assert arrays == {
        (("both", 12, False),): (32, 0),
        PICK: (0, 4),
        (("callee", 6, False), ("both", 20, False)): (24, 0),
        (("callee", 7, False), ("both", 20, False)): (0, 4),
    }
    assert {line.chain[0].line for line in report.local if line.computed} == {2, 7}
    spills = [line for line in report.local if line.cause == "spill"]
    assert sum(line.store_bytes for line in spills) == row["spill_stores"] + row["callee_spill_stores"] > 0
    assert sum(line.load_bytes for line in spills) == row["spill_loads"] + row["callee_spill_loads"]
    in_loop = next(line.chain[0] for line in spills if line.chain[0].line == 18)
    assert (in_loop.file, in_loop.text) == (
        NAME,
        "for (int n = 0; n < 40; ++n) v[n] = v[n] * v[(n + 1) % 40] + 1;",
    )
    assert 28 <= report.pressure[0].live_registers <= row["registers"] == 32


def test_an_arch_that_no_disassembler_reads_gets_its_arrays_from_ptx(database, measured):
    report = lines_of(database, measured("11.2", "sm_35")["both"])
    assert (report.read_from, report.pressure) == ("PTX", ())
    assert PICK in [steps(line.chain) for line in report.local]
    assert (sum(line.store_bytes for line in report.local), sum(line.load_bytes for line in report.local)) == (56, 8)
    assert "no spills" in report.notes[0]


def test_lines_are_kept_through_a_rebuild_with_the_same_figures(database, measured, monkeypatch, tmp_path):
    rows = measured("11.3", "sm_80")
    report = lines_of(database, rows["both"])
    assert lines_of(database, rows["plain"]).local == ()
    with monkeypatch.context() as patch:
        patch.setenv("PTXWATCH_CACHE", str(tmp_path / "empty"))
        assert lines_of(database, rows["both"]) == report
    assert not (tmp_path / "empty").exists()
    measured("11.3", "sm_80", rebuild=True)
    with database.read() as connection:
        assert api.stored_lines(connection, rows["both"]["build"], rows["both"]["history"]) == report


def test_a_build_that_is_not_the_recorded_one_says_so(database, measured):
    row = measured("11.3", "sm_80")["both"]
    with database.write() as connection:
        connection.execute(measurements.update().values(registers=31))
    assert lines_of(database, row).differences == ("registers 32, not 31",)


def test_without_a_disassembler_the_reason_is_given_and_nothing_is_kept(database, measured, monkeypatch, tmp_path):
    row, nvrtc = measured("11.3", "sm_80")["both"], toolkit("11.3")
    monkeypatch.setattr(api, "same_toolkit", lambda *_: nvrtc)
    monkeypatch.setenv("PTXWATCH_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("PTXWATCH_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    report = lines_of(database, row)
    assert report.read_from == "PTX"
    assert "no nvdisasm for CUDA 11.3 could be had" in report.notes[0]
    with database.read() as connection:
        assert api.stored_lines(connection, row["build"], row["history"]) is None


def test_only_the_very_toolkit_will_do(database, measured):
    row = measured("11.3", "sm_80")["both"]
    with database.read() as connection:
        stored = load_inputs(connection, row["build"])
    assert same_toolkit(stored) == toolkit("11.3")
    for change, message in (
        ({"host_compiler": "gcc 4.8.5"}, "made by NVRTC 11.3.109 with gcc 4.8.5"),
        ({"source": "path"}, "given by its path"),
        ({"version": "11.3.1234"}, "could not be had"),
    ):
        with pytest.raises(WorkError, match=message):
            same_toolkit(replace(stored, toolkit=replace(stored.toolkit, **change)))


def test_a_division_that_misses_the_printed_totals_is_not_guessed():
    texts = ["STL.64 [R1], R2", "LDL R0, [R0]", "@P0 STL [R1+0x8], R4", "LDL.LU R4, [R1+0x8]"]
    accesses = read_instructions(f"/*00{index}0*/ {text} ;" for index, text in enumerate(texts))
    assert causes(accesses, 4, 4) == ["array", "array", "spill", "spill"]
    assert Counter(causes(accesses, 0, 0)) == {"array": 4}
    assert Counter(causes(accesses, 8, 4)) == Counter(causes(accesses, None, None)) == {"unknown": 4}


def test_a_disassembler_is_no_older_than_the_toolkit_and_of_its_major():
    offered = ["12.1.105", "12.9.19", "12.9.88", "13.0.85", "13.5.76"]
    assert fitting("11.2.152", offered) == ["12.1.105", "12.9.88", "12.9.19"]
    assert fitting("12.4.131", offered) == ["12.9.88", "12.9.19"]
    assert fitting("13.1.115", offered) == ["13.5.76"]
    assert fitting("14.0.1", offered) == []


@pytest.mark.parametrize("disassembled", [True, False])
def test_the_array_of_sinf_is_not_the_callers_variable_index(database, tmp_path, monkeypatch, disassembled):
    def offline(*_):
        raise WorkError("no network")

    if not disassembled:
        monkeypatch.setattr(api, "obtain_disassembler", offline)
    source = tmp_path / "k.cu"
    source.write_text(
        """__global__ void k(const float* in, float* out, int i) { float table[8];
        for (int n = 0; n < 8; ++n) table[n] = in[n];
        out[0] = sinf(in[9]);
        out[1] = cosf(table[i & 7]); }"""
    )
    request = RunRequest([source], toolkits=["12.9"], archs=["sm_80"], db=database.path, runner="host")
    run_matrix(prepare(request), database)
    with database.read() as connection:
        (row,) = listings.results(connection, Selection())
    local = lines_of(database, row).local
    assert {(use.chain[0].line, use.computed) for use in local if use.chain[0].text} == {(2, False), (4, True)}
    assert ("sinf, cosf or tanf", 3) in {(use.chain[0].function, use.chain[-1].line) for use in local}
