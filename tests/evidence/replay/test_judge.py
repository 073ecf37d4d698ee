import pytest
from ptxwatch.evidence.replay.judge import steps_of
from ptxwatch.evidence.replay.model import ReplayedCubin, ReplayedLaunch
from ptxwatch.evidence.timing.model import Spread


def cubin(label, medians, width=0.002):
    batches = [Spread(median=each, low=each - width, high=each + width, launches=40) for each in medians]
    return ReplayedCubin(label=label, toolkit=label, batches=batches, outputs="identical")


def launch(medians, stands_for=1, width=0.002, control=(1, 1)):
    shape = {"grid": (1, 1, 1), "block": (32, 1, 1), "dynamic_smem": 0}
    rows = cubin("old", (1, 1)), cubin("new", medians, width)
    return ReplayedLaunch(
        ordinal=1, stands_for=stands_for, rows=rows, control=cubin("old", control), shared=False, **shape
    )


@pytest.mark.parametrize(
    ("launches", "verdict", "ratio"),
    [
        ([launch((1.1, 1.1))], "slower", 1.1),
        ([launch((1.1, 1))], "unconfirmed", 1),
        ([launch((1.1, 1.1), control=(1, 1.06))], "unconfirmed", 1),
        ([launch((1.1, 1.1), width=0.2)], "no difference", 1),
        ([launch((1.1, 1.1)), launch((1.12, 1.1), 99, width=0.2)], "slower", 1.1),
        ([launch((1.5, 1.5)), launch((1.1, 0.99), 99, width=0.2)], "no difference", 1),
    ],
    ids=["twice", "once", "noisy control", "wide spread", "a noisy launch agrees", "only the warm-up"],
)
def test_what_confirms_a_slowdown(launches, verdict, ratio):
    (step,) = steps_of(launches)
    assert (step.verdict, step.ratio) == (verdict, pytest.approx(ratio))
