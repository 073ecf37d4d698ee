"""The order in which builds start."""

from dataclasses import replace

from made_up import built, kernel
from ptxwatch.collector.build.order import starting_order
from ptxwatch.db.builds import BuildResult, usual_seconds


def test_with_no_times_known_or_one_worker_the_order_stays():
    assert starting_order([0, 0, 0], 4) == [0, 1, 2]
    assert starting_order([1, 1, 60], 1) == [0, 1, 2]


def test_a_long_build_at_the_end_starts_earlier_but_not_before_the_first_cases():
    order = starting_order([1] * 400 + [20], 4)
    assert 200 < order.index(400) <= 400 - 3 * 20
    assert [index for index in order if index != 400] == list(range(400))


def test_a_build_longer_than_all_the_rest_starts_first():
    assert starting_order([1, 1, 1, 60], 2) == [3, 0, 1, 2]


def test_an_edited_case_is_expected_to_take_as_long_as_before(history):
    timed = {name: replace(built(kernel()), compile_seconds=seconds) for name, seconds in (("12.0", 4), ("12.1", 6))}
    history.add(timed).add({}, revision="edited").add({}, case="new")
    with history.database.read() as connection:
        assert [usual_seconds(connection, case_id) for case_id in (1, 2)] == [5, 0]


def test_a_case_that_crashes_late_is_expected_to_take_that_long(history):
    history.add({"12.0": BuildResult("crashed", "died", compile_seconds=10)})
    with history.database.read() as connection:
        assert usual_seconds(connection, 1) == 10
