"""The page of a finding that two builds of the code cannot show."""

from dataclasses import replace

import pytest
from made_up import built, kernel
from plotly.io.json import to_json_plotly
from ptxwatch.dashboard import routes


def costing(seconds):
    return replace(built(kernel()), cpu_seconds=seconds, repeated_alone=True)


@pytest.mark.parametrize(
    ("series", "reason"),
    [({"12.9": 78, "13.0": 78}, "no good toolkit"), ({"12.9": costing(2), "13.0": costing(9)}, "about compile time")],
)
def test_it_says_why_there_is_no_investigation(history, series, reason):
    finding = history.add(series, block_size=1024).finding()
    assert reason in to_json_plotly(routes.render(history.database, f"/finding?id={finding.id}"))
