"""Inputs, the comparison of outputs, and the statistics."""

import struct
from math import inf, nan

import pytest
from ptxwatch.config.launch import Launch
from ptxwatch.evidence.timing import timing_blocks
from ptxwatch.evidence.timing.binding import for_the_program
from ptxwatch.evidence.timing.model import Spread
from ptxwatch.evidence.timing.program import contents
from ptxwatch.evidence.timing.program.main import best_arch
from ptxwatch.evidence.timing.results import spread, verdict


def buffer(name="b", seed=0, **fields):
    return for_the_program(Launch(grid=1, block=1, seed=seed, buffers={name: fields}))["buffers"][0]


def values(described):
    return struct.unpack(f"<{described['count']}{described['format']}", contents.initial(described))


def floats(*numbers):
    return struct.pack(f"<{len(numbers)}f", *numbers)


def test_contents_are_as_declared():
    assert values(buffer(type="f16", count=2, fill=1.5)) == (1.5, 1.5)
    assert values(buffer(type="i64", count=70_000, sequence=[5, -2]))[-2:] == (-139_991, -139_993)
    assert set(values(buffer(type="i8", count=200, random=[-2, 2]))) == {-2, -1, 0, 1}


def test_random_contents_follow_the_seed_and_the_name(monkeypatch):
    monkeypatch.setattr(contents, "PERIOD", 7)
    first, again, *others = (
        values(buffer(name, seed, type="f32", count=20, random=[0, 1]))
        for name, seed in [("a", 0), ("a", 0), ("a", 1), ("b", 0)]
    )
    assert first == again
    assert first not in others
    assert first[:13] == first[7:]


def test_the_largest_difference_is_found():
    three = buffer(type="f32", count=3, output=True)
    assert contents.difference(three, floats(1, nan, 3), floats(1, nan, 3)) is None
    found = contents.difference(three, floats(1, nan, -8), floats(1.5, nan, -6))
    assert (found["differing"], found["largest"], found["scale"]) == (2, 2, 8)
    assert contents.difference(three, floats(1, 2, 3), floats(1, nan, 3))["largest"] is None
    assert contents.not_finite(three, floats(inf, nan, 1)) == 2


def test_an_unordered_output_is_compared_as_a_set():
    three = buffer(type="f32", count=3, output="unordered")
    assert contents.in_order(three, floats(3, nan, 1)) == contents.in_order(three, floats(nan, 1, 3))


def test_one_slow_launch_moves_neither_median_nor_spread():
    assert spread([*range(1, 21), 10_000]) == Spread(median=11, low=3, high=19, launches=21)


@pytest.mark.parametrize(
    ("baseline", "other", "expected"),
    [
        ((0.99, 1, 1.01), (1.09, 1.1, 1.11), "slower"),
        ((0.99, 1, 1.01), (0.89, 0.9, 0.91), "faster"),
        ((0.99, 1, 1.2), (1.09, 1.1, 1.11), "no difference"),
        ((0.99, 1, 1.01), (1.09, 1.1, 1.4), "no difference"),
        ((1, 1, 1), (1.005, 1.005, 1.005), "no difference"),
        ((0.004, 0.004, 0.004), (0.0045, 0.0045, 0.0045), "no difference"),
    ],
)
def test_only_a_difference_outside_the_spread_is_real(baseline, other, expected):
    spreads = [Spread(low=low, median=median, high=high, launches=40) for low, median, high in (baseline, other)]
    assert verdict(*spreads) == expected


def test_a_card_gets_the_nearest_arch_that_it_runs():
    packed = ["sm_80", "sm_86", "sm_90a", "sm_100a"]
    cards = ["sm_75", "sm_80", "sm_89", "sm_90", "sm_103"]
    assert [best_arch(packed, card) for card in cards] == [None, "sm_80", "sm_86", "sm_90a", None]


def test_no_timing_is_said_plainly():
    assert timing_blocks(None)[0].text.startswith("No run time was measured.")
