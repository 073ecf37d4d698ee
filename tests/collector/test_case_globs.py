"""`--case` chooses the same cases for a run as for a command that only reads."""

import pytest
from ptxwatch.analysis.kernels.listings import select
from ptxwatch.collector.cases import gather_cases
from ptxwatch.common.errors import InputError
from ptxwatch.config.project import load_project
from ptxwatch.db.cases import store_case

PROJECT = """
[cases.solver]
sources = ["a.cu"]
variants = { tile-16 = { flags = ["-DT=16"] }, tile-32 = { flags = ["-DT=32"] } }
[cases.app]
sources = ["*.cu"]
split = true
variants = { fast = { flags = ["--use_fast_math"] } }
"""


@pytest.fixture
def gather(tmp_path):
    (tmp_path / "ptxwatch.toml").write_text(PROJECT)
    (tmp_path / "a.cu").touch()
    (tmp_path / "b.cu").touch()
    return lambda *names: gather_cases(*load_project(tmp_path / "ptxwatch.toml"), names=names)


def labels(cases):
    return sorted(f"{case.name}:{case.variant}" for case in cases)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("sol*", "solver:default solver:tile-16 solver:tile-32"),
        ("solver:tile-*", "solver:tile-16 solver:tile-32"),
        ("*:tile-32", "solver:tile-32"),
        ("app:fast", "app/a.cu:fast app/b.cu:fast"),
        ("*/b.cu:d*", "app/b.cu:default"),
        ("*:default", "app/a.cu:default app/b.cu:default solver:default"),
    ],
)
def test_a_glob_means_the_same_to_both(gather, database, given, expected):
    assert labels(gather(given)) == expected.split()
    with database.write() as connection:
        stored = {store_case(connection, case.name, case.variant, case.settings): case for case in gather()}
        assert labels(stored[case_id] for case_id in select(connection, [given]).case_ids) == expected.split()


def test_a_glob_reaches_the_corpus_where_the_project_has_no_match(gather):
    assert labels(gather("particle_*:static-*")) == ["particle_boundary:static-index", "particle_push:static-index"]
    assert {case.name for case in gather("s*")} == {"solver"}


@pytest.mark.parametrize("given", ["nothing*", "solver:x*"])
def test_a_glob_that_matches_nothing_is_an_error(gather, given):
    with pytest.raises(InputError, match=r"\*"):
        gather(given)
