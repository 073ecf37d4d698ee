"""The public Python surface."""

import doctest
import pkgutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from made_up import kernel
from ptxwatch import api
from ptxwatch.analysis.kernels import listings
from ptxwatch.api import frame_columns
from ptxwatch.db.builds import BuildResult
from repositories import commit, config, framed, plain

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def types(frame):
    return {name: column.dtype.name for name, column in frame.items()}


def test_no_module_takes_the_place_of_a_public_name_and_none_loads_pandas():
    modules = {module.name for module in pkgutil.iter_modules(api.__path__)}
    assert not modules & set(api.__all__)
    program = "import sys, ptxwatch.api.export, ptxwatch.api.imports; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-I", "-c", program], text=True) == "False\n"
    assert [name for name in api.__all__ if not getattr(api, name).__doc__ and name.islower()] == []
    assert [name for name in api.__all__ if name not in PAGE.read_text()] == []


def test_columns_and_types_are_the_same_with_no_rows(database, history):
    frames = (api.results, api.findings, api.toolkits)
    empty = [frame(database.path) for frame in frames]
    history.add({"12.2": 32, "12.9": 32, "12.10": 128})
    empty.append(api.compare_toolkits("12.2", "12.9", database.path))
    full = [*(frame(database.path) for frame in frames), api.compare_toolkits("12.9", "12.10", database.path)]
    assert [len(frame) for frame in (*empty, *full)] == [0, 0, 0, 0, 3, 1, 3, 1]
    assert list(map(types, empty)) == list(map(types, full))
    with database.read() as connection:
        assert set(next(listings.results(connection, listings.select(connection)))) == set(frame_columns.RESULTS)


def test_unknown_is_na_and_toolkits_sort_by_version(database, history):
    history.add({"12.10": kernel(registers=128, barriers=None), "12.2": 32, "12.9": BuildResult("failed", "error")})
    frame = api.results(database.path).sort_values("toolkit")
    assert list(frame.toolkit) == ["12.2", "12.9", "12.10"]
    assert (frame.registers.dtype, list(frame.barriers)) == ("Int64", [0, pd.NA, pd.NA])
    assert list(frame[frame.toolkit > "12.9"].registers) == [128]
    assert list(api.findings(database.path).first_bad.sort_values()) == ["12.9", "12.10"]
    assert list(api.compare_toolkits("12.2", "12.9", database.path).outcome) == ["newly failing"]


def test_earlier_revisions_come_only_on_request(database, history):
    history.add({"12.9": 32}).add({"12.9": 40}, revision="r2")
    assert list(api.results(database.path, toolkits="12.9", archs=80).registers) == [40]
    assert list(api.results(database.path, all_revisions=True).registers) == [32, 40]


def test_bad_input_is_an_error_that_names_it(database, tmp_path):
    with pytest.raises(api.InputError, match="as text"):
        api.results(database.path, toolkits=12.10)
    with pytest.raises(api.InputError, match="no database"):
        api.findings(tmp_path / "none.db")
    assert not (tmp_path / "none.db").exists()


def test_run_returns_its_own_matrix_and_a_history_over_commits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hashes = []
    for source, arch in ((plain(), "sm_80"), (framed(), "sm_80"), (framed(), "sm_70")):
        hashes.append(commit(tmp_path, "Edit", {"ptxwatch.toml": config(), "src/k.cu": source, ".gitignore": "*.db*"}))
        assert api.run(archs=arch)[["commit", "arch"]].to_numpy().tolist() == [[hashes[-1], arch]]
    history = api.commit_history("scale")
    assert list(history["stack"]) == [pd.NA, 32, 32, 0, 32, 32]
    assert list(history.commit) == hashes * 2
    assert history.time.dt.year.min() > 2000


def test_the_examples_in_the_docs(boids, monkeypatch):
    monkeypatch.chdir(boids)
    test = doctest.DocTestParser().get_doctest(PAGE.read_text().replace("```", ""), {}, PAGE.name, str(PAGE), 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert outcome.attempted > 5
    assert not outcome.failed
